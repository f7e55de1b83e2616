"""The bound on interpolation holds in linear light, where a picture's rounding cannot hide a small breach."""

import numpy as np

from marey.drawlist.lighting import Lighting, PunctualLight
from marey.jit.compiler import kernel
from marey.jit.lanes import WIDTH, maximum, to_float
from marey.jit.memory import load_many, store
from marey.jit.structs import dereference
from marey.jit.vectors import dot, normalised
from marey.shading.brdf import diffuse_brdf, specular_brdf
from marey.shading.lights import Lights, ambient_diffuse, ambient_specular, incident
from marey.shading.smoothness import VectorBound, interpolation_errors
from marey.shading.surface import Surface

lights_at = dereference(Lights)


@kernel
def shade_and_bound(address, points, patch, result):
    """The red diffuse and specular radiance at 16 points of a patch, and then the bounds for the patch."""
    lights, p, c, zero = lights_at(address), load_many(points, 0, 9), load_many(patch, 0, 15), to_float(0)
    surface = Surface(p[0:3], normalised(p[3:6]), (c[12], zero, zero), c[13], c[14], zero + 1, (zero, zero, zero))
    light, to_eye = lights.punctual[0], normalised(p[6:9])
    to_light, attenuation = incident(light, surface.position)
    share = maximum(dot(surface.normal, to_light), 0) * attenuation * light.irradiance[0]
    diffuse = ambient_diffuse(lights, surface)[0] + diffuse_brdf(surface)[0] * share
    specular = ambient_specular(lights, surface, to_eye)[0] + specular_brdf(surface, to_eye, to_light)[0] * share
    position, normal = VectorBound(c[0:3], c[9], zero), VectorBound(c[3:6], c[10], zero)
    bounds = interpolation_errors(lights, surface, position, normal, VectorBound(c[6:9], c[11], zero))
    store(result, 0, (diffuse, specular, *bounds))


def random_lights(chance, toward):
    toward /= np.linalg.norm(toward)
    aim, angle = -toward + chance.normal(0, 0.3, 3), chance.uniform(0.1, 1.5)
    local = [(), (toward, chance.choice([np.inf, 1.02, 1.5])), (toward, np.inf, angle, angle * chance.random())]
    extent = local[chance.integers(3)]
    direction = aim / np.linalg.norm(aim) if extent else -toward
    sky, ground, lamp = ((value, 0, 0) for value in chance.random(3) * (chance.random(3) < 0.6))
    lights = Lights(Lighting(sky, ground, (PunctualLight(lamp, tuple(direction), False, *extent),)))
    lights.measure_from(np.zeros(3))
    return lights


def test_no_point_of_a_patch_strays_further_than_the_bound():
    chance, result, closest = np.random.default_rng(0), np.empty((4, WIDTH), np.float32), np.zeros(2)
    x, y = np.hstack([[(0, 1, 0, 1, 0.5), (0, 0, 1, 1, 0.5)], chance.random((2, WIDTH - 5))])
    blend = np.array([(1 - x) * (1 - y), x * (1 - y), (1 - x) * y, x * y])
    for _ in range(4000):
        normal = chance.normal(size=3)
        normal /= np.linalg.norm(normal)
        to_eye = normal + chance.normal(0, 0.8, 3)
        mirrored = 2 * (normal @ to_eye) * normal - to_eye
        lights = random_lights(chance, mirrored + chance.normal(0, chance.choice([0.02, 0.3, 2]), 3))

        # Position, normal and the way to the eye each change linearly, or not at all.
        centres, sizes = np.array([(0, 0, 0), normal, to_eye]), 10 ** chance.uniform(-2.5, -1, 3)
        steps = chance.normal(size=(3, 3, 2)) * (sizes * (chance.random(3) < 0.5))[:, None, None]
        points = centres[..., None] + steps @ (x - 0.5, y - 0.5)
        patch = [*centres.ravel(), *np.linalg.norm(steps, axis=1).max(axis=1), *chance.random(3)]
        shade_and_bound(lights.address, points.astype(np.float32), np.float32(patch).repeat(WIDTH), result)

        errors = abs(result[:2] - result[:2, :4] @ blend).max(axis=1) - 1e-6 * abs(result[:2]).max(axis=1)
        assert not (errors > result[2:, 0]).any()
        closest = np.fmax(closest, errors / (result[2:, 0] + 1e-9))
    assert (closest > 0.4).all(), "the bound has become needlessly loose"
