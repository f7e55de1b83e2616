"""Whole materials and environments, by quadrature over the sphere."""

import numpy as np
import pytest
from shading.test_brdf import run, unit

import marey
from marey.drawlist import octahedral
from marey.drawlist.draws import NO_EXTENSIONS, pack_extensions
from marey.drawlist.lighting import Environment
from marey.jit.compiler import inline, kernel
from marey.jit.exponentials import exp, log
from marey.jit.lanes import WIDTH, absolute, any_lane, to_float
from marey.jit.memory import load, load_many, repeat_row, store
from marey.jit.stages import Stage
from marey.jit.structs import Struct, array, struct
from marey.jit.vectors import dot, plus, plus_scaled
from marey.scene.panorama import directions_of
from marey.shading import brdf
from marey.shading.albedo import albedo_tables
from marey.shading.bsdf import bsdf_of, evaluate_layers, evaluate_opaque, extensions_of, glass_lobe
from marey.shading.environment import (
    EnvironmentMap,
    environment_map,
    environment_pdf,
    radiance_from,
    sample_environment,
)
from marey.shading.surface import Surface
from marey.shading.tone_mapping import tone_mapped


def in_lanes(rows):
    return np.ascontiguousarray(rows.reshape(-1, WIDTH, rows.shape[-1]).swapaxes(1, 2), np.float32)


DIRECTIONS, SOLID_ANGLES = octahedral.directions(512).reshape(-1, 3), octahedral.solid_angles(512).ravel()
LANES = in_lanes(DIRECTIONS)


@inline
def evaluate(bsdf, to_eye, to_light):
    """All the lobes, times the cosine. The light may be on either side."""
    value = plus(evaluate_opaque(bsdf, to_eye, to_light), evaluate_layers(bsdf, to_eye, to_light))
    if any_lane(bsdf.glass > 0):
        value = plus_scaled(value, glass_lobe(bsdf, to_eye, to_light), absolute(dot(bsdf.normal, to_light)))
    return value


@kernel
def scattered(tables, given, directions, results):
    x, zero = repeat_row(given, 0, 25), to_float(0)
    up = zero, zero, zero + 1
    surface = Surface(up, up, x[0:3], x[3], x[4], zero, up)
    bsdf = bsdf_of(tables, surface, extensions_of(x[9:25]), up, x[5:8], x[8] > 0)
    for at in range(0, directions.size, 3 * WIDTH):
        store(results, at, evaluate(bsdf, x[5:8], load_many(directions, at, 3)))


def lobes(cosine, inside=False, **settings):
    """The share of even light that comes to the eye from each of `DIRECTIONS`."""
    material, results = marey.Material(**{"color": "white", "thickness": 1} | settings).frozen, np.empty_like(LANES)
    row = np.frombuffer(pack_extensions(material.extensions) if material.extensions else NO_EXTENSIONS, np.float32)
    given = [*material.color, material.metallic, material.roughness, (1 - cosine**2) ** 0.5, 0, cosine, inside, *row]
    scattered(albedo_tables(True), np.float32(given), LANES, results)
    return results.swapaxes(1, 2).reshape(-1, 3) * SOLID_ANGLES[:, None]


@pytest.mark.parametrize("seed", range(40))
def test_a_white_material_of_any_kind_vanishes_in_even_light(seed):
    chance = np.random.default_rng(seed)
    shares = {
        name: chance.choice([0, 1, chance.random()])
        for name in ("metallic", "sheen", "clearcoat", "transmission", "specular")
    }
    rough = {name: chance.uniform(0.3, 1) for name in ("roughness", "sheen_roughness", "clearcoat_roughness")}
    glass = {"ior": chance.uniform(1.3, 2.5), "thickness": chance.choice([0, 1]), "inside": chance.random() < 0.4}
    np.testing.assert_allclose(
        lobes(chance.uniform(0.15, 1), **shares, **rough, **glass).sum(axis=0, dtype=float), 1, 0.015
    )


def test_no_specular_is_lambertian():
    expected = np.maximum(DIRECTIONS[:, 2], 0) / np.pi * SOLID_ANGLES
    np.testing.assert_allclose(lobes(0.3, specular=0, color="red"), np.outer(expected, (1, 0, 0)), 1e-5)


@pytest.mark.parametrize(("thickness", "sine"), [(1, 0.8 / 1.5), (0, 0.8)])
def test_solid_glass_follows_snell_and_fresnel_and_a_thin_wall_bends_nothing(thickness, sine):
    shares, below = lobes(0.6, transmission=1, roughness=0.2, thickness=thickness)[:, 0], DIRECTIONS[:, 2] < 0
    peak = DIRECTIONS[(shares / SOLID_ANGLES * below).argmax()]
    np.testing.assert_allclose(peak, (-sine, 0, -((1 - sine**2) ** 0.5)), atol=0.01)
    i, t = np.arcsin([0.8, 0.8 / 1.5])
    fresnel = ((np.sin(i - t) / np.sin(i + t)) ** 2 + (np.tan(i - t) / np.tan(i + t)) ** 2) / 2
    assert shares[~below].sum() == pytest.approx(fresnel, 0.03)


@kernel
def functions(given, result):
    x = load(given, 0)
    store(result, 0, (exp(20 * x - 10), log(x * x), brdf.d_charlie(x, to_float(0.3))))


def test_exponentials_and_the_fibres_of_a_sheen():
    x = (np.arange(4096) + 0.5) / 4096
    exponential, logarithm, d = run(functions, 3, x)
    np.testing.assert_allclose(exponential, np.exp(20 * x - 10), 3e-6)
    np.testing.assert_allclose(logarithm, np.log(x * x), atol=3e-6)
    assert 2 * np.pi * np.mean(d * x) == pytest.approx(1, 1e-3)


def khronos_neutral(color):
    """The equations of the specification, for rows of red, green and blue."""
    x = color.min(axis=-1, keepdims=True)
    f = np.where(x <= 0.08, x - x**2 / 0.16, 0.04)
    p = (color - f).max(axis=-1, keepdims=True)
    p_n = 1 - 0.24**2 / (p + 1 - 2 * 0.76)
    g = 1 / (0.15 * (p - p_n) + 1)
    return np.where(p <= 0.76, color - f, (color - f) * p_n / p * g + p_n * (1 - g))


@kernel
def neutral(given, result):
    store(result, 0, tone_mapped(load_many(given, 0, 3), 1))


def test_the_neutral_curve_is_that_of_khronos():
    colors = np.exp(np.random.default_rng(0).normal(-1, 2, (1024, 3)))
    np.testing.assert_allclose(run(neutral, 3, *colors.T).T, khronos_neutral(colors), atol=2e-6)


class Draws(Struct):
    environment = struct(EnvironmentMap)
    chances, results = array(np.float32), array(np.float32)


@Stage
def sample(draws: Draws):
    for index in range(draws.chances.size // (3 * WIDTH)):
        u, v, w = load_many(draws.chances, 3 * WIDTH * index, 3)
        direction, pdf = sample_environment(draws.environment, u, v, w)
        found = radiance_from(draws.environment, direction)[0], environment_pdf(draws.environment, direction)
        store(draws.results, 6 * WIDTH * index, (*direction, pdf, *found))


@pytest.mark.parametrize("row", [3, 40, 63, 90])
def test_sampling_finds_a_sun_of_one_pixel_where_the_node_has_turned_it(row):
    pixels, turn = np.full((128, 256, 3), 0.2), marey.Quaternion.from_rotvec((0.3, -1, 0.5))
    pixels[row, 77] = 2e4
    light = marey.EnvironmentLight(pixels, intensity=2, rotation=turn)
    chances = np.random.default_rng(0).random((1 << 16, 3))
    chances[:, 0] = (chances[:, 0] + np.arange(1 << 16)) / (1 << 16)
    environment = environment_map(Environment.of(light, light.world_matrix), sampled=True)
    sample(
        draws := Draws(
            environment=environment, chances=in_lanes(chances), results=np.empty((4096, 6, WIDTH), np.float32)
        )
    )
    x, y, z, pdf, radiance, pdf_again = draws.results.swapaxes(0, 1).reshape(6, -1).astype(float)

    sun = 2e4 * np.sin((row + 0.5) * np.pi / 128) * (np.pi / 128) ** 2
    assert np.mean(radiance / pdf) == pytest.approx(2 * (sun + 0.2 * 4 * np.pi), 0.02)
    assert np.isclose(pdf, pdf_again, 1e-3).mean() > 0.999
    toward = unit(np.array([x, y, z]) @ ((radiance - 0.4) / pdf))
    np.testing.assert_allclose(toward, turn.apply(directions_of(128, 256)[row, 77]), atol=0.004)
