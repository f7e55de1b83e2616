"""Picking

Four clicks on a picture. Each gives the node under it, and the point and the normal where the arrow stands.
"""

import marey

scene = marey.Scene(marey.Floor())
for name, geometry, color, position in [
    ("box", marey.box(0.9), "#f2c14e", (-0.9, -1.2, 0.45)),
    ("sphere", marey.sphere(0.6), "#27b0bf", (0, 0, 0.6)),
    ("cone", marey.cone(0.55, 1.2), "#8f7ee6", (0.9, 1.2, 0.6)),
]:
    scene.add(marey.Mesh(geometry, marey.Material(color=color), name=name, position=position))

camera = marey.Camera.looking_at(scene, size=(1280, 720), elevation_degrees=25, zoom=0.92)
frame = marey.render(scene, camera)
assert frame.pick(5, 5) is None  # the background

for click in [(290, 275), (590, 260), (735, 240), (1095, 370)]:
    hit = frame.pick(*click)
    tip = hit.point + 0.4 * hit.normal
    scene.add(marey.Arrow(hit.point, tip, radius=0.018), marey.Label(f"{hit.node.name}, face {hit.face}", position=tip))
marey.render(scene, camera).save("picking.png")
