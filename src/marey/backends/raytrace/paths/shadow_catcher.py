"""A floor that shows only its shadows.

It has an exposure of its own, before the picture's. There the film's red is the light that something kept from the
floor, and its green is the light that would have come in the open. So where nothing casts a shadow there is no noise.
"""

import numpy as np

from marey.backends.raytrace.layout import BATCH, LIMIT, MISSED, RAY
from marey.backends.raytrace.paths.integrator import fold
from marey.backends.raytrace.paths.layout import (
    ALBEDO,
    APRON,
    BOUNCED,
    COVERAGE,
    DIFFUSE_WAY,
    DIRECT,
    HITS,
    PLANES,
    SHARP,
    WAY,
    Photo,
    Worker,
)
from marey.backends.raytrace.paths.lighting import FAR_AWAY, NO_MIS, sky_radiance
from marey.jit.lanes import WIDTH, iota, minimum, to_float
from marey.jit.memory import gather, load_many, store
from marey.jit.stages import Stage, call
from marey.jit.vectors import scaled
from marey.shading.sampling import cosine_pdf

_TOE = 0.01, 0.08
"""A loss of light comes in between these shares. Things hide a little of the sky from however far, which would show
the picture on a page as a grey box."""


@Stage
def catch_wave(worker: Worker, count: int) -> None:
    """In place of `trace_wave`. The camera sees only the floor, and no light bounces."""
    photo, tracer, hits = worker.photo, worker.tracer, worker.hits
    for first in range(0, count, BATCH):
        rays = minimum(count - first, BATCH)
        call(photo.launch, worker, first, rays)
        for ray in range(0, rays, WIDTH):
            store(tracer.instances, ray, MISSED)
            store(tracer.distances, ray, gather(tracer.rays, (iota() + ray) * RAY + LIMIT))
        hit = call(photo.sort_hits, worker, rays, 1)
        call(photo.find_surfaces, worker, hit, 1)
        call(photo.prepare, worker, hit, 1)
        call(photo.illuminate, worker, hit, 1)
        for at in range(0, hit * HITS // WIDTH, HITS):
            way = load_many(hits, at + DIFFUSE_WAY, 3)
            density = cosine_pdf(photo.floor_normal, way)
            store(hits, at + WAY, (*way, to_float(FAR_AWAY), *scaled(sky_radiance(photo, way), 1 / density), density))
        call(photo.connect, worker, hit, NO_MIS, BOUNCED, BOUNCED)
    fold(worker, count)


def light_kept(photo: Photo) -> np.ndarray:
    """From the denoised film: the share of its light that each pixel of the background keeps."""
    film = photo.film.reshape(photo.height, PLANES, photo.stride)[..., APRON:-APRON]
    lost, whole = (
        film[:, SHARP + k] + (film[:, DIRECT + k] + film[:, BOUNCED + k]) * film[:, ALBEDO + k] for k in (0, 1)
    )
    loss = film[:, COVERAGE] * (lost / np.maximum(whole, 1e-30)).clip(0, 1)
    step = ((loss - _TOE[0]) / (_TOE[1] - _TOE[0])).clip(0, 1)
    return 1 - loss * step * step * (3 - 2 * step)
