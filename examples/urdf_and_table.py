"""A URDF and a table of joint angles

An arm from a robot description plays a spreadsheet's rows. The picture shows its sweep and the path of its tool.
"""

from pathlib import Path

import marey

here = Path(__file__).parent
arm = marey.load(here / "arm.urdf")
reach = marey.load_motion(here / "reach.csv", arm)
print(arm.joint_names, f"{reach.duration} s")

marey.record(arm, "reach.mp4", clip=reach, size=(640, 360))
night = {"background": marey.Gradient("#141826", "#2c3550"), "floor": marey.Floor(0.2, 2.5, "#4a5470")}
sweep = marey.chronophotograph(
    arm, reach, 5, trail="tool", spread=False, azimuth_degrees=-22, size=(1280, 720), **night
)
sweep.save("urdf_and_table.png")
