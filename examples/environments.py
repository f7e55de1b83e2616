"""Environments

The same things in marey's studio, under an overcast sky and at sunset. The surroundings are the only light.
"""

import numpy as np
from PIL import Image

import marey

chrome = marey.Material(color="white", metallic=1, roughness=0.05)
brass = marey.Material(color="#f2c879", metallic=1, roughness=0.35)
things = marey.Node()
things.add(
    marey.Mesh(marey.sphere(0.5), chrome, position=(0, 0, 0.5)),
    marey.Mesh(marey.torus(0.36, 0.14), brass, position=(0.9, -0.35, 0.14)),
    marey.Mesh(marey.capsule(0.28, 1.1), color="white", position=(-0.35, 0.85, 0.83)),
)

options = {"size": (426, 600), "elevation_degrees": 9, "backdrop": True, "tone_mapping": "neutral"}
frames = [marey.render(things, environment=sky, **options).rgb for sky in ("studio", "overcast", "sunset")]
Image.fromarray(np.hstack(frames)).save("environments.png")
