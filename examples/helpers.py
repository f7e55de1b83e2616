"""Helpers

A grid, axes, a frustum, an arrow, a trail and text. They show in colour only, so depth and masks stay clean.
"""

import numpy as np

import marey

robot = marey.figure()
robot.pose("walk", 2.55)
hand, head = robot.find("right_hand"), robot.find("head")
hand_path = robot.forward_kinematics("walk", times=np.linspace(0, 2.55, 200), links=[hand])[:, 0, :3, 3]
head.add(marey.Axes(0.5), marey.Label("head", position=(0, 0, 0.5)))

witness = marey.Camera.perspective(0.7, position=(0.5, -0.7, 1.45))
witness.look_at(head)
frustum = marey.Frustum(witness, 0.55)
frustum.add(marey.Label("witness", position=(0, -0.05, 0)))

scene = marey.Scene(
    robot,
    frustum,
    marey.Grid(4, 0.25, position=(1.5, 0, 0)),
    marey.Axes(0.5),
    marey.Trail(hand_path, fade=True, width=3),
    marey.Arrow((2.35, 0, 0.75), (3.1, 0, 0.75), color="#27b0bf"),
    marey.Label("0.8 m/s", position=(2.7, 0, 0.8)),
    marey.Caption("t = 2.55 s"),
)
camera = marey.Camera.perspective(0.44, position=(3.6, -4.6, 2.3))
camera.look_at((1.4, 0, 0.78))
marey.render(scene, camera).save("helpers.png")
