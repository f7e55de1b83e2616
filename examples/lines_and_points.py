"""Lines and points

Lorenz's attractor as one line, and a trefoil knot as a cloud of points. Widths are in pixels, at any distance.
"""

import numpy as np

import marey


def rainbow(share):
    """Blue through magenta to gold, for shares from 0 to 1."""
    stops = np.array([(0.15, 0.75, 1.0), (0.45, 0.4, 1.0), (1.0, 0.3, 0.55), (1.0, 0.8, 0.3)])
    return np.column_stack([np.interp(share, np.linspace(0, 1, 4), channel) for channel in stops.T])


path = [(-6.0, -7.0, 22.0)]
for _ in range(30_000):
    x, y, z = path[-1]
    path.append((x + 0.002 * 10 * (y - x), y + 0.002 * (x * (28 - z) - y), z + 0.002 * (x * y - 8 / 3 * z)))
path = np.array(path)
attractor = marey.Lines(path, colors=rainbow(path[:, 2] / 45), width=1.2, scale=0.06, position=(-1.7, 0, -1.5))
attractor.rotate((0, 0, 1), -0.6)

random = np.random.default_rng(0)
turn = random.uniform(0, 2 * np.pi, 40_000)
knot = np.column_stack([np.sin(turn) + 2 * np.sin(2 * turn), np.sin(3 * turn), np.cos(turn) - 2 * np.cos(2 * turn)])
knot += random.normal(0, 0.13, knot.shape)
cloud = marey.Points(knot, colors=rainbow(0.5 - knot[:, 1] / 2.2), size=1.5, scale=0.44, position=(1.6, 0, 0.1))

scene = marey.Scene(attractor, cloud, background=marey.Gradient("#0b1020", "#1c2340"))
camera = marey.Camera.looking_at(scene, size=(1280, 720), view="right", zoom=1.05)
marey.render(scene, camera, samples=8).save("lines_and_points.png")
