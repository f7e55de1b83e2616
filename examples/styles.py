"""Styles

One still life in each of the five styles. A style applies to a whole render, or to one mesh as `mesh.style`.
"""

import numpy as np
from PIL import Image

import marey

plinth = marey.Mesh(marey.box((0.9, 0.9, 0.4)), marey.Material(color="#f7f1e5"))
ring = marey.Mesh(marey.torus(0.45, 0.17, segments=16), marey.Material(color="#f58233"), position=(0, 0, 0.82))
ring.rotate((0, 1, 0), np.pi / 2)
ball = marey.Mesh(marey.sphere(0.26, segments=12), marey.Material(color="#27b0bf"), position=(0, 0, 1.7))
caption = marey.Caption("", "bottom", size=22)
plinth.add(ring, ball, caption)

renderer = marey.Renderer((320, 560), samples=8)
camera = marey.Camera.looking_at(plinth, size=renderer.size, azimuth_degrees=-32, zoom=0.9)
panels = []
for style in ("wireframe", "hidden-line", "edges", "flat", "solid"):
    renderer.style = caption.text = style
    panels.append(renderer.render(plinth, camera).rgb)
Image.fromarray(np.hstack(panels)).save("styles.png")
