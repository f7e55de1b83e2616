import numpy as np
import pytest
from PIL import Image
from reference.scenes import IMAGES, SCENES, draw


def compare(actual, expected, levels, share, folder):
    """No more than `share` of the pixels, on edges, may differ by more than `levels`."""
    difference = abs(actual.astype(int) - expected)
    if (wrong := (difference.max(axis=2) > levels).mean()) > share:
        sheet = np.hstack([actual, expected, (8 * difference).clip(0, 255).astype(np.uint8)])
        Image.fromarray(sheet).save(folder / "difference.png")
        pytest.fail(f"{wrong:.1%} of the pixels differ: see {folder / 'difference.png'}")


@pytest.mark.parametrize("name", SCENES)
def test_a_scene_looks_as_its_reference_image_does(name, tmp_path):
    compare(draw(name), np.asarray(Image.open(IMAGES / f"{name}.png").convert("RGB")), 1, 0.002, tmp_path)


@pytest.mark.parametrize("name", SCENES)
def test_opengl_draws_the_same(name, opengl, tmp_path):
    """At one sample, since drivers choose for themselves where in a pixel to shade its samples."""
    levels, share = (8, 0.05) if name == "maps" else (2, 0.005)  # They also choose mip levels.
    compare(draw(name, backend=opengl, samples=1), draw(name, samples=1), levels, share, tmp_path)
