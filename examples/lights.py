"""Lights and shadows

Three coloured spot lights each cast a shadow, which the other two fill. A point light hangs on the robot's hand.
"""

import marey

robot = marey.figure()
robot.pose("wave", 1.1)
bulb = marey.Mesh(marey.sphere(0.05), marey.Material(color="#fff3c4", unlit=True), position=(0, 0, -0.17))
bulb.add(marey.PointLight(color="#ffd98a", intensity=0.06))
robot.find("right_hand").add(bulb)

stage = marey.Mesh(marey.plane(60), marey.Material(color="#d8d8d8", roughness=0.9))
scene = marey.Scene(stage, robot, marey.AmbientLight(color="#8fa3ff", intensity=0.03), background="black")
for color, position in (("#ff6a4d", (1.6, -2.8, 3.2)), ("#8dffb0", (3.2, -0.3, 3.2)), ("#5c8aff", (1.6, 2.4, 3.2))):
    spot = marey.SpotLight(color=color, intensity=14, inner_angle=0.25, outer_angle=0.48, position=position)
    spot.look_at((0, 0, 0.6))
    scene.add(spot)

camera = marey.Camera.perspective(0.46, position=(5.2, -1.1, 2.9))
camera.look_at((-0.2, 0, 0.55))
marey.render(scene, camera).save("lights.png")
