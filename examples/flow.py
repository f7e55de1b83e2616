"""Optical flow

A step of a walk, and its flow: hue is direction and strength is speed. On the right, what is about to be hidden is red.
"""

import numpy as np
from PIL import Image

import marey

robot, ball = marey.figure(), marey.Mesh(marey.sphere(0.2), color="#ff9a3d", position=(0.5, 0.5, 0.2))
scene = marey.Scene(robot, ball, marey.Mesh(marey.cylinder(1.1, 0.06), color="#8792a8", position=(0, 0, -0.03)))
renderer, camera = marey.Renderer((440, 480)), marey.Camera.perspective(0.55, position=(2.6, -2.6, 1.7))
camera.look_at((0, 0, 0.65))

robot.pose(0, 0.1)
frame = renderer.render(scene, camera)
robot.pose(0, 0.14)
ball.translate((0.05, 0, 0))
ball.rotate((0, 1, 0), 0.25)
camera.orbit((0, 0, 0), (0, 0, 1), 0.02)
offsets, visible = frame.flow(renderer.render(scene, camera))

x, y = offsets[..., 0], offsets[..., 1]
hsv = np.dstack([np.arctan2(y, x) / (2 * np.pi) % 1, np.minimum(np.hypot(x, y) / 16, 1) ** 0.7, np.ones_like(x)])
field = Image.merge("HSV", Image.fromarray(np.uint8(255 * hsv)).split()).convert("RGB")
hidden = np.where(((frame.ids > 0) & ~visible)[..., None], np.uint8([230, 30, 50]), frame.rgb // 2 + 127)
Image.fromarray(np.hstack([frame.rgb, field, hidden])).save("flow.png")
