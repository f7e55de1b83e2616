"""Drawing by hand

A `Framebuffer` is the bare rasteriser: a triangle with a colour at each corner, an array of flat ones, and lines.
"""

import numpy as np

import marey

screen = marey.Framebuffer(1280, 480)
screen.clear("#141a2b")
screen.fill_triangle((50, 80), (430, 80), (240, 409), color=["#ff3d6e", "#00b7ff", "#ffd84d"])

# Sierpinski's gasket: each round replaces every triangle with three of half the size.
corners = np.array([(450.0, 80.0), (830.0, 80.0), (640.0, 409.0)])
gasket = corners[None]
for _ in range(5):
    gasket = np.concatenate([marey.scale((0.5, 0.5), pivot=corner)(gasket) for corner in corners])
screen.fill_triangles(gasket, color=np.linspace((0, 183, 255), (255, 216, 77), len(gasket)))

# A triangle chases its own tail, by one small transform applied again and again.
outline = marey.translate((400, 0))(corners)
centre = outline.mean(axis=0)
inward = marey.rotate_2d(0.052, pivot=centre) @ marey.scale((0.918, 0.918), pivot=centre)
for color in np.linspace((255, 61, 110), (255, 216, 77), 32):
    screen.draw_lines(outline[[(0, 1), (1, 2), (2, 0)], :], color=color)
    outline = inward(outline)
screen.save("framebuffer.png")
