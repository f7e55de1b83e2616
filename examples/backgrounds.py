"""Backgrounds and overlays

A colour, a gradient, true alpha laid over a chequer, and a picture to draw over.
"""

import numpy as np
from PIL import Image

import marey

width, height = size = (400, 600)
y, x = np.mgrid[:height, :width]

# Hills at dusk stand in for a photograph. A path or a Pillow image works in the same way.
hills = np.linspace((120, 140, 215), (255, 190, 140), 260)[np.minimum(y, 259)]
hills[np.hypot(x - 330, y - 215) < 38] = (255, 244, 205)
for ridge, color in enumerate([(196, 140, 165), (150, 118, 160), (112, 104, 150), (205, 170, 140)]):
    hills[y > 250 + 55 * ridge + (24 - 5 * ridge) * np.sin(x / (50 + 20 * ridge) + 2 * ridge)] = color

robot = marey.figure()
robot.pose("walk", 0.05)
backgrounds = "#ffe3a3", marey.Gradient("#10182e", "#5c76b8"), "transparent", hills.astype(np.uint8)
frames = [marey.render(robot, size=size, background=background, floor=False) for background in backgrounds]

sheet = Image.fromarray(np.hstack([frame.rgba for frame in frames]))
chequer = np.tile(255 - 30 * ((x // 20 + y // 20) % 2), len(frames)).astype(np.uint8)
Image.alpha_composite(Image.fromarray(chequer).convert("RGBA"), sheet).save("backgrounds.png")
