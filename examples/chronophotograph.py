"""Chronophotograph

A whole walk in one picture, from a faint first pose to a solid last one, with the paths of the antenna and a hand.
"""

import marey

robot = marey.figure()
walk = robot.clips["walk"].loop(2, travel=True).trim(0, 6.1)
marey.chronophotograph(robot, walk, poses=8, trail=["antenna", "right_hand"]).save("chronophotograph.png")
