"""Lights are as bright as they say, and shadows fall where they should."""

import numpy as np
import pytest
from contract.props import (
    SIZE,
    aimed,
    assert_levels,
    levels,
    linear,
    matte,
    on_black,
    pixel_camera,
    pixels_of,
    sheet,
)

import marey

MAP = (120, 120)
X, Y = (pixels_of(MAP).transpose(2, 0, 1) - 59.5) / 30 * [[[1]], [[-1]]]
"""Where each pixel of a view from `above` lies."""
SHEEN = 3.5
"""The levels that a matte surface's faint highlight may add."""


@pytest.fixture
def above(render):
    """The picture of a white matte ground, 4 m across, from straight above."""

    def picture(*nodes, ground=None, **options):
        scene = on_black(marey.Mesh(marey.plane(6), ground or matte()), *nodes)
        return render(scene, marey.Camera.orthographic(4, position=(0, 0, 9)), size=MAP, **options)

    return picture


@pytest.mark.parametrize("intensity", [1, 0.5, 0.1])
def test_a_surface_facing_a_light_shows_its_intensity(above, intensity):
    for light in (
        marey.DirectionalLight((0, 0, -1), intensity=intensity),
        marey.PointLight(position=(0, 0, 1), intensity=intensity),
        marey.SpotLight((0, 0, -1), position=(0, 0, 1), intensity=intensity),
        marey.AmbientLight(intensity=intensity),
    ):
        assert_levels(above(light).rgb[60, 60], levels(intensity), SHEEN if intensity < 1 else 0.5)


def test_light_falls_off_with_the_cosine_and_the_square_of_distance(above):
    assert_levels(above(marey.DirectionalLight((3, 0, -4), intensity=0.5)).rgb, levels(0.4), SHEEN)
    distance = np.sqrt((X - 0.5) ** 2 + Y**2 + 1.5**2)
    falloff = 1.5 / distance**3
    assert_levels(above(marey.PointLight(position=(0.5, 0, 1.5), intensity=1)).rgb[..., 0], levels(falloff), SHEEN)
    ranged = above(marey.PointLight(position=(0.5, 0, 1.5), intensity=1, range=2.2))
    assert_levels(ranged.rgb[..., 0], levels(falloff * (1 - (distance / 2.2) ** 4)), SHEEN)


def test_a_spot_is_full_in_its_inner_cone_and_dark_past_its_outer_one(above):
    spot = above(marey.SpotLight((0, 0, -1), position=(0, 0, 2), intensity=3, inner_angle=0.3, outer_angle=0.6)).rgb
    point, angle = above(marey.PointLight(position=(0, 0, 2), intensity=3)).rgb, np.arctan(np.hypot(X, Y) / 2)
    share = np.clip((np.cos(angle) - np.cos(0.6)) / (np.cos(0.3) - np.cos(0.6)), 0, 1) ** 2
    assert_levels(spot, levels(linear(point) * share[..., None]), 1.5)


@pytest.mark.parametrize("count", [2, 20])
def test_lights_add_up_and_follow_their_parents(above, count):
    arm = marey.Node(rotation=marey.Quaternion.from_axis_angle((1, 0, 0), np.pi / 2), scale=(3, 3, 3))
    for number in range(count):
        arm.add(marey.DirectionalLight((0, -1, 0), color=["red", "lime"][number % 2], intensity=1 / count))
    assert_levels(above(arm).rgb, levels([0.5, 0.5, 0]), SHEEN)


def test_ambient_light_comes_from_the_sky_above_and_the_ground_below(render):
    light = marey.AmbientLight(color="red", ground_color="blue", intensity=0.5)
    scene = on_black(marey.Mesh(marey.box(), matte()), light)
    for view, expected in {"top": (0.5, 0, 0), "bottom": (0, 0, 0.5), "front": (0.25, 0, 0.25)}.items():
        camera = marey.Camera.looking_at(scene, size=SIZE, view=view, orthographic=True)
        assert_levels(render(scene, camera, size=SIZE).rgb[24, 40], levels(expected), SHEEN)


@pytest.mark.parametrize(("metallic", "roughness"), [(0, 0.3), (1, 0.4), (1, 0.8), (0.5, 0.6)])
def test_highlights_follow_the_gltf_model(above, metallic, roughness):
    color, width = np.array([0.9, 0.5, 0.2]), roughness**2
    offset = np.dstack([-X, -Y, np.full_like(X, 2)])
    squared = (offset**2).sum(axis=2, keepdims=True)
    lit = 2 / np.sqrt(squared)
    half = np.sqrt((1 + lit) / 2)
    distribution = width**2 / (half**2 * (width**2 - 1) + 1) ** 2
    visibility = 0.5 / (lit + np.sqrt(lit**2 * (1 - width**2) + width**2))
    head_on = 0.04 * (1 - metallic) + color * metallic
    reflected = color * (1 - metallic) + (head_on + (1 - head_on) * (1 - half) ** 5) * distribution * visibility
    ground = marey.Material(color=levels(color) / 255, metallic=metallic, roughness=roughness)
    frame = above(marey.PointLight(position=(0, 0, 2), intensity=1), ground=ground)
    assert_levels(frame.rgb, levels(reflected * lit / squared), 4)


def test_unlit_and_glowing_surfaces_need_no_light(render):
    plain = sheet((0, 0, 40, 48), color="#3579bd")
    glowing = sheet((40, 0, 80, 48), unlit=False, emissive="#804020", emissive_strength=2)
    frame = render(on_black(plain, glowing, marey.AmbientLight(intensity=0)), pixel_camera(), size=SIZE)
    assert_levels(frame.rgb[20, 20], (0x35, 0x79, 0xBD), 0)
    assert_levels(frame.rgb[20, 60], levels(2 * linear([0x80, 0x40, 0x20])))


def test_every_level_of_an_unlit_colour_comes_out_as_it_went_in(render):
    greys = [sheet((level - 0.5, -1, level + 0.5, 4), color=[level / 255] * 3) for level in range(256)]
    assert_levels(render(on_black(*greys), pixel_camera((256, 3)), size=(256, 3)).rgb[..., 0], np.arange(256), 0)


def shade_of(above, *nodes):
    """The share of its light that each pixel loses to shadows, and the frame."""
    frame, clear = above(*nodes), above(*nodes, shadows=False)
    return 1 - (linear(frame.rgb[..., 0]) + 1e-6) / (linear(clear.rgb[..., 0]) + 1e-6), frame


def roof(**material):
    """A square of side 1, a metre above the ground, around x = -1."""
    return marey.Mesh(marey.plane(1), marey.Material(**material), position=(-1, 0, 1))


@pytest.mark.parametrize(
    ("light", "middle", "half"),
    [
        (lambda: marey.DirectionalLight((3, 1, -2), angle=0), (0.5, 0.5), 0.5),
        (lambda: marey.SpotLight((1, 0, -1), position=(-4, 0, 3), intensity=30), (0.5, 0), 0.75),
    ],
    ids=["directional", "spot"],
)
def test_a_shadow_lies_where_geometry_puts_it(above, light, middle, half):
    shade, _ = shade_of(above, roof(), light())
    outside = np.maximum(abs(X - middle[0]), abs(Y - middle[1])) - half
    assert shade[outside < -0.12].min() > 0.99
    assert abs(shade[outside > 0.12]).max() < 0.02
    assert shade.sum() / 30**2 == pytest.approx(4 * half**2, rel=0.08)


def test_a_light_can_be_told_to_cast_nothing(above):
    assert not shade_of(above, roof(), marey.DirectionalLight((3, 1, -2), shadows=False))[0].any()


@pytest.mark.parametrize("rise", [3, 1, 0.3])
@pytest.mark.parametrize("kind", ["directional", "spot"])
def test_convex_things_do_not_shadow_themselves(render, kind, rise):
    toward = np.array([1, -0.4, rise])
    light = marey.DirectionalLight(-toward)
    if kind == "spot":
        light = marey.SpotLight(-toward, position=4 * toward / np.linalg.norm(toward), intensity=12)
    for shape in (marey.sphere(0.7), marey.box(), marey.plane(2), marey.cylinder()):
        scene = on_black(marey.Mesh(shape, matte()), light, marey.AmbientLight(intensity=0.1))
        frames = [render(scene, aimed((2, -2, 1.5)), size=(160, 120), shadows=shadows) for shadows in (True, False)]
        assert_levels(frames[0].rgb, frames[1].rgb, 6)


@pytest.mark.parametrize("offset", [0, 1e4])
def test_a_shadow_starts_at_the_foot_of_what_casts_it(render, offset):
    wall = marey.Mesh(marey.box((0.1, 2, 1)), position=(-0.05, 0, 0.5))
    scene = on_black(marey.Mesh(marey.plane(6), matte()), wall, marey.DirectionalLight((1, 0, -1)))
    scene.position = (offset, offset, 0)
    frame = render(scene, marey.Camera.orthographic(4, position=(offset, offset, 9)), size=MAP)
    assert frame.rgb[40:80, 60:85].max() < 30
    assert frame.rgb[40:80, 95:].min() > 190


def test_a_caster_outside_the_picture_still_casts(above):
    far_roof = marey.Mesh(marey.plane(1), position=(-30, 0, 30))
    assert shade_of(above, far_roof, marey.DirectionalLight((1, 0, -1), angle=0))[0][55:65, 55:65].min() > 0.99


@pytest.mark.parametrize("place", [(-150, 30, 2.5), (100, 0, 15), (0, -300, 50), (0, 3000, 500), (-3000, 900, 2.5)])
def test_a_distant_caster_does_not_blur_near_shadows(render, place):
    post = marey.Mesh(marey.box((0.1, 0.1, 1)), position=(0, 0, 0.5))
    hut = marey.Mesh(marey.box(5), position=place)
    scene = on_black(marey.Mesh(marey.plane(400), matte()), post, hut, marey.DirectionalLight((0, 1, -1)))
    camera = aimed((3, 0, 1), (0, 0, 0.4))
    x, y = camera.project((0, 0.5, 0), (480, 320)).round().astype(int)
    assert render(scene, camera, size=(480, 320)).rgb[y, x].max() < 60


def test_light_passes_through_cut_outs(above):
    half_gone = marey.Texture(np.array([[(255, 255, 255, 255), (255, 255, 255, 0)]], np.uint8), filter="nearest")
    shade, _ = shade_of(above, roof(texture=half_gone, alpha_mode="mask"), marey.DirectionalLight((3, 0, -2), angle=0))
    assert shade[(abs(X - 0.25) < 0.12) & (abs(Y) < 0.3)].min() > 0.99
    assert abs(shade[X > 0.65]).max() < 0.02


def test_each_light_has_its_own_shadow(above):
    lights = [marey.DirectionalLight((3, y, -2), color=color) for y, color in [(2, "red"), (-2, "lime")]]
    rgb = above(roof(), *lights).rgb
    assert (rgb[30, 75] > 100).tolist() == [False, True, False]
    assert (rgb[90, 75] > 100).tolist() == [True, False, False]


def test_low_hills_cast_shadows_on_their_own_ground(render):
    ridge = np.column_stack([np.linspace(-10, 10, 21), np.zeros(21), np.arange(21) == 9])
    strips = [[(n, n + 1, n + 22), (n, n + 22, n + 21)] for n in range(20)]
    land = marey.Geometry(
        np.vstack([ridge - (0, 9, 0), ridge + np.array([0, 9, 0])]), np.vstack(strips), crease_angle=0
    )
    rock = marey.Mesh(marey.box(0.2), position=(-1, 1, 1))
    scene = on_black(marey.Mesh(land, matte()), rock, marey.DirectionalLight((2, 0, -1), angle=0))
    rgb = render(scene, marey.Camera.orthographic(4, position=(0, 0, 9)), size=MAP).rgb
    assert rgb[60, 65:80].max() < 10
    assert rgb[60, 100:].min() > 150


def test_a_low_flat_caster_above_the_helper_floor_casts(render):
    table = marey.Mesh(marey.box((2, 2, 0.1)), position=(0, 0, 0.7))
    cup = marey.Mesh(marey.box(0.1), position=(0, 0, 0.8))
    scene = marey.Scene(table, cup, marey.Floor(), marey.DirectionalLight((0, 0, -1)), marey.AmbientLight())
    camera = aimed((5, 0, 1.5))
    x, y = camera.project((0.5, 0, 0), SIZE).round().astype(int)
    shaded, clear = (render(scene, camera, size=SIZE, shadows=shadows).rgb[y, x, 0] for shadows in (True, False))
    assert shaded < clear - 40
