"""The BRDF and the lights, against their sources' formulas in float64."""

import numpy as np
import pytest
from contract.props import aimed, assert_levels, levels, linear, on_black, pixels_of

import marey
from marey.jit.compiler import kernel
from marey.jit.lanes import WIDTH
from marey.jit.memory import load, load_many, store
from marey.shading import brdf, srgb
from marey.shading.surface import Surface


def ggx(n_dot_h, alpha):
    """Walter et al. 2007, equation 33."""
    tan2 = 1 / n_dot_h**2 - 1
    return alpha**2 / (np.pi * n_dot_h**4 * (alpha**2 + tan2) ** 2)


def smith(n_dot_l, n_dot_v, alpha):
    """Heitz 2014, equations 72 and 99, over 4 n.l n.v."""
    shadowed, masked = ((np.sqrt(1 + alpha**2 * (1 / cosine**2 - 1)) - 1) / 2 for cosine in (n_dot_l, n_dot_v))
    return 1 / (1 + shadowed + masked) / (4 * n_dot_l * n_dot_v)


def hammon(n_dot_l, n_dot_v, alpha):
    smooth, rough = 2 * n_dot_l * n_dot_v, n_dot_l + n_dot_v
    return 0.5 / (smooth + alpha * (rough - smooth))


def schlick(f0, cosine):
    return f0 + (1 - f0) * (1 - cosine) ** 5


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def whole_brdf(to_light, to_eye, color, metallic, roughness):
    """Of a surface that faces +Z."""
    half, alpha = unit(to_light + to_eye), roughness**2
    fresnel = schlick(0.04 + (color - 0.04) * metallic, (half * to_eye).sum(axis=-1, keepdims=True))
    specular = ggx(half[..., 2:], alpha) * hammon(to_light[..., 2:], to_eye[..., 2:], alpha) * fresnel
    return color * (1 - metallic) / np.pi + specular


def run(function, outputs, *columns):
    """Call a kernel on columns of numbers, 16 rows at a time."""
    inputs = np.array(np.broadcast_arrays(*columns), np.float32).reshape(len(columns), -1, WIDTH).swapaxes(0, 1).copy()
    results = np.empty((len(inputs), outputs, WIDTH), np.float32)
    for given, result in zip(inputs, results, strict=True):
        function(given, result)
    return results.swapaxes(0, 1).reshape(outputs, -1)


@kernel
def terms(given, result):
    a, b, alpha = load_many(given, 0, 3)
    store(result, 0, (brdf.d_ggx(a, alpha), brdf.v_smith_ggx(a, b, alpha), brdf.f_schlick((b, b, b), a)[0]))


@kernel
def both_lobes(given, result):
    x = load_many(given, 0, 11)
    zero = 0 * x[0]
    surface = Surface((zero, zero, zero), (zero, zero, zero + 1), x[6:9], x[9], x[10], zero + 1, (zero, zero, zero))
    store(result, 0, brdf.diffuse_brdf(surface) + brdf.specular_brdf(surface, x[3:6], x[0:3]))


def test_each_term_is_its_papers():
    a, b, alpha = np.random.default_rng(0).uniform(0.05, 1, (3, 1024))
    d, v, f = run(terms, 3, a, b, alpha)
    np.testing.assert_allclose(d, ggx(a, alpha), 1e-3)
    np.testing.assert_allclose(v, hammon(a, b, alpha), 1e-3)
    np.testing.assert_allclose(f, schlick(b, a), 1e-5)
    share = v / smith(a, b, alpha)  # Hammon puts a sum for each root of a sum of squares.
    assert 0.5**0.5 < share.min() < share.max() < 1.001


@pytest.mark.parametrize("alpha", [0.1, 0.4, 1])
def test_the_microfacets_project_to_a_unit_of_area(alpha):
    cosines = (np.arange(8192) + 0.5) / 8192
    assert 2 * np.pi * np.mean(run(terms, 3, cosines, 1, alpha)[0] * cosines) == pytest.approx(1, 1e-3)


def test_the_lobes_add_up_to_the_whole_and_are_reciprocal():
    chance = np.random.default_rng(1)
    to_light, to_eye = unit(chance.uniform((-1, -1, 0.05), 1, (2, 1024, 3)))
    color, (metallic, roughness) = chance.random((1024, 3)), chance.uniform(0.2, 1, (2, 1024))
    expected = whole_brdf(to_light, to_eye, color, metallic[:, None], roughness[:, None])
    for a, b in (to_light, to_eye), (to_eye, to_light):
        lobes = run(both_lobes, 6, *a.T, *b.T, *color.T, metallic, roughness)
        np.testing.assert_allclose((lobes[:3] + lobes[3:]).T, expected, 2e-3)


@pytest.mark.parametrize(("metallic", "roughness"), [(0, 0.3), (1, 0.5), (0.5, 1)])
def test_a_picture_is_the_brdf_times_the_irradiance(backend, metallic, roughness):
    size, eye, lamp, color = (96, 64), np.array([-2, 0.3, 1]), np.array([1, 0, 0.8]), np.array([200, 150, 90])
    paint = marey.Material(color=color / 255, metallic=metallic, roughness=roughness)
    spot = marey.SpotLight((0, 0, -1), position=lamp, intensity=0.3, range=2.5, inner_angle=0.6, outer_angle=1.3)
    camera = aimed(eye)
    scene = on_black(marey.Mesh(marey.plane(99), paint), spot)
    rgb = marey.render(scene, camera, size=size, samples=1, shadows=False, backend=backend).rgb

    rays = camera.unproject(pixels_of(size), 1.0, size) - eye
    offsets = lamp - (eye - rays * eye[2] / rays[..., 2:])
    distance, to_light = np.linalg.norm(offsets, axis=-1, keepdims=True), unit(offsets)
    cone = np.clip((to_light[..., 2:] - np.cos(1.3)) / (np.cos(0.6) - np.cos(1.3)), 0, 1) ** 2
    irradiance = np.pi * 0.3 * cone * np.clip(1 - (distance / 2.5) ** 4, 0, 1) / distance**2 * to_light[..., 2:]
    assert_levels(rgb, levels(whole_brdf(to_light, unit(-rays), linear(color), metallic, roughness) * irradiance))


@kernel
def transfer(given, result):
    store(result, 0, (srgb.encode(load(given, 0)), srgb.decode(load(given, 0))))


def test_the_srgb_polynomials_are_within_their_stated_errors():
    light = np.linspace(0, 1, 4096) ** 2
    encoded = run(transfer, 2, light)[0]
    assert_levels(encoded, levels(light), 0.2)
    steepest = srgb.STEEPEST / np.sqrt(np.maximum(light[:-1], srgb.KNEE))
    assert np.maximum(abs(np.diff(encoded)) - steepest * np.diff(light), 0).sum() < 0.2
    assert_levels(levels(run(transfer, 2, np.arange(256) / 255)[1]), np.arange(256), 0.1)


@pytest.mark.parametrize("roughness", [0.1, 0.2])
def test_normals_are_stored_finely_enough_for_a_narrow_highlight(backend, roughness):
    size, chance = (64, 64), np.random.default_rng(0)
    paint = marey.Material(color="white", metallic=1, roughness=roughness)
    for turn in marey.Quaternion.from_rotvec(chance.normal(size=(6, 3))).as_matrix():
        flat, eye, to_light = marey.plane(9), np.array([-0.6, 0, 0.8]), np.array([0.6, 0, 0.8])
        mirror = marey.Mesh(marey.Geometry(flat.positions @ turn.T, flat.faces, normals=flat.normals @ turn.T), paint)
        sun = marey.DirectionalLight(-turn @ to_light, intensity=8 * roughness**4)
        camera = aimed(turn @ eye, fov=10 * roughness**2)
        rgb = marey.render(on_black(mirror, sun), camera, size=size, samples=1, shadows=False, backend=backend).rgb
        to_eye = unit(eye - camera.unproject(pixels_of(size), 1.0, size) @ turn)
        assert_levels(rgb, levels(whole_brdf(to_light, to_eye, 1, 1, roughness) * np.pi * sun.intensity * 0.8), 1.5)
