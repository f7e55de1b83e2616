"""Keyframe clips

One bounce from three tracks, looped. The poses are evenly timed, so they bunch where the ball is slow.
"""

import marey

ball = marey.Mesh(marey.sphere(0.19), marey.Material(color="#e5484d", roughness=0.3))
carrier = marey.Node("carrier")
carrier.add(ball)

# A cubic that leaves the floor and comes back at the same speed is a parabola, as under gravity.
floor, up, down = (0, 0, 0.125), (0, 0, 7), (0, 0, -7)
squashed, stretched, round_ = (1.24, 1.24, 0.65), (0.92, 0.92, 1.18), (1, 1, 1)
bounce = marey.Clip(
    [
        marey.Track(carrier, "position", [0, 1], [(0, 0, 0), (3, 0, 0)]),
        marey.Track(ball, "position", [0, 1], [floor, floor], interpolation="cubic", tangents=([down] * 2, [up] * 2)),
        marey.Track(ball, "scale", [0, 0.05, 0.5, 0.95, 1], [squashed, stretched, round_, stretched, squashed]),
    ]
)

toy = marey.Model(carrier, clips=[bounce.loop(3, travel=True).trim(0.5, 2.5)])
marey.chronophotograph(toy, poses=17, trail=ball, size=(1280, 520)).save("clips.png")
marey.record(toy, "bounce.mp4", size=(640, 260))
