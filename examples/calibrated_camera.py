"""A calibrated camera

Colour, depth, ids and normals from one pass, through a lens whose barrel distortion bends straight edges.
"""

import numpy as np
from PIL import Image

import marey

robot = marey.figure()
robot.pose("wave", 1.1)
ball = marey.Mesh(marey.sphere(0.3), marey.Material(color="#e5484d"), position=(0.3, 1.1, 0.3))
ring = marey.Mesh(marey.torus(0.35), marey.Material(color="#27b0bf"), position=(0.4, -1.1, 0.11))
scene = marey.Scene(robot, ball, ring, marey.Mesh(marey.plane(12)))
for y in np.arange(-3.5, 4):
    scene.add(marey.Mesh(marey.box((0.3, 0.3, 4)), marey.Material(color="#93a7c4"), position=(-1, y, 2)))

# These are what cv2.calibrateCamera gives.
K = [[400, 0, 319.5], [0, 400, 199.5], [0, 0, 1]]
distortion = [-0.32, 0.09, 0.001, -0.001, 0]
rvec, tvec = (1.32, 1.32, -1.14), (0, 0.8, 2.2)
camera = marey.Camera.from_opencv(K, (640, 400), camera_from_world=(rvec, tvec), distortion=distortion)
frame = marey.render(scene, camera, outputs=("color", "depth", "ids", "normals"))

# The ball's centre projects into its mask, and the depth there lies on its surface.
x, y = camera.project(ball.position).round().astype(int)
assert frame.mask(ball)[y, x]
assert np.isclose(np.linalg.norm(camera.unproject((x, y), frame.depth[y, x]) - ball.position), 0.3, atol=1e-3)

frame.save("sensors.npz")  # every output, with K and the extrinsics
frame.save("cloud.ply")
frame.save_depth("depth.png")  # 16 bits, in millimetres

seen = (frame.ids > 0)[..., None]
ramp = np.array([(1, 0.95, 0.6), (0.98, 0.55, 0.25), (0.75, 0.2, 0.45), (0.3, 0.1, 0.5), (0.08, 0.06, 0.25)])
depth = np.dstack([np.interp(frame.depth, (1.3, 1.9, 2.5, 3.5, 7), channel) for channel in ramp.T])
ids = 0.62 + 0.3 * np.cos(2.4 * frame.ids[..., None] + (0, 2, 4))
depth, ids, normals = ((255 * seen * image).astype(np.uint8) for image in (depth, ids, frame.normals / 2 + 0.5))
Image.fromarray(np.vstack([np.hstack([frame.rgb, depth]), np.hstack([ids, normals])])).save("calibrated_camera.png")
