"""Small scenes whose pictures are kept in images/. Together they use every term of the shading.

`python tests/reference/scenes.py [NAME ...]` redraws them. Look at the pictures before you commit them.
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

import marey
from marey import Camera, Material, Mesh, Scene

SIZE = (128, 96)
IMAGES = Path(__file__).with_name("images")


def figure():
    """The default look: lights, shadow, floor, backdrop, framing and anti-aliasing."""
    robot = marey.figure()
    robot.pose("walk", 0.3)
    return robot, None


def spheres(*lights):
    """Plastic above and metal below, from polished to rough."""
    balls = [
        Mesh(
            marey.sphere(0.45),
            Material(color=color, metallic=metallic, roughness=roughness),
            position=(0, y, -metallic),
        )
        for metallic, color in ((0, "#30343c"), (1, "#d9a441"))
        for y, roughness in enumerate((0.1, 0.4, 0.9))
    ]
    scene = Scene(*balls, *lights, background="black")
    return scene, Camera.looking_at(scene, size=SIZE, view="front", zoom=1.1)


def under_the_sky():
    return spheres(marey.AmbientLight(intensity=0.9, ground_color="#403020"))


def under_lamps():
    """The second light grazes, where Fresnel's term and masking count most."""
    key, rim = marey.DirectionalLight(position=(3, -1, 2)), marey.DirectionalLight(intensity=3, position=(-2, 1.5, 1))
    for light in key, rim:
        light.look_at((0, 0, 0))
    return spheres(key, rim)


def local_lights():
    spot = marey.SpotLight(intensity=5, shadows=True, position=(0.8, -1, 2))
    spot.look_at((0, -0.3, 0))
    bulb = marey.PointLight(color="#ff9050", intensity=0.3, range=1.5, position=(0.3, 0.9, 0.35))
    things = Mesh(marey.plane(4), Material(roughness=0.5)), Mesh(marey.torus(0.3, 0.08), position=(0.2, -0.4, 0.4))
    scene = Scene(*things, spot, bulb, marey.AmbientLight(intensity=0.03), background="black")
    return scene, Camera.looking_at(scene, size=SIZE, elevation_degrees=50, zoom=1.9)


def maps():
    """Every kind of texture, near and far."""
    x, y = np.meshgrid(*[np.arange(64) * np.pi / 8] * 2)
    squares, one = np.sin(x) * np.sin(y) > 0, np.ones_like(x)
    pictures = {
        "texture": np.where(squares[..., None], (0.9, 0.85, 0.8), (0.5, 0.05, 0.1)),
        "normal_texture": np.dstack([0.3 * np.sin(x / 2), 0.3 * np.sin(y / 2), 0.45 * one]) + 0.5,
        "metallic_roughness_texture": np.dstack([one, 0.3 + 0.6 * squares, x > 12]),
        "emissive_texture": np.dstack([y > 22] * 3),
        "occlusion_texture": np.dstack([0.3 + 0.7 * (y > 6)] * 3),
    }
    textures = {name: (255.0 * picture).astype(np.uint8) for name, picture in pictures.items()}
    material = Material(emissive="#2060ff", metallic=1, roughness=1, **textures)
    scene = Scene(Mesh(marey.plane(3), material), Mesh(marey.sphere(0.5), material, position=(0, 0, 0.5)))
    return scene, Camera.looking_at(scene, size=SIZE, elevation_degrees=22, zoom=1.7)


def layers():
    """See-through surfaces that cross, before wires, lines and points."""
    panes = [
        Mesh(marey.box((0.02, 1.4, 1)), Material(color=color), rotation=marey.Quaternion.from_rotvec((0, 0, turn)))
        for color, turn in (((1, 0.1, 0.1, 0.5), 0.7), ((0.1, 0.3, 1, 0.3), -0.7))
    ]
    turns = np.linspace(0, 12, 60)
    helix = np.column_stack([0.5 * np.cos(turns), 0.5 * np.sin(turns), turns / 12 - 0.5])
    strokes = (
        marey.Lines(helix, color="green", width=2),
        marey.Points(helix[::6] * (1.6, 1.6, 1), color="black", size=4),
    )
    scene = Scene(*panes, *strokes, Mesh(marey.box(0.4), style="edges"), background="white")
    return scene, Camera.looking_at(scene, size=SIZE, zoom=1.1)


SCENES = {scene.__name__: scene for scene in (figure, under_the_sky, under_lamps, local_lights, maps, layers)}


def draw(name, **options):
    return marey.render(*SCENES[name](), size=SIZE, **options).rgb


if __name__ == "__main__":
    for name in sys.argv[1:] or SCENES:
        Image.fromarray(draw(name)).save(IMAGES / f"{name}.png")
