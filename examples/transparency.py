"""Transparency

Three tinted panes cut through one another, and a robot stands under glass. Each pixel blends them from back to front.
"""

import numpy as np

import marey

panes = marey.Node(position=(-0.7, -0.9, 0.8))
for index, color in enumerate(("#ff3d6e", "#00b7ff", "#ffc400")):
    pane = marey.Mesh(marey.box(np.roll((0.01, 1.0, 1.6), index)), marey.Material(color=color, opacity=0.62))
    panes.add(pane)
panes.rotate((0, 0, 1), 0.3)

robot = marey.figure()
robot.pose("wave", 1.1)
case = marey.Node(position=(0.7, 0.9, 0.1))
glass = marey.Material(color="#7cc4f5", opacity=0.16, roughness=0.15, double_sided=True)
case.add(
    robot,
    marey.Mesh(marey.cylinder(0.7, 1.7), glass, position=(0, 0, 0.85)),
    marey.Mesh(marey.cylinder(0.76, 0.1), marey.Material(color="#414a58"), position=(0, 0, -0.051)),
)

exhibit = marey.Node()
exhibit.add(panes, case)
marey.render(exhibit, marey.Camera.looking_at(exhibit, size=(1280, 720), elevation_degrees=24)).save("transparency.png")
