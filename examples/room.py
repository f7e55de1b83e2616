"""A walk through a room

The figure walks round a furnished room, first as wire frame and then lit and solid. Only the renderer's style changes.
"""

import numpy as np
from PIL import Image

import marey

room = marey.Scene(background=marey.Gradient("#232b40", "#141826"))


def put(geometry, color, position, **finish):
    """Add a mesh to the room's latest part."""
    mesh = marey.Mesh(geometry, marey.Material(color=color, roughness=0.8, **finish), position=position)
    room.children[-1].add(mesh)
    return mesh


def block(color, x, y, z):
    """A box from its ranges along each axis."""
    return put(marey.box(np.ptp([x, y, z], axis=1)), color, np.mean([x, y, z], axis=1))


random = np.random.default_rng(4)
CREAM, OAK, RED, GOLD, TEAL, SLATE = "#fffaf0", "#a9744a", "#d9573f", "#f2c14e", "#2f8f9d", "#414a58"

room.add(marey.Node("floor"))
for y in np.arange(-2.25, 2.2, 0.25):
    block(np.multiply((0.76, 0.6, 0.43), random.uniform(0.92, 1.04)), (-2.5, 2.5), (y, y + 0.25), (-0.15, -0.01))
room.add(marey.Node("rug"))
put(marey.cylinder(1.4, 0.006), "#e9dfcc", (0.35, -0.35, -0.007))
put(marey.cylinder(1.28, 0.01), "#5f86a3", (0.35, -0.35, -0.005))

room.add(marey.Node("walls"))
block("#8fb9bb", (-2.5, 2.5), (2.25, 2.37), (-0.15, 2.4))
for y, z in zip([(-2.25, -1.4), (0.4, 2.37)], [(-0.15, 0.9), (2.1, 2.4)], strict=True):  # round the window
    block("#ece4d6", (-2.62, -2.5), y, (-0.15, 2.4))
    block("#ece4d6", (-2.62, -2.5), (-1.4, 0.4), z)
room.add(marey.Node("window"))
for y in (-1.38, -0.8, -0.2, 0.38):
    block(CREAM, (-2.59, -2.48), (y - 0.025, y + 0.025), (0.9, 2.1))
for z, reach in ((0.9, -2.4), (1.5, -2.49), (2.1, -2.47)):
    block(CREAM, (-2.6, reach), (-1.43, 0.43), (z - 0.025, z + 0.025))

room.add(marey.Node("sofa"))
block(OAK, (-0.65, 1.45), (1.45, 2.2), (0, 0.14))
block(RED, (-0.5, 1.3), (2.02, 2.22), (0.14, 0.9))
for x in (-0.7, 1.3):
    block(RED, (x, x + 0.2), (1.4, 2.22), (0.14, 0.64))
for x in (-0.49, 0.41):
    block("#e8684e", (x, x + 0.88), (1.38, 2.02), (0.14, 0.45))
put(marey.box((0.4, 0.12, 0.38)), GOLD, (-0.2, 1.9, 0.63)).rotate((1, 0, 0), -0.35)

room.add(marey.Node("picture"))
block(SLATE, (-0.25, 1.05), (2.22, 2.25), (1.25, 2.05))
block(CREAM, (-0.21, 1.01), (2.21, 2.22), (1.29, 2.01))
for x, color in zip(np.linspace(0, 0.8, 4), (GOLD, "#f58233", RED, TEAL), strict=True):
    disc = put(marey.cylinder(0.12, 0.01, segments=24), color, (x, 2.2, 1.5 + 1.9 * x * (0.8 - x)))
    disc.rotate((1, 0, 0), np.pi / 2)

room.add(marey.Node("lamp"))
put(marey.cylinder(0.18, 0.04, segments=24), SLATE, (1.95, 1.8, 0.01))
put(marey.cylinder(0.018, 1.4, segments=8), SLATE, (1.95, 1.8, 0.7))
put(marey.cylinder(0.24, 0.34, segments=24), "#a89880", (1.95, 1.8, 1.55), emissive="#e6c88f")

room.add(marey.Node("bookcase"))
for y in (0.85, 2.0):
    block(OAK, (-2.5, -2.14), (y, y + 0.04), (0, 1.85))
for z in np.linspace(0.05, 1.8, 5):
    block(OAK, (-2.5, -2.14), (0.89, 2.0), (z, z + 0.04))
    for y in np.arange(0.9, random.uniform(1.4, 1.9) * (z < 1.7), 0.08):
        color = random.choice([CREAM, TEAL, SLATE, RED, GOLD])
        block(color, (-2.45, -2.2), (y, y + 0.07), (z + 0.04, z + random.uniform(0.26, 0.38)))

room.add(marey.Node("plant"))
put(marey.cylinder(0.2, 0.4, segments=24), CREAM, (-2.0, -1.8, 0.19))
for number in range(16):
    leaf = put(marey.sphere(1, segments=12), (0.2, 0.45 + 0.015 * number, 0.3), (-2.0, -1.8, 0.75 + 0.015 * number))
    leaf.scale = (0.015, 0.075, 0.42)
    leaf.orbit((-2.0, -1.8, 0.3), (0, 1, 0), 0.6 - 0.033 * number)
    leaf.orbit((-2.0, -1.8, 0.3), (0, 0, 1), 2.4 * number)

room.add(
    marey.DirectionalLight((-0.5, 0.48, -0.72), color="#ffeed8", intensity=0.78),
    marey.PointLight(color="#ffbf66", intensity=0.22, position=(1.9, 1.65, 1.55)),
    marey.AmbientLight(color="#e3e8ff", ground_color="#d8c3aa", intensity=0.42),
    moon := marey.SpotLight(color="#9cc4ff", intensity=65, outer_angle=0.19, position=(-7.5, -0.9, 4.6)),
)
moon.look_at((-2.5, -0.5, 1.5))

# The figure steps on the spot while a pivot carries it round, at the 0.8 m/s that keeps its feet from sliding.
LAP = 7  # seconds, and strides
robot, pivot = marey.figure(), marey.Node("pivot", position=(0.35, -0.35, 0))
robot.position = (0, -0.8 * LAP / (2 * np.pi), 0)
pivot.add(robot)
room.add(pivot)


def walk(time):
    robot.pose("walk_in_place", time % 1)
    pivot.rotation = marey.Quaternion.from_axis_angle((0, 0, 1), 2 * np.pi * time / LAP)


camera = marey.Camera.perspective(0.43, position=(8.0, -7.8, 4.4))
camera.look_at((-0.05, 0.1, 0.5))

renderer = marey.Renderer((1000, 640))
stills = []
with marey.VideoWriter("room.mp4", fps=20) as video:
    for style in ("wireframe", "solid"):
        renderer.style = style
        for time in np.arange(0, LAP, 1 / 20):
            walk(time)
            video.write(renderer.render(room, camera))
        stills.append(marey.render(room, camera, size=(1000, 640), style=style, samples=8).rgb)
Image.fromarray(np.hstack(stills)).save("room.png")
