"""Each rule of MuJoCo's look, against the picture that MuJoCo draws with Mesa."""

import numpy as np
import pytest

mujoco = pytest.importorskip("mujoco")

from mujoco_look.scenes import CASES, HEIGHT, WIDTH  # noqa: E402

from marey.mujoco import Renderer  # noqa: E402

LOOSER = {"both sides": (1.5, 0.08), "wireframe": (1.0, 0.03)}
"""One geom's triangles are blended in another order, and a wire is lit as the triangle beside it is."""
SENSED = ["headlight", "twins", "see-through", "floor from below", "orthographic", "intrinsics", "sky and haze", "skin"]
SENSED += ["convex hulls", "sites and tendons", "flex frame", "arrows", "flat geoms"]


@pytest.mark.parametrize("name", CASES)
def test_colours_are_mujocos(name, mesa):
    case, pictures = CASES[name], []
    for kind in mesa, Renderer:
        with kind(case.model(), HEIGHT, WIDTH, 100) as renderer:
            case.show(renderer)
            pictures.append(renderer.render())
    levels, (mean, share) = abs(pictures[0].astype(int) - pictures[1]), LOOSER.get(name, (0.6, 0.007))
    assert len(np.unique(pictures[0])) > 1
    assert levels.mean() < mean
    assert (levels.max(axis=2) > 8).mean() < share


@pytest.mark.parametrize("name", SENSED)
def test_depth_and_segments_are_mujocos(name, mesa):
    case, depths, segments = CASES[name], [], []
    model = case.model()
    model.vis.quality.offsamples = 0  # Mesa would mix the colours that stand for ids.
    for kind in mesa, Renderer:
        with kind(model, HEIGHT, WIDTH, 100) as renderer:
            case.show(renderer)
            renderer.enable_depth_rendering()
            depths.append(renderer.render())
            renderer.enable_segmentation_rendering()
            segments.append(renderer.render())
    assert (depths[1].dtype, segments[1].dtype) == (depths[0].dtype, segments[0].dtype)
    assert np.isclose(*depths, rtol=1e-3).mean() > 0.997
    assert np.equal(*segments).mean() > 0.997
