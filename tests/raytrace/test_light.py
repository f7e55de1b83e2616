"""Photos of scenes whose light can be calculated."""

import numpy as np
import pytest

import marey
from marey import Camera, DirectionalLight, EnvironmentLight, Material, Mesh, Scene

MATTE = {"color": "white", "roughness": 1, "specular": 0}


def from_above(height=2.0, z=5.0):
    return Camera.orthographic(height, position=(0, 0, z))


def light_of(scene, camera, size=(16, 16), paths=64, **options):
    return marey.render(scene, camera, size=size, quality="photo", paths=paths, outputs="linear", **options).linear


def ground(**material):
    return Mesh(marey.plane(200), Material(**MATTE | material))


@pytest.mark.parametrize(
    "finish",
    [
        MATTE,
        {"roughness": 0},
        {"roughness": 0.5},
        {"metallic": 1, "roughness": 0},
        {"metallic": 1, "roughness": 1},
        {"metallic": 0.5, "roughness": 0.4},
        {"transmission": 1, "roughness": 0},
        {"transmission": 1, "roughness": 0.6, "ior": 1.8},
        {"transmission": 0.7, "roughness": 0.3, "thickness": 0},
        {"clearcoat": 1, "roughness": 0.6},
        {"sheen": 1, "roughness": 0.6},
        {"opacity": 0.4},
        {"unlit": True},
    ],
    ids=str,
)
def test_a_white_thing_vanishes_in_a_white_furnace(finish):
    scene = Scene(Mesh(marey.torus(0.6, 0.35), Material(**{"color": "white"} | finish)), EnvironmentLight("white"))
    light = light_of(scene, from_above(), paths=256, background="white")
    assert light[2:-2, 2:-2].mean() == pytest.approx(1, abs=0.015)
    assert light.std() < 0.025


@pytest.mark.parametrize(("roughness", "front", "behind"), [(0.6, 0.264, 0.736), (1, 0.335, 0.665)])
def test_a_ball_of_rough_glass_scatters_as_a_random_walk_among_its_facets_does(roughness, front, behind):
    """The shares of the light from each half of the sky are from 2,000,000 walks (Heitz et al. 2016) through a ball."""
    glass = Material(color="white", transmission=1, roughness=roughness)
    (y, x), sky = (np.mgrid[:16, :16] - 7.5) / 8, np.zeros((64, 128, 3), np.float32)
    sky[:32] = 1
    for half, expected in (sky, front), (sky[::-1], behind):
        scene = Scene(Mesh(marey.sphere(1, segments=64), glass), EnvironmentLight(half))
        assert light_of(scene, from_above(), paths=256)[np.hypot(x, y) < 0.9].mean() == pytest.approx(expected, 0.03)


@pytest.mark.parametrize("angle", [0, 0.5])
def test_a_sun_of_any_size_lights_by_the_cosine(angle):
    scene = Scene(ground(), DirectionalLight((0, 0.6, -0.8), intensity=0.5, angle=angle))
    np.testing.assert_allclose(light_of(scene, from_above()), 0.4, rtol=0.01)


def test_a_penumbra_is_the_hidden_share_of_the_suns_disc():
    roof = Mesh(marey.plane(20), Material(color="black", specular=0), position=(10, 0, 4))
    light = light_of(Scene(ground(), roof, DirectionalLight(intensity=1, angle=0.3)), from_above(z=1), (32, 32), 256)
    x = np.clip((np.arange(32) - 15.5) / 16 / (4 * np.tan(0.15)), -1, 1)
    np.testing.assert_allclose(light.mean(axis=(0, 2)), (np.arccos(x) - x * np.sqrt(1 - x * x)) / np.pi, atol=0.02)


@pytest.mark.parametrize("finish", [MATTE, {"metallic": 1, "roughness": 0.4, "specular": 1}], ids=["matte", "metal"])
def test_a_glowing_ball_and_a_bulb_of_its_size_give_the_same_light(finish):
    radius, place, camera = 0.3, (0.3, 0, 1.5), from_above(z=1)
    ball = Mesh(marey.sphere(radius), Material(color="black", specular=0, emissive="white"), position=place)
    bulb = marey.PointLight(intensity=radius**2, radius=radius, position=place)
    by_ball, by_bulb = (
        light_of(Scene(ground(**finish), lamp, EnvironmentLight("black")), camera, paths=256) for lamp in (ball, bulb)
    )
    assert by_ball.mean() == pytest.approx(by_bulb.mean(), rel=0.02)
    if finish is MATTE:
        x, y = np.meshgrid(*[(np.arange(16) - 7.5) / 8] * 2)
        expected = radius**2 * 1.5 / ((x - 0.3) ** 2 + y * y + 1.5**2) ** 1.5
        np.testing.assert_allclose(by_bulb[..., 0], expected, rtol=0.03)


def test_light_in_a_closed_glowing_room_is_the_sum_of_all_bounces():
    grey = 1.055 * 0.6 ** (1 / 2.4) - 0.055
    walls = Material(**MATTE | {"color": (grey,) * 3}, emissive="white", double_sided=True)
    light = light_of(Scene(Mesh(marey.box(2), walls)), Camera.perspective(1.5))
    assert light.mean() == pytest.approx(1 / (1 - 0.6), rel=0.02)


def test_a_small_bright_patch_of_sky_is_found_and_counted_once():
    sky = np.full((32, 64, 3), 0.2, np.float32)
    sky[6:8, 10:12] = 200
    edges = np.sin(np.linspace(0, np.pi / 2, 17)) ** 2
    expected = np.diff(edges) @ sky[:16, :, 0].mean(axis=1)
    assert light_of(Scene(ground(), EnvironmentLight(sky)), from_above()).mean() == pytest.approx(expected, rel=0.03)


def test_a_pane_of_glass_reflects_what_fresnel_says():
    pane = Mesh(marey.box((9, 9, 0.1)), Material(color="white", transmission=1, roughness=0))
    lamp = Mesh(marey.plane(9), Material(color="white", unlit=True), position=(0, 0, -1))
    light = light_of(Scene(pane, lamp, EnvironmentLight("black")), from_above())
    assert light.mean() == pytest.approx(0.96 / 1.04, abs=0.005)


def test_a_bright_lamp_is_not_dimmed_behind_glass():
    sky = np.zeros((64, 128, 3), np.float32)
    sky[-3:] = 100
    pane = Mesh(marey.box((9, 9, 0.1)), Material(color="white", transmission=1, roughness=0))
    assert light_of(Scene(pane, EnvironmentLight(sky)), from_above()).mean() == pytest.approx(96 / 1.04, rel=0.02)


def test_see_through_layers_and_their_shadows_have_no_noise():
    veil = Material(color="black", specular=0, opacity=0.25)
    veils = [Mesh(marey.plane(9), veil, position=(0, 0, z)) for z in (1, 2)]
    light = light_of(Scene(ground(), *veils, DirectionalLight(intensity=1, angle=0)), from_above(), paths=1)
    np.testing.assert_allclose(light, 0.75**4, rtol=1e-3)


def test_a_decal_lies_on_its_wall_and_its_holes_show_the_wall():
    texture = marey.Texture(np.array([[[255, 0, 0, 0], [255, 0, 0, 128]]], np.uint8), filter="nearest")
    decal = Mesh(marey.plane(2), Material(color="white", texture=texture, alpha_mode="blend", unlit=True))
    wall = Mesh(marey.plane(2), Material(color="blue", unlit=True))
    for parts in (decal, wall), (wall, decal):
        light = light_of(Scene(*(part.copy() for part in parts)), from_above(), paths=4)
        np.testing.assert_allclose(light[8, [3, 12]], [(0, 0, 1), (0.5, 0, 0.5)], atol=0.01)


def test_the_error_falls_as_paths_are_added():
    balls = [
        Mesh(marey.sphere(0.4), Material(color="orange", roughness=0.4), position=(x, 0, 0.4)) for x in (-0.4, 0.4)
    ]
    scene = Scene(ground(), *balls, EnvironmentLight("studio"))
    truth = light_of(scene, from_above(), (16, 16), 2048, seed=1).clip(0, 1)
    errors = [np.std(light_of(scene, from_above(), (16, 16), paths).clip(0, 1) - truth) for paths in (4, 32, 512)]
    assert errors[1] < errors[0] / 1.7 and errors[2] < errors[1] / 1.7


def test_light_is_the_same_far_from_the_origin_and_at_any_scale():
    def light_at(place, scale):
        parts = Mesh(marey.plane(4), Material(**MATTE)), Mesh(marey.sphere(0.4), position=(0, 0, 0.4))
        stage = marey.Node(position=place, scale=scale)
        stage.add(*parts)
        camera = Camera.orthographic(2 * scale, position=np.add(place, (0, 0, 3 * scale)))
        return light_of(Scene(stage, DirectionalLight((1, 0, -1)), marey.AmbientLight()), camera)

    for place, scale in ((5e6, -3e6, 1e4), 1), ((0, 0, 0), 1e-4), ((0, 0, 0), 1e4):
        np.testing.assert_allclose(light_at(place, scale), light_at((0, 0, 0), 1), atol=0.02)


@pytest.mark.parametrize("kind", [EnvironmentLight, marey.PointLight])
def test_light_that_is_far_past_white_bounces_in_full(kind):
    def light_at(intensity):
        lamp = (
            kind("white", intensity=intensity)
            if kind is EnvironmentLight
            else kind(intensity=intensity, position=(0, 0, 2))
        )
        parts = Mesh(marey.plane(3), Material(**MATTE)), Mesh(marey.torus(), Material(**MATTE), position=(0, 0, 0.2))
        return light_of(Scene(*parts, lamp), from_above()).mean() / intensity

    assert light_at(1e4) == pytest.approx(light_at(1), rel=0.01)
