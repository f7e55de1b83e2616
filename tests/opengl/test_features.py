"""Each feature, drawn by both back ends."""

import numpy as np
import pytest
from contract.props import aimed, linear, on_black, still_life
from opengl.agreement import assert_backends_agree

import marey

pytest.importorskip("moderngl", reason='moderngl is not installed: pip install "marey[viewer]"')

from marey.backends.opengl import draw_calls

CAMERA = (3.0, -1.5, 1.8)


def blotches(seed, channels=3):
    return np.random.default_rng(seed).integers(40, 256, (4, 4, channels), np.uint8).repeat(4, 0).repeat(4, 1)


def ball(**material):
    return marey.Mesh(marey.sphere(0.8), marey.Material(**material))


@pytest.mark.parametrize("samples", [1, 4, 8])
@pytest.mark.parametrize("subject", [still_life, marey.figure])
def test_samples(subject, samples):
    assert_backends_agree(subject(), samples=samples)


@pytest.mark.parametrize("style", ["flat", "wireframe", "hidden-line", "edges"])
def test_styles(style):
    assert_backends_agree(marey.figure(), style=style)


@pytest.mark.parametrize("background", [None, "navy", ("white", "teal"), blotches(0), blotches(1, 4)])
@pytest.mark.parametrize("samples", [1, 4])
def test_backgrounds(background, samples):
    assert_backends_agree(marey.Scene(ball(), marey.Floor(position=(0, 0, -1))), background=background, samples=samples)


MATERIALS = {
    "polished metal": {"color": "gold", "metallic": 1, "roughness": 0.1},
    "glowing": {"color": "gray", "emissive": "red", "emissive_texture": blotches(1)},
    "unlit": {"texture": blotches(2), "unlit": True, "normal_texture": blotches(3)},
    "all maps": {
        "texture": marey.Texture(blotches(4), wrap=("mirror", "clamp"), transform=[[3, 0.2, 0], [0, 2, -0.5]]),
        "metallic_roughness_texture": marey.Texture(blotches(5), mipmaps=False),
        "normal_texture": blotches(6) | np.uint8([0, 0, 192]),
        "normal_scale": 0.6,
        "emissive": "navy",
        "emissive_texture": marey.Texture(blotches(7), filter="nearest"),
        "occlusion_texture": blotches(8),
    },
    "blended": {"texture": blotches(9, 4), "alpha_mode": "blend", "double_sided": True},
}


@pytest.mark.parametrize("material", MATERIALS.values(), ids=MATERIALS)
def test_materials(material):
    assert_backends_agree(ball(**material), samples=1)


def test_every_kind_of_lamp_with_several_shadows():
    lamps = [
        marey.DirectionalLight((-1, 0.5, -2), intensity=0.3),
        marey.PointLight(position=(1, -1, 1), color="orange", intensity=0.6, range=3),
        marey.SpotLight((1, 1, -3), position=(-1, -1, 3), color="cyan", intensity=4, inner_angle=0.3),
        marey.DirectionalLight((0.3, -1, -1), intensity=0.3, color="pink"),
        marey.AmbientLight(intensity=0.1, ground_color="brown"),
    ]
    scene = marey.Scene(marey.figure(), marey.Floor(), *lamps)
    assert_backends_agree(scene, aimed(CAMERA, (0, 0, 0.5)), colour=1)
    assert_backends_agree(scene, marey.Camera.looking_at(scene, size=(160, 120), orthographic=True), colour=1)


def test_a_hundred_lamps():
    places = np.random.default_rng(0).normal(0, 3, (100, 3))
    assert_backends_agree(marey.Scene(ball(), *(marey.PointLight(position=at, intensity=0.1) for at in places)))


def test_helpers():
    path = np.column_stack([np.cos(np.arange(30) / 5), np.sin(np.arange(30) / 5), np.arange(30) / 20])
    helpers = marey.Grid(), marey.Axes(1.5), marey.Arrow((0, -1.5, 1), (0, -0.6, 0.6)), marey.Trail(path, fade=True)
    assert_backends_agree(marey.Scene(marey.figure(), *helpers, marey.Caption("Step")), aimed(CAMERA), colour=1)


@pytest.mark.parametrize("samples", [1, 4])
@pytest.mark.parametrize(
    ("focal", "lens"),
    [(130, {"distortion": [-0.25, 0.06, 0.002, -0.001]}), (45, {"distortion": [0.01, 0, 0, 0], "fisheye": True})],
    ids=["barrel", "fisheye past the horizon"],
)
def test_lenses(focal, lens, samples):
    camera = marey.Camera.from_opencv([[focal, 0, 80], [0, focal, 60], [0, 0, 1]], (160, 120), **lens)
    camera.matrix = aimed((1.8, -0.8, 0.9)).matrix
    scene = still_life()
    scene.add(marey.Floor(position=(0, 0, -0.6), radius=20))
    assert_backends_agree(scene, camera, samples=samples)


def test_points_are_the_same_size_all_over_a_fisheyes_picture():
    camera = marey.Camera.from_opencv(
        [[70, 0, 120], [0, 70, 120], [0, 0, 1]], (240, 240), distortion=[0] * 4, fisheye=True
    )
    pixels = np.array(
        [(x, y) for x in range(15, 240, 15) for y in range(15, 240, 15) if np.hypot(x - 120, y - 120) < 102]
    )
    dots = marey.Points(camera.unproject(pixels, 1.0), color="white", size=6)
    light = linear(marey.render(on_black(dots), camera, backend="opengl", samples=8).rgb[..., 0])
    np.testing.assert_allclose([light[y - 6 : y + 7, x - 6 : x + 7].sum() for x, y in pixels], 9 * np.pi, rtol=0.1)


@pytest.mark.parametrize("shapes", [3, 300], ids=["instanced", "bundled"])
@pytest.mark.parametrize("style", ["solid", "edges"])
def test_hundreds_of_parts_of_which_some_are_mirrored(shapes, style):
    chance = np.random.default_rng(0)
    kinds = [marey.cylinder(chance.uniform(0.05, 0.1), 0.2, segments=3 + number % 4) for number in range(shapes)]
    parts = [
        marey.Mesh(
            kinds[number % shapes],
            marey.Material(color=chance.random(3)),
            position=chance.uniform(-1, 1, 3),
            scale=chance.choice([-1, 1, 2], 3),
        )
        for number in range(600)
    ]
    assert_backends_agree(marey.Scene(*parts), style=style)


def test_faces_are_numbered_within_each_instance_of_a_large_mesh():
    shape = marey.sphere(0.5, segments=160)
    twins = marey.Scene(marey.Mesh(shape), marey.Mesh(shape, position=(0, 1, 0)))
    assert_backends_agree(twins)
    assert_backends_agree(twins, style="wireframe", outputs=("color", "depth", "ids"))


def test_an_edit_among_many_small_meshes_makes_few_bundles_again(monkeypatch):
    places = np.random.default_rng(0).uniform(-5, 5, (1500, 3))
    meshes = [marey.Mesh(marey.box(0.5), position=place) for place in places]
    scene, renderer = marey.Scene(*meshes), marey.Renderer((48, 48), backend="opengl", samples=1, shadows=False)
    camera, made, bundle = marey.Camera.looking_at(scene, size=renderer.size), [], draw_calls.Bundle
    renderer.render(scene, camera)
    monkeypatch.setattr(draw_calls, "Bundle", lambda gl, members: made.extend(members) or bundle(gl, members))
    meshes[3].visible = False
    edited = renderer.render(scene, camera)
    assert 0 < len(made) < 500
    fresh = marey.render(scene, camera, size=renderer.size, backend="opengl", samples=1, shadows=False)
    np.testing.assert_array_equal(edited.ids, fresh.ids)
    np.testing.assert_array_equal(edited.rgb, fresh.rgb)
