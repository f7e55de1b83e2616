"""Environments, exposure and glTF's material extensions in the fast look."""

import numpy as np
import pytest
from contract.props import aimed, assert_levels, levels, on_black, pixels_of, still_life
from shading.test_bsdf import khronos_neutral

import marey
from marey import EnvironmentLight, Material, Mesh, Scene
from marey.scene.panorama import directions_of

SIZE, EYE = (48, 32), np.array([3.0, -2, 1.5])
AROUND = directions_of(64, 128)
RAINBOW = 0.5 + 0.5 * AROUND
"""Red grows along X, green along Y and blue along Z."""
TURN = marey.Quaternion.from_rotvec((0.4, -0.9, 2))


def ball(**material):
    return Mesh(marey.sphere(1, segments=128), Material(**{"color": "white"} | material))


def sights(camera):
    rays = camera.unproject(pixels_of(SIZE), 1.0, SIZE) - camera.unproject(pixels_of(SIZE), 0.5, SIZE)
    return rays / np.linalg.norm(rays, axis=-1, keepdims=True)


@pytest.fixture
def light(render):
    def draw(scene, camera=None, **options):
        options = {"samples": 1, "outputs": ("color", "linear", "normals", "ids")} | options
        return render(scene, camera or aimed(EYE), size=SIZE, **options)

    return draw


@pytest.mark.parametrize(
    "material",
    [
        {},
        {"specular": 0},
        {"metallic": 1, "roughness": 1},
        {"ior": 3},
        {"clearcoat": 1, "sheen": 1},
        {"transmission": 1},
    ],
    ids=str,
)
def test_a_white_ball_vanishes_in_an_even_environment(light, material):
    frame = light(Scene(ball(**material), EnvironmentLight("white", intensity=0.5, backdrop=True)))
    np.testing.assert_allclose(frame.linear, 0.5, atol=0.06 if "transmission" in material else 0.003)


@pytest.mark.parametrize("lens", ["pinhole", "orthographic", "distorted"])
def test_the_backdrop_is_the_panorama_as_the_node_turns_it(light, lens):
    camera = aimed(EYE, fov=1.5)
    if lens != "pinhole":
        pose, matrix = camera.matrix, [[30, 0, 23], [0, 30, 16], [0, 0, 1]]
        camera = (
            marey.Camera.orthographic(2)
            if lens == "orthographic"
            else marey.Camera.from_opencv(matrix, SIZE, distortion=[0.2, 0, 0, 0])
        )
        camera.matrix = pose
    frame = light(Scene(EnvironmentLight(RAINBOW, backdrop=True, rotation=TURN, scale=3), background=None), camera)
    np.testing.assert_allclose(frame.linear, 0.5 + 0.5 * sights(camera) @ TURN.as_matrix(), atol=0.005)
    assert frame.alpha is None


def test_chrome_mirrors_its_surroundings(light):
    frame = light(on_black(ball(metallic=1, roughness=0), EnvironmentLight(RAINBOW, rotation=TURN)))
    normals, rays = frame.normals[frame.ids > 0], sights(aimed(EYE))[frame.ids > 0]
    mirrored = rays - 2 * normals * (rays * normals).sum(axis=-1, keepdims=True)
    np.testing.assert_allclose(frame.linear[frame.ids > 0], 0.5 + 0.5 * mirrored @ TURN.as_matrix(), atol=0.015)


@pytest.mark.parametrize("sky", ["studio", "overcast", "sunset"])
def test_a_matte_ball_shows_the_irradiance(light, sky):
    environment = EnvironmentLight(sky)
    frame = light(on_black(ball(specular=0), environment), shadows=False)
    pixels, normals = environment.source.pixels, frame.normals[frame.ids > 0][::19]
    directions = directions_of(*pixels.shape[:2]).reshape(-1, 3)
    weighted = pixels.reshape(-1, 3) * np.hypot(*directions[:, :2].T)[:, None] * (2 * np.pi / len(directions))
    np.testing.assert_allclose(
        frame.linear[frame.ids > 0][::19], np.maximum(normals @ directions.T, 0) @ weighted, 0.03, 0.015
    )


def test_the_brightest_part_casts_a_shadow_in_which_the_rest_still_shines(light):
    pixels = np.full((64, 128, 3), (0.1, 0.2, 0.3))
    pixels[16, 64] += (1000, 700, 400)
    screen = Mesh(marey.sphere(1), position=3 * AROUND[16, 64])
    ground = Mesh(marey.plane(20), Material(color="white", specular=0))
    scene, camera = on_black(ground, screen, EnvironmentLight(pixels)), aimed((0, -1, 3), fov=0.2)
    sun = np.array([1000, 700, 400]) * np.sin(16.5 * np.pi / 64) * (np.pi / 64) ** 2 * AROUND[16, 64, 2] / np.pi
    np.testing.assert_allclose(light(scene, camera).linear[16, 24], (0.1, 0.2, 0.3), atol=0.01)
    np.testing.assert_allclose(light(scene, camera, shadows=False).linear[16, 24], sun + pixels[0, 0], 0.01)


@pytest.mark.parametrize("samples", [1, 4])
def test_exposure_and_tone_mapping_act_on_light_and_leave_the_background(light, samples):
    scene = Scene(
        ball(color="orange"), marey.DirectionalLight(-EYE, intensity=3), marey.AmbientLight(), background="white"
    )
    plain, toned = light(scene, samples=samples), light(scene, samples=samples, exposure=-1, tone_mapping="neutral")
    inner, outside = plain.normals @ EYE > 3, (slice(None), slice(0, 8))
    assert plain.linear.dtype == np.float32
    assert plain.linear.max() > 3
    np.testing.assert_allclose(toned.linear[inner], plain.linear[inner] / 2, 1e-5)
    assert_levels(plain.rgb[inner], levels(plain.linear[inner]), 1 if samples == 1 else 3)
    assert_levels(toned.rgb[inner], levels(khronos_neutral(toned.linear[inner])), 1 if samples == 1 else 3)
    assert (toned.rgb[outside] == 255).all()
    np.testing.assert_allclose(toned.linear[outside], 1, 1e-3)


def test_an_extension_on_one_mesh_leaves_the_others_as_they_were(render):
    scene, camera = still_life(), aimed(EYE)
    before = render(scene, camera, size=SIZE, shadows=False).rgb
    scene.add(Mesh(marey.box(0.01), Material(clearcoat=1), position=2 * EYE))
    assert_levels(render(scene, camera, size=SIZE, shadows=False).rgb, before)


def test_no_specular_is_lambertian_under_lamps_too(light):
    frame = light(
        on_black(ball(specular=0), marey.DirectionalLight((0, 0, -1), intensity=0.5), marey.AmbientLight()),
        shadows=False,
    )
    np.testing.assert_allclose(
        frame.linear[frame.ids > 0][:, 0], 0.3 + 0.5 * frame.normals[frame.ids > 0][:, 2].clip(0), atol=1e-3
    )


@pytest.mark.parametrize(
    ("factor", "texture", "channels"),
    [
        ("specular", "specular_texture", [3]),
        ("specular_color", "specular_color_texture", [0, 1, 2]),
        ("sheen", "sheen_texture", [0, 1, 2]),
        ("sheen_roughness", "sheen_roughness_texture", [3]),
        ("clearcoat", "clearcoat_texture", [0]),
        ("clearcoat_roughness", "clearcoat_roughness_texture", [1]),
        ("transmission", "transmission_texture", [0]),
    ],
)
def test_an_extension_s_texture_multiplies_its_factor(light, factor, texture, channels):
    texel = np.uint8([[[40, 90, 150, 110]]])
    layers = {
        "color": "grey",
        "specular_color": "white",
        "sheen": "white",
        "specular": 1,
        "ior": 2,
        "sheen_roughness": 1,
    }
    layers |= {"clearcoat": 1, "clearcoat_roughness": 1, "transmission": 1}
    mapped, even, without = (
        light(on_black(ball(**layers | change), marey.DirectionalLight((0, 0, -1))), outputs="linear").linear
        for change in ({texture: texel}, {factor: texel[0, 0, channels].squeeze()[()] / 255}, {})
    )
    np.testing.assert_allclose(mapped, even, 0.01, 1e-4)
    assert abs(mapped - without).max() > 0.005


def test_glass_shows_what_is_behind_keeps_its_highlight_and_is_sensed(light):
    glass = ball(transmission=1, roughness=0.3)
    frame = light(Scene(glass, marey.DirectionalLight((0, 0, -1), intensity=3), background="blue"))
    red, _, blue = frame.linear[20, 24]
    assert blue - red == pytest.approx(0.96**2 * (1 - 0.75 * 0.3), 0.01)
    assert frame.rgb[..., 0].max() == 255
    assert frame.node(frame.ids[16, 24]) is glass


def test_glass_absorbs_over_its_thickness_in_the_world(light):
    def seen(scale):
        slab = Mesh(
            marey.box((4, 4, 1)),
            Material(color="white", transmission=1, roughness=0, specular=0, attenuation_color=(0.7354,) * 3),
            scale=scale,
        )
        return light(Scene(slab, marey.AmbientLight(intensity=0), background="white"), aimed((0, -1, 5))).linear[16, 24]

    np.testing.assert_allclose([seen(1), seen(2)], [[0.5] * 3, [0.25] * 3], 0.01)


def test_the_renderer_s_environment_replaces_the_default_lights_and_follows_edits(backend):
    subject, camera, sky = ball(specular=0), aimed(EYE), EnvironmentLight("white", intensity=0.25)
    renderer = marey.Renderer(SIZE, backend=backend, outputs="linear", environment=sky, floor=False)
    np.testing.assert_allclose(renderer.render(subject, camera).linear[16, 24], 0.25, 1e-4)
    sky.source, renderer.backdrop = "red", True
    np.testing.assert_allclose(
        renderer.render_batch(subject, [camera] * 2).linear, np.full((2, 32, 48, 3), (0.25, 0, 0)), atol=1e-4
    )
    renderer.background = "black"
    assert renderer.render(subject, camera).linear[0, 0].max() == 0
