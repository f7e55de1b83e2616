"""Penumbrae, shadows of see-through things and of bulbs, and darkening where things touch."""

import math

import numpy as np
import pytest
from contract.props import aimed, linear, matte, on_black

import marey

SIZE = (240, 120)
ABOVE = marey.Camera.orthographic(2, position=(0, 0, 0.2))
"""It looks down from under all roofs, at 60 pixels a metre."""
X = (np.arange(240) - 119.5) / 60
GROUNDS = {
    "mesh": lambda: marey.Mesh(marey.plane(40), matte()),
    "helper": lambda: marey.Floor(1, 1e3, "white", style="plain"),
}


def kept(render, scene, camera=ABOVE, **options):
    """The share of each pixel's light that shadows leave."""
    on, off = (render(scene, camera, size=SIZE, samples=1, shadows=on, **options).rgb[..., 1] for on in (True, False))
    return linear(on) / linear(np.maximum(off, 1))


def roof(height, edge=0, **material):
    return marey.Mesh(marey.plane(4), matte(**material), position=(edge - 2, 0, height))


def assert_penumbra(row, radius):
    """A disc of light leaves a half plane's shadow an edge whose slope has half the disc's radius for its deviation."""
    slope, middles = np.diff(row), (X[1:] + X[:-1]) / 2
    assert row[60] < 0.01 and row[180] > 0.99 and slope.min() > -0.015
    assert abs(slope @ middles) < 0.015
    assert math.sqrt(slope @ middles**2) == pytest.approx(radius / 2, rel=0.2, abs=0.008)


@pytest.mark.parametrize("ground", GROUNDS)
@pytest.mark.parametrize(("height", "angle"), [(0.3, 0.1), (1, 0.1), (2.5, 0.1), (2, 0), (0.7, 0.4), (1.5, 0.4)])
def test_a_penumbra_is_as_wide_as_the_sun_and_the_distance_make_it(render, ground, height, angle):
    scene = on_black(GROUNDS[ground](), roof(height), marey.DirectionalLight((0, 0, -1), angle=angle))
    assert_penumbra(kept(render, scene)[50:70].mean(axis=0), height * math.tan(angle / 2))


@pytest.mark.parametrize("height", [1, 3])
@pytest.mark.parametrize("kind", [marey.SpotLight, marey.PointLight])
def test_and_as_a_lamps_radius_makes_it(render, kind, height):
    lamp = kind(position=(0, 0, 6), radius=0.2, intensity=30, shadows=True)
    scene = on_black(GROUNDS["mesh"](), roof(height), lamp)
    assert_penumbra(kept(render, scene)[50:70].mean(axis=0), 0.2 * height / (6 - height))


def test_no_light_leaks_where_a_high_caster_overlaps_a_low_one(render):
    scene = on_black(GROUNDS["mesh"](), roof(2.5), roof(0.3, edge=1.5), marey.DirectionalLight((0, 0, -1), angle=0.2))
    assert kept(render, scene)[:, 20:190].max() < 0.01


def test_a_moving_casters_shadow_does_not_flicker(render):
    ball = marey.Mesh(marey.sphere(0.15), matte())
    scene, pictures = on_black(GROUNDS["mesh"](), ball, marey.DirectionalLight((0, 0, -1), angle=0.15)), []
    for step in range(6):
        ball.position = step / 60, 0, 1.5
        pictures.append(np.roll(kept(render, scene), -step, axis=1))
    assert np.min(pictures) < 0.1
    assert np.ptp(pictures, axis=0).max() < 0.1


@pytest.mark.parametrize("opacities", [[0.1], [0.4], [0.8], [0.5, 0.3]], ids=str)
def test_see_through_surfaces_dim_a_light_by_their_opacity(render, opacities):
    panes = [roof(1 + number / 2, opacity=opacity) for number, opacity in enumerate(opacities)]
    shares = kept(render, on_black(GROUNDS["mesh"](), *panes, roof(2, edge=-1), marey.DirectionalLight((0, 0, -1))))
    assert shares[:, 75:105] == pytest.approx(np.prod(np.subtract(1, opacities)), abs=0.015)
    assert shares[:, :45].max() < 0.01 and shares[:, 135:].min() > 0.99


def test_a_textures_alpha_counts_and_clear_glass_casts_little(render):
    texture = np.full((2, 2, 4), (255, 255, 255, 51), np.uint8)
    for pane, share in (roof(1, texture=texture, alpha_mode="blend"), 0.8), (roof(1, transmission=1), 0.9):
        scene = on_black(GROUNDS["helper"](), pane, marey.DirectionalLight((0, 0, -1)))
        assert kept(render, scene)[:, :100] == pytest.approx(share, abs=0.015)


@pytest.mark.parametrize("way", [(1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1), (1, 0.4, 1)])
def test_a_bulb_casts_every_way_if_asked(render, way):
    way = np.divide(way, np.linalg.norm(way))
    facing = marey.Quaternion.between((0, 0, 1), -way)
    wall, card = (
        marey.Mesh(marey.plane(side), matte(), position=way * far, rotation=facing) for side, far in [(9, 3), (0.4, 1)]
    )
    camera = marey.Camera.orthographic(2, position=way * 2, rotation=facing)
    bulb = marey.PointLight()
    assert kept(render, on_black(wall, card, bulb), camera).min() == 1
    bulb.shadows = True
    shares = kept(render, bulb.parent, camera)
    assert shares[28:92, 88:152].max() < 0.01
    assert (1 - shares).sum() == pytest.approx(72**2, rel=0.02)


@pytest.mark.parametrize("ground", GROUNDS)
@pytest.mark.parametrize("scale", [0.01, 1, 100])
def test_the_ground_darkens_toward_what_stands_on_it_and_not_behind_what_floats(render, ground, scale):
    box = marey.Mesh(marey.box((1, 1, 1)), matte(), position=(0, 0, 0.5))
    floating = marey.Mesh(marey.sphere(0.15), matte(), position=(1, -2.5, 2.2))
    scene = on_black(GROUNDS[ground](), box, floating, marey.AmbientLight(intensity=0.8))
    scene.scale = scale
    camera = aimed(np.multiply((0, -5, 4), scale), (0, 0, 0), fov=0.6)
    shares = kept(render, scene, camera)
    x, y = camera.project(np.multiply([(0, -0.52, 0), (0, -0.7, 0), (0, -1.5, 0)], scale), SIZE).round().astype(int).T
    at_foot, near, far = shares[y, x]
    assert 0.35 < at_foot < 0.75 and at_foot < near < 0.97 and far > 0.99
    ground_seen = render(scene, camera, size=SIZE).ids != floating.id
    assert not ground_seen[:, 160:].all()
    assert shares[:, 160:][ground_seen[:, 160:]].min() > 0.98


def test_pixels_depend_on_neither_threads_nor_stacking():
    robot = marey.figure()
    robot.add(marey.Mesh(marey.sphere(0.2), matte(opacity=0.5), position=(0.5, 0, 1)))
    cameras = [aimed((3, y, 1.5), (0, 0, 0.6), fov=0.7) for y in (-1, 2, 0)]
    alone = [marey.render(robot, camera, size=(400, 300), threads=1).rgb for camera in cameras]
    assert (marey.render(robot, cameras[0], size=(400, 300), threads=3).rgb == alone[0]).all()
    assert (marey.Renderer((400, 300), threads=2).render_batch(robot, cameras).rgb == alone).all()
