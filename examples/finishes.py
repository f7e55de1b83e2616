"""Finishes

Chalk, plastic, varnished paint, velvet and glass. The first four have one colour, and differ only in their layers.
"""

import marey

red = {"color": "#9c1420"}
materials = {
    "specular=0": marey.Material(**red, specular=0),
    "plain": marey.Material(**red, roughness=0.4),
    "clearcoat": marey.Material(**red, metallic=0.6, clearcoat=1),
    "sheen": marey.Material(**red, roughness=1, sheen="#ffb0b0"),
    "transmission": marey.Material(color="#e2fff4", roughness=0, transmission=1),
}
scene = marey.Scene(marey.Floor(), marey.EnvironmentLight("studio"))
for place, (name, material) in enumerate(materials.items()):
    ball = marey.Mesh(marey.sphere(0.45), material, position=(0, place - 2, 0.45))
    ball.add(marey.Label(name, position=(0, 0, 0.55)))
    scene.add(ball)

lens = marey.Camera.perspective(0.15)
marey.render(scene, lens, size=(1280, 420), azimuth_degrees=0, elevation_degrees=22).save("finishes.png")
