"""Retargeting

The box robot's walk, put on the mannequin. A BVH or an FBX goes on any humanoid in the same way.
"""

import marey

robot, body = marey.figure(), marey.mannequin()
walk = marey.retarget(robot, body, "walk")
marey.chronophotograph(body, walk, poses=7).save("retargeting.png")
