"""Textures

From the left: a colour texture, a normal map, a glowing map and an alpha mask. Each is a NumPy array.
"""

import numpy as np

import marey


def image(*channels):
    return (255 * np.dstack(np.broadcast_arrays(*channels))).round().astype(np.uint8)


v, u = np.mgrid[0:1:512j, 0:1:512j]  # (0, 0) is the top left
across, down = 24 * u % 1 - 0.5, 12 * v % 1 - 0.5  # from the middle of each cell of a grid
dots = np.hypot(across, down) < 0.38

grain = (9 * u + 0.5 * np.sin(5 * v + 9 * u) + 0.1 * np.sin(17 * v)) % 1
wood = image(0.86 - 0.28 * grain**2, 0.64 - 0.3 * grain**2, 0.4 - 0.24 * grain**2)
dimples = image(0.5 - 0.7 * across * dots, 0.5 + 0.7 * down * dots, 1.0)
glow = image(1.0, 0.8 - 0.7 * v, 0.2) * (np.abs(down) < 0.14)[..., None]
holes = image(0.1, 0.65, 0.7, ~dots)

row = marey.Node()
for place, (geometry, material) in enumerate(
    [
        (marey.box(0.82), marey.Material(texture=wood, roughness=0.6)),
        (marey.sphere(0.5), marey.Material(color="white", normal_texture=dimples, roughness=0.35)),
        (marey.cylinder(0.36, 1), marey.Material(color="#20242c", emissive_texture=glow)),
        (marey.sphere(0.5), marey.Material(texture=holes, alpha_mode="mask", double_sided=True)),
    ]
):
    mesh = marey.Mesh(geometry, material)
    mesh.position = (0.8 * place, place, -mesh.bounds()[0, 2])
    row.add(mesh)
marey.render(row, size=(1280, 520)).save("textures.png")
