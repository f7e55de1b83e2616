"""A grid of rollouts

Four controllers chase the same waypoints. All are seen at one scale, and each has its colour in the plots. With
`-o grid.mp4` in place of `--time` and the picture, the same command makes the video.
"""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

COMMAND = """marey render arm.urdf --arrange grid --motion 0.2.csv --motion 0.45.csv --motion 1.0.csv --motion 2.5.csv
    --caption 'damping 0.2' --caption 'damping 0.45' --caption 'damping 1' --caption 'damping 2.5' --trail tool
    --plot '*' --background '#141826:#2c3550' --azimuth -20 --zoom 1.05 --size 1600x900 --time 2.6 -o grid.png"""

shutil.copy(Path(__file__).with_name("arm.urdf"), ".")

WAYPOINTS = np.array([(-1.1, 0.9, 1.0, 1.0), (-0.2, 0.1, 0.9, 0.6), (0.9, 0.8, 1.1, 1.1)])
for damping in 0.2, 0.45, 1.0, 2.5:
    values, rates, rows = WAYPOINTS[0], 0.0, []
    for time in np.arange(401) / 100:
        rates += (np.array([26, 44, 60, 80]) * (WAYPOINTS[1 + (time > 2)] - values) - 13 * damping * rates) / 100
        values = values + rates / 100
        rows.append([time, *values])
    np.savetxt(f"{damping}.csv", rows, delimiter=",", header="time,pan,shoulder,elbow,wrist", comments="")

subprocess.run([sys.executable, "-m", *shlex.split(COMMAND)], check=True)
