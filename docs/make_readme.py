"""Redraw the README's own pictures: all of them, or those named after the first argument.

    python docs/make_readme.py FOLDER [control_suite] [dance] [stride] [tutorials] [walk]

The first three come from the README's commands, as they are written there. Those run in FOLDER, which holds these files
from GitHub:

    g1.urdf, meshes/  unitreerobotics/unitree_ros: robots/g1_description/g1_29dof_rev_1_0.urdf
    dance.npz         OUVictorKING/unitree_rl_lab_ou: the first 250 frames of G1_Take_102.bvh_60hz.npz
    walk.bvh          VictorS-67/pybvh: bvh_data/cmu_12_01_walk.bvh
"""

import base64
import io
import re
import shlex
import subprocess
import sys
from pathlib import Path
from runpy import run_path

import nbclient
import nbformat
import numpy as np
from make_gallery import DOCS, EXAMPLES, IMAGES, keep
from PIL import Image, ImageColor

import marey

DEPTH_COLORS = {5.8: (255, 240, 160), 7.4: (250, 140, 64), 9.0: (190, 50, 115), 11.4: (50, 20, 105)}
MASK_COLORS = {
    "floor": "#3d4a73",
    "rug": "#55679c",
    "walls": "#2e3859",
    "window": "#8fb8ff",
    "sofa": "#ff5d7e",
    "picture": "#b48cff",
    "lamp": "#ffd84d",
    "bookcase": "#27b0bf",
    "plant": "#5fd68a",
    "figure": "#ff9a3d",
}


def save_command(name, folder):
    """The picture that the README shows below a command."""
    readme = (DOCS.parent / "README.md").read_text("utf-8").replace("\\\n", "")
    line = re.search(rf"```sh\n(.*)\n```\n\n!\[.*/{name}\.webp", readme)[1]
    words = shlex.split(line.removeprefix("python -m "))
    words = [DOCS.parent / word if word.startswith("examples/") else word for word in words]
    subprocess.run([sys.executable, "-m", *words], cwd=folder, check=True)
    keep(Image.open(folder / f"{name}.png"), name)


def save_lesson(folder):
    """The first four pictures of the last tutorial, in a row."""
    notebook = nbformat.read(DOCS / "tutorials/5-lit-solid.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=folder)
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    pictures = [Image.open(io.BytesIO(base64.b64decode(data["image/png"]))) for data in shown if "image/png" in data]
    keep(Image.fromarray(np.hstack(pictures[:4])), "tutorials")


def save_walk(size=(880, 495), fps=25, wipe=0.36):
    """One lap of the room, wiping from colour to wire frame, depth and masks, and back."""
    example = run_path(str(EXAMPLES / "room.py"))
    room, lap = example["room"], example["LAP"]
    camera = marey.Camera.perspective(0.47, position=(5.5, -5.5, 3.2))
    camera.look_at((0, 0.08, 0.86))
    # Twice the size, so that wires come out fine, and depth and masks smooth.
    renderer = marey.Renderer((2 * size[0], 2 * size[1]), samples=8)
    room.add(caption := marey.Caption("", "bottom-left", size=38, color="white", background=None))

    def look(name):
        renderer.style, caption.text = "wireframe" if name == "wire frame" else "solid", name
        frame = renderer.render(room, camera)
        if name in ("colour", "wire frame"):
            return frame.rgb
        pixels = renderer.render(marey.Scene(caption.copy(), background=room.background), camera).rgb
        if name == "depth":
            depths = frame.depth[frame.depth > 0]
            shades = [
                np.interp(depths, list(DEPTH_COLORS), channel) for channel in np.transpose([*DEPTH_COLORS.values()])
            ]
            pixels[frame.depth > 0] = np.column_stack(shades)
        else:
            for part, color in MASK_COLORS.items():
                pixels[frame.mask(room.find(part))] = ImageColor.getrgb(color)
        return pixels

    schedule = [("colour", -1), ("wire frame", 2.8), ("depth", 4.3), ("masks", 5.4), ("colour", lap - wipe)]
    rows, columns = np.mgrid[0 : 1 : 2j * size[1], 0 : 1 : 2j * size[0]]
    slant = (0.85 * columns + 0.15 * rows)[..., None]
    pictures = []
    for time in np.arange(lap * fps) / fps:
        example["walk"](time - 1)
        begun = [(name, start) for name, start in schedule if start <= time]
        name, start = begun[-1]
        pixels = look(name)
        if (share := (time - start) / wipe) < 1:
            pixels = np.where(slant < share, pixels, look(begun[-2][0]))
        pictures.append(Image.fromarray(pixels).reduce(2))
    options = {"duration": 1000 // fps, "loop": 0, "quality": 85, "method": 4, "minimize_size": True}
    pictures[0].save(IMAGES / "walk.webp", save_all=True, append_images=pictures[1:], **options)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    folder = Path(sys.argv[1])
    for name in sys.argv[2:] or ["control_suite", "dance", "stride", "tutorials", "walk"]:
        if name == "walk":
            save_walk()
        elif name == "tutorials":
            save_lesson(folder)
        else:
            save_command(name, folder)
