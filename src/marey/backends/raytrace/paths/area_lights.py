"""Emissive meshes as lights. A triangle is chosen by its power, and a point evenly in it.

Those whose glow has a texture, or that are see-through, are left for bounced rays to find.
"""

import numpy as np

from marey.backends.raytrace.paths.layout import HITS, POINT, WAY, Photo, Worker
from marey.backends.raytrace.paths.sampler import LAMP, pair
from marey.backends.raytrace.world import World
from marey.drawlist.draws import DOUBLE_SIDED, TRANSPARENT, DrawList
from marey.jit.lanes import WIDTH, absolute, minimum, sqrt, to_int, where
from marey.jit.memory import gather, gather_rows, load_many, store
from marey.jit.stages import Stage
from marey.jit.vectors import cross, dot, minus, normalised, plus_scaled, saturate, scaled
from marey.shading.maps import EMISSIVE_MAP

_LAMP = 16
"""A triangle's row: a corner, two edges, its radiance, its density for each unit of area, whether both sides shine."""
_SHORT_OF = 0.999
"""A shadow ray goes this share of the way, so that it misses the lamp itself."""


def gather_lamps(photo: Photo, world: World, draw_list: DrawList) -> float:
    """Fill in the photo's lamps, and give the sum of their areas times their radiances."""
    materials, draws = photo.materials, world.draws
    glow = materials[:, 8:11].sum(axis=1, dtype=float) * materials[:, 7] * (draws["flags"] & TRANSPARENT == 0)
    tables = [np.empty((0, _LAMP))]
    for instance in glow.nonzero()[0].tolist():
        if (maps := draws["maps"][instance]) >= 0 and draw_list.maps[maps].textures[EMISSIVE_MAP]:
            glow[instance] = 0
            continue
        corners = world.corners_of(instance)
        corners[:, 1:] -= corners[:, :1]
        constants = *materials[instance, 8:11], glow[instance], draws["flags"][instance] & DOUBLE_SIDED, 0, 0
        tables.append(np.hstack([corners.reshape(-1, 9), np.tile(constants, (len(corners), 1))]))
    lamps = np.concatenate(tables)
    sums = np.cumsum([0, *np.linalg.norm(np.cross(lamps[:, 3:6], lamps[:, 6:9]), axis=1) / 2 * lamps[:, 12]])
    per_power = 1 / sums[-1] if sums[-1] > 0 else 0
    lamps[:, 12] *= per_power
    photo.lamps, photo.lamp_sums = lamps.astype(np.float32), (sums * per_power).astype(np.float32)
    photo.lamp_densities = (glow * per_power).astype(np.float32)
    photo.aim_at_lamps = _aim_at_lamps if per_power else 0
    return float(sums[-1]) / 3


@Stage
def _aim_at_lamps(worker: Worker, count: int) -> None:
    photo, hits, sums = worker.photo, worker.hits, worker.photo.lamp_sums
    for at in range(0, count * HITS // WIDTH, HITS):
        u, v = pair(worker, at, LAMP)
        chosen, span = to_int(0), sums.size - 1
        while span > 1:
            half = span >> 1
            chosen, span = where(gather(sums, chosen + half) <= u, chosen + half, chosen), span - half
        before = gather(sums, chosen)
        root, lamp = (
            sqrt(saturate((u - before) / (gather(sums, chosen + 1) - before))),
            gather_rows(photo.lamps, chosen * _LAMP, _LAMP),
        )
        offset = minus(lamp[0:3], load_many(hits, at + POINT, 3))
        offset = plus_scaled(plus_scaled(offset, lamp[3:6], root * (1 - v)), lamp[6:9], root * v)
        way, squared = normalised(offset), dot(offset, offset)
        facing = -dot(way, normalised(cross(normalised(lamp[3:6]), normalised(lamp[6:9]))))
        density = minimum(lamp[12] * squared / absolute(facing), 1e30)
        light = scaled(lamp[9:12], where((facing > 0) | (lamp[13] > 0), 1 / density, 0))
        store(hits, at + WAY, (*way, sqrt(squared) * _SHORT_OF, *light, density))
