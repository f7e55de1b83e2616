"""Camera views

Three orthographic views by name, and a perspective one by its angles. Each camera frames its subject.
"""

import numpy as np
from PIL import Image

import marey

robot = marey.figure()
robot.pose("walk", 0.05)
caption = marey.Caption("", "top", size=22)
robot.add(caption)

size = (400, 600)
cameras = {
    view: marey.Camera.looking_at(robot, size=size, view=view, orthographic=True, zoom=0.92)
    for view in ("front", "right", "top")
}
cameras["azimuth 40°, elevation 35°"] = marey.Camera.looking_at(
    robot, size=size, azimuth_degrees=40, elevation_degrees=35, zoom=0.92
)

renderer = marey.Renderer(size, floor=False)
panels = []
for name, camera in cameras.items():
    caption.text = name
    panels.append(renderer.render(robot, camera).rgb)
Image.fromarray(np.hstack(panels)).save("views.png")
