"""Planned against measured

A ghost plays the plan, and the arm trails behind it. The arrow is a force from the log, and the plots run with the
motion. With `-o ghost.mp4` in place of `--time` and the picture, the same command makes the video.
"""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

COMMAND = """marey render arm.urdf --motion measured.csv --ghost planned.csv --caption measured --caption planned
    --trail tool --arrow tool=fx,fy,fz --arrow-scale 0.03 --plot '*' --azimuth -12 --size 1280x720
    --time 1.3 -o ghost.png"""

shutil.copy(Path(__file__).with_name("arm.urdf"), ".")


def plan(time):
    phase = np.pi * time / 1.5
    return np.column_stack(
        [-0.9 * np.cos(phase), 0.25 + 0.35 * np.cos(2 * phase), 0.9 + 0.3 * np.cos(phase), 1 + 0.4 * np.sin(2 * phase)]
    )


# The real arm is late, sags and shakes.
time = np.linspace(0, 3, 91)
measured = plan(time - 0.22) + np.outer(1 + 0.25 * np.sin(19 * time), (0, 0.07, 0.09, 0.1))
force = np.column_stack([2 * np.sin(2 * time), 3 * np.cos(2 * time), -8 * np.sin(np.pi * time / 2.6) ** 2])
header = "time,pan,shoulder,elbow,wrist"
np.savetxt("planned.csv", np.column_stack([time, plan(time)]), delimiter=",", header=header, comments="")
np.savetxt(
    "measured.csv", np.column_stack([time, measured, force]), delimiter=",", header=f"{header},fx,fy,fz", comments=""
)

subprocess.run([sys.executable, "-m", *shlex.split(COMMAND)], check=True)
