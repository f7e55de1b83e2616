"""An environment's picture as a light: looked for from each hit, and found by the rays that escape."""

from marey.backends.raytrace.paths.layout import HITS, WAY, Worker
from marey.backends.raytrace.paths.lighting import FAR_AWAY
from marey.backends.raytrace.paths.sampler import ENVIRONMENT, fraction, hashed, pair
from marey.jit.lanes import WIDTH, float_bits, to_float, where
from marey.jit.memory import load_many, store
from marey.jit.stages import Stage
from marey.jit.structs import dereference
from marey.jit.vectors import scaled
from marey.shading.environment import EnvironmentMap, environment_pdf, radiance_from, sample_environment

_environment_at = dereference(EnvironmentMap)


@Stage
def aim_at_environment(worker: Worker, count: int) -> None:
    environment = _environment_at(worker.photo.environment)
    for at in range(0, count * HITS // WIDTH, HITS):
        u, v = pair(worker, at, ENVIRONMENT)
        way, density = sample_environment(environment, u, v, fraction(hashed(float_bits(u))))
        light = scaled(radiance_from(environment, way), where(density > 0, 1 / density, 0))
        store(worker.hits, at + WAY, (*way, to_float(FAR_AWAY), *light, density))


@Stage
def look_at_environment(worker: Worker, is_primary: int) -> None:
    """`Worker.spill` holds directions, and the densities with which lobes chose them. Leave there the radiance."""
    environment, (x, y, z, density) = _environment_at(worker.photo.environment), load_many(worker.spill, 0, 4)
    light = radiance_from(environment, (x, y, z))
    if not is_primary:
        light = scaled(light, density / (density + environment_pdf(environment, (x, y, z))))
    store(worker.spill, 0, light)
