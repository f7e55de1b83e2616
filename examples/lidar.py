"""A lidar scan

A spinning lidar rides on a robot's head. Its points are coloured by what they met, and its range image lies below them.
"""

import numpy as np
from PIL import Image

import marey

robot, visitor = marey.figure(), marey.figure()
visitor.position = (2.2, 0.9, 0)
visitor.look_at((0, 0, 0))
things = [
    marey.Mesh(marey.box((1, 1.6, 1.2)), position=(-1.5, 2.6, 0.6)),
    marey.Mesh(marey.sphere(0.6), position=(-2.2, -1.2, 0.6)),
    marey.Mesh(marey.cylinder(0.3, 2.2), position=(0.6, 3, 1.1)),
]
scene = marey.Scene(robot, visitor, *things, marey.Mesh(marey.plane(), scale=30))

lidar = marey.Lidar.spinning(64, 1200, elevation_degrees=(-45, 10), near=0.6, far=6, position=(0, 0, 0.45))
robot.find("head").add(lidar)
scan = lidar.scan(scene).with_noise(0.003, seed=0)
scan.save("lidar.ply")

palette = {visitor: (1, 0.6, 0.24), things[0]: (1, 0.36, 0.5), things[1]: (0.37, 0.84, 0.54), things[2]: (1, 0.85, 0.3)}
colors = np.tile((0.35, 0.55, 0.9), (*scan.ids.shape, 1))
for id, mesh in scan.nodes.items():
    for node in palette.keys() & {mesh, *mesh.ancestors()}:
        colors[scan.ids == id] = palette[node]

camera = marey.Camera.perspective(0.6, position=(1.5, -7.5, 4.6))
camera.look_at((0, 0.4, 0.2))
cloud = marey.Points(scan.point_cloud(), colors=colors[scan.ids > 0], size=1.8)
picture = marey.render(marey.Scene(robot, cloud, background="#1e2432"), camera, size=(1200, 560)).rgb
ranges = 255 * colors * np.clip(1.25 - scan.distance / 6, 0, 1)[..., None]
Image.fromarray(np.vstack([picture, np.uint8(ranges).repeat(2, axis=0)])).save("lidar.png")
