"""Every example runs and draws a picture, which the gallery shows."""

import ast
import runpy
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).parents[1]
EXAMPLES = sorted(script.stem for script in ROOT.glob("examples/*.py"))


def reduced(path):
    """A picture in blocks of 8x8 pixels, whose means the gallery's compression leaves almost as they are."""
    return np.asarray(Image.open(path).convert("YCbCr").reduce(8), int)


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_draws_its_picture_in_the_gallery(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
    drawn, shown = reduced(f"{name}.png"), reduced(ROOT / "docs/images" / f"{name}.webp")
    changed = (abs(drawn - shown) > (4, 10, 10)).any(axis=2).mean()  # WebP keeps less of the chroma.
    assert changed < 0.002, f"look at {tmp_path / name}.png; if it is right, run `python docs/make_gallery.py {name}`"


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_uses_only_public_names(name):
    for node in ast.walk(ast.parse((ROOT / "examples" / f"{name}.py").read_text("utf-8"))):
        assert not (isinstance(node, ast.ImportFrom) and node.module.startswith("marey."))
        assert not (isinstance(node, ast.Attribute) and node.attr.startswith("_") and not node.attr.endswith("__"))


def test_the_gallery_page_is_up_to_date():
    page = (ROOT / "docs/gallery.md").read_text("utf-8")
    assert page == runpy.run_path(str(ROOT / "docs/make_gallery.py"))["page"](), "run `python docs/make_gallery.py`"
    assert [name for name in EXAMPLES if f"/{name}.py)" not in page] == []
