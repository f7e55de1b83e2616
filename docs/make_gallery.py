"""Rewrite docs/gallery.md and docs/images from the examples: all of them, or those named as arguments."""

import ast
import io
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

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


def keep(picture, name):
    """Save a picture in docs/images, without loss if that is small enough."""
    for options in {"lossless": True}, {"quality": 95}, {"quality": 85}:
        picture.convert("RGB").save(encoded := io.BytesIO(), "WEBP", method=6, **options)
        if encoded.tell() <= MOST_BYTES:
            break
    (IMAGES / f"{name}.webp").write_bytes(encoded.getvalue())


if __name__ == "__main__":
    for name in sys.argv[1:] or " ".join(SECTIONS.values()).split():
        with tempfile.TemporaryDirectory() as scratch:
            subprocess.run([sys.executable, EXAMPLES / f"{name}.py"], cwd=scratch, check=True)
            keep(Image.open(Path(scratch, f"{name}.png")), name)
    (DOCS / "gallery.md").write_text(page(), "utf-8")
