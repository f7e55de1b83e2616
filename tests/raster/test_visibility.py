"""Probes, and shares copied between a pixel's fragments, give the picture that looking up every fragment gives."""

import math

import numpy as np
import pytest

import marey
from marey.backends.raster.layout import Tile
from marey.backends.raster.pbr import model
from marey.backends.raster.pbr.shade import lights_at
from marey.jit.lanes import WIDTH
from marey.jit.memory import store
from marey.jit.stages import Stage, call


@Stage
def look_up_everything(tile: Tile):
    lights = lights_at(tile.view_.lighting)
    for at in range(tile.fragment_count * lights.shares):
        store(tile.visibility, at * WIDTH, math.nan)
    for fragment in range(tile.fragment_count):
        call(lights.look_up, tile, fragment, 0)


def clutter(seed):
    """Balls, slabs and thin poles on a floor, under a soft sun, a sharp one and a lamp."""
    rng = np.random.default_rng(seed)
    shapes = [marey.sphere(0.3), marey.box((0.5, 0.4, 0.1)), marey.box((0.015, 0.015, 1.5))]
    things = [marey.Mesh(shapes[n % 3], position=rng.uniform((-2, -2, 0), (2, 2, 0.6))) for n in range(12)]
    lights = (
        marey.AmbientLight(intensity=0.3),
        marey.DirectionalLight(direction=(*rng.uniform(-1, 1, 2), -1), intensity=0.3),
        marey.DirectionalLight(direction=(*rng.uniform(-1, 1, 2), -1), intensity=0.2, angle=0, shadows=True),
        marey.PointLight(position=(0, 0, 2.5), intensity=1, radius=0.05, shadows=True),
    )
    return marey.Scene(marey.Mesh(marey.plane((30, 30))), *things, *lights)


@pytest.mark.parametrize("size", [(128, 96), (640, 400)])
@pytest.mark.parametrize(("seed", "elevation", "samples"), [(0, 12, 4), (1, 35, 4), (2, 80, 1), (3, 25, 8)])
def test_shortcuts_leave_the_picture_as_it_was(monkeypatch, seed, elevation, samples, size):
    scene, camera, rise = clutter(seed), marey.Camera.perspective(0.8), math.radians(elevation)
    camera.position = 1, -6 * math.cos(rise), 6 * math.sin(rise)
    camera.look_at((0, 0, 0))
    quick = marey.render(scene, camera, size=size, samples=samples).rgb.astype(int)
    monkeypatch.setattr(model, "find_visibility", look_up_everything)
    errors = abs(marey.render(scene, camera, size=size, samples=samples).rgb - quick).max(axis=2)
    assert errors.any() or size[0] < 200
    assert errors.max() <= 5
    assert (errors > 1).mean() < 0.001
