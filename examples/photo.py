"""A photo

With `quality="photo"`, marey traces the paths of light: the shadows are soft, the gold mirrors the robot, and the glass
bends what is behind it.
"""

import marey
from marey import Material, Mesh

robot, body = marey.figure(), marey.mannequin(color="#c4c9d2")
robot.pose("wave", 1.25)
body.position = (-0.35, 1.0, 0)
body.rotate((0, 0, 1), -0.7)
walker = marey.figure()
body.pose(marey.retarget(walker, body, "walk_in_place"), 0.0)

glass = Mesh(marey.sphere(0.3), Material(color="white", transmission=1, roughness=0), position=(0.55, -0.75, 0.3))
gold = Mesh(marey.sphere(0.42), Material(color="#f0c060", metallic=1, roughness=0.12), position=(-0.6, -1.35, 0.42))
ring = Mesh(marey.torus(0.26, 0.09), Material(color="#1f6fd0", roughness=0.5, clearcoat=1), position=(0.5, 1.75, 0.09))
floor = marey.Floor(style="plain", radius=12)
scene = marey.Scene(robot, body, glass, gold, ring, floor, marey.EnvironmentLight("studio"))

camera = marey.Camera.perspective(0.36, position=(6.2, 0.9, 1.75))
camera.look_at((0, 0.12, 0.78))
marey.render(scene, camera, size=(1000, 480), quality="photo", tone_mapping="neutral", exposure=0.55).save("photo.png")
