"""Retargeting

The box robot's walk and wave, put on the mannequin. A BVH or an FBX goes on any humanoid in the same way.
"""

import marey

robot, body = marey.figure(), marey.mannequin()
greeting = robot.clips["walk"].then(robot.clips["wave"].trim(0, 1.4), fade=0.4, travel=True)
clip = marey.retarget(robot, body, greeting)
marey.chronophotograph(body, clip, poses=7).save("retargeting.png")
