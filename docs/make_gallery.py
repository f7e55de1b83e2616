"""Rewrite docs/gallery.md and docs/images from the examples: all of them, or those named as arguments."""

import ast
import io
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from runpy import run_path

import numpy as np
from PIL import Image, ImageColor

import marey

DOCS = Path(__file__).resolve().parent
EXAMPLES, IMAGES = DOCS.parent / "examples", DOCS / "images"
SECTIONS = {
    "Motion": "room chronophotograph retargeting urdf_and_table clips skinning vertex_sequence",
    "Videos": "overlay ghost grid",
    "Looks": "photo styles lights environments materials finishes"
    " textures transparency lines_and_points backgrounds helpers framebuffer",
    "Cameras and sensors": "views calibrated_camera picking lidar flow",
    "Training code": "gym_environment data_loader table_top",
}
INTRODUCTION = """# Gallery

Each picture comes from one short script in [examples/](../examples), which writes it to the current folder. They need
no downloads and no display, and only the Gymnasium one needs another package.
`python docs/make_gallery.py` runs them all, and rewrites this page and its pictures.
"""
MOST_BYTES = 150_000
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


def page():
    parts = [INTRODUCTION]
    for section, names in SECTIONS.items():
        parts.append(f"## {section}\n")
        for name in names.split():
            script = ast.parse((EXAMPLES / f"{name}.py").read_text("utf-8"))
            title, text = ast.get_docstring(script).split("\n\n", 1)
            link, picture = f"[{name}.py](../examples/{name}.py)", f"![{title}](images/{name}.webp)"
            parts.append(f"### {title}\n\n{text}\n{link}\n\n{picture}\n")
    return "\n".join(parts)


def save_still(name):
    """Keep an example's picture without loss if that is small enough."""
    subprocess.run([sys.executable, EXAMPLES / f"{name}.py"], check=True)
    picture = Image.open(f"{name}.png").convert("RGB")
    for options in {"lossless": True}, {"quality": 95}, {"quality": 85}:
        picture.save(encoded := io.BytesIO(), "WEBP", method=6, **options)
        if encoded.tell() <= MOST_BYTES:
            break
    (IMAGES / f"{name}.webp").write_bytes(encoded.getvalue())


def save_walk(size=(880, 495), fps=25, wipe=0.36):
    """The README's picture: one lap of the room, wiping from colour to wire frame, depth and masks, and back."""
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
    IMAGES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name in sys.argv[1:] or [*" ".join(SECTIONS.values()).split(), "walk"]:
            save_walk() if name == "walk" else save_still(name)
        os.chdir(DOCS)
    (DOCS / "gallery.md").write_text(page(), "utf-8")
