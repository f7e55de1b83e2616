"""An overlay on footage

A log is drawn over a camera's video, through its calibration, and hidden behind what its depth shows to be nearer. The
outline reveals a bent wrist. With `-o overlay.mp4` in place of `--time` and the picture, the same command makes the
video.
"""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

import marey

COMMAND = """marey render arm.urdf --motion reach.csv --calibration lab.json --background lab.mp4 --footage-depth depth
    --footage-depth-margin 0.12 --color turquoise --opacity 0.35 --outline --time 1.5 -o overlay.png"""

for name in "arm.urdf", "reach.csv":
    shutil.copy(Path(__file__).with_name(name), ".")

# There is no laboratory here, so one is filmed. Its arm's joints are a little off what the log says.
arm = marey.load("arm.urdf")
logged = marey.load_motion("reach.csv", arm)
times = logged.frame_times()
real = marey.Clip.from_joints(
    arm.joint_names, arm.joint_trajectory(logged, times) + np.array([0, 0, 0.03, 0.2]), times=times
)
y, x = np.mgrid[0:512, 0:512]
grain = (
    np.sin(x / 2.5 + 3 * np.sin(y / 90 + x // 64)) + np.random.default_rng(0).normal(size=512) + 2 * np.sin(x // 64 * 2)
)
oak = marey.Material(texture=np.uint8((1 + 0.03 * grain[..., None]) * (186, 146, 104)), roughness=0.4)
holes = np.hypot(x % 16 - 7.5, y % 16 - 7.5).clip(1.3, 2.3)[..., None] - 1
pegboard = marey.Material(texture=np.uint8(holes * (58, 68, 80)), roughness=0.8)
lab = marey.Scene(arm, marey.EnvironmentLight("studio", intensity=0.6))
lab.add(sun := marey.DirectionalLight(intensity=0.7, position=(3, -1, 3)))
sun.look_at((0, 0, 0))
for side in -1.7, 0, 1.7, 3.4:
    lab.add(marey.Mesh(marey.box((1.7, 1.7, 0.05)), oak, position=(0.3, side, -0.025)))
    lab.add(marey.Mesh(marey.box((0.05, 1.7, 1.7)), pegboard, position=(-0.55, side, 0.85)))
for geometry, color, position in [
    (marey.box((0.22, 0.34, 0.16)), "#b8352c", (-0.35, -0.42, 0.08)),
    (marey.box(0.08), "#3f9e62", (0.2, 0.62, 0.04)),
    (marey.box(0.08), "#f0b935", (0.4, 0.66, 0.04)),
    (marey.cylinder(0.07, 0.015), "#30343b", (0.36, -0.05, 0.008)),
    (marey.cylinder(0.012, 0.44), "#30343b", (0.36, -0.05, 0.22)),
    (marey.box((0.035, 0.17, 0.05)), "#30343b", (0.36, -0.05, 0.46)),
]:
    lab.add(marey.Mesh(geometry, color=color, position=position))
K = [[1250, 0, 640], [0, 1250, 360], [0, 0, 1]]
camera = marey.Camera.from_opencv(K, (1280, 720))
camera.position = (1.85, -0.75, 0.75)
camera.look_at((0.1, 0.15, 0.33))
marey.record(lab, "lab.mp4", clip=real, camera=camera, fps=4, depth="depth", crf=14)
pose = np.round(camera.camera_from_world, 9).tolist()
Path("lab.json").write_text(json.dumps({"K": K, "size": [1280, 720], "camera_from_world": pose}))

subprocess.run([sys.executable, "-m", *shlex.split(COMMAND)], check=True)
