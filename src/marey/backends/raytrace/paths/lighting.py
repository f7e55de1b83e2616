"""Next-event estimation: joining hits to lights by shadow rays.

A direction may be found both from a light and from a lobe. The balance heuristic weighs the two (Veach 1997).
"""

import math

from marey.backends.raytrace.layout import MISSED, RAY
from marey.backends.raytrace.paths import floor
from marey.backends.raytrace.paths.layout import (
    BLUR,
    BOUNCED,
    BOUNCES,
    CLEARANCE,
    DIFFUSE,
    DIRECT,
    FACE_NORMAL,
    GLOSSY,
    GLOSSY_SHARE,
    GLOSSY_WAY,
    HITS,
    NORMAL,
    POINT,
    SLOT,
    THROUGHPUT,
    WAY,
    Photo,
    Worker,
)
from marey.backends.raytrace.paths.sampler import FIRST_LIGHT, pair
from marey.backends.raytrace.paths.transparency import THROUGH_GLASS
from marey.backends.raytrace.traversal import ANY_HIT
from marey.jit.compiler import inline
from marey.jit.lanes import (
    WIDTH,
    Floats,
    Ints,
    Mask,
    absolute,
    any_lane,
    float_bits,
    iota,
    lane_bits,
    maximum,
    minimum,
    sqrt,
    to_float,
    where,
)
from marey.jit.memory import gather_rows, load, load_many, read, store, store_rows
from marey.jit.stages import Stage, call
from marey.jit.triples import add_triples
from marey.jit.vectors import Vector, dot, minus, plus, plus_scaled, product, saturate, scaled
from marey.shading.lights import incident
from marey.shading.sampling import in_cone

PUNCTUAL, NO_MIS, GLOSSY_ONLY, UNSHADOWED, FROM_AFAR = 1, 2, 4, 8, 16
"""Kinds of connection. With no MIS, no matte lobe looks for the light too. The floor hides what comes from afar."""
FAR_AWAY = 1e30

_HORIZON = 12.0
"""The sky fades into the ground over one part in so many of the way up."""
_GLINT = 16.0
"""A path that has met nothing matte may be so many times brighter: it shows a lamp in glass or in a mirror."""
_GRAZING = 0.3
"""Under this cosine, shadow rays start ever nearer to the smooth surface, or its facets would show."""


@inline
def deposit(worker: Worker, slots: Ints, light: Vector, is_indirect: Mask, blur: Floats) -> None:
    """Add light to samples. Rare bright paths are dimmed, by less as the paths grow in number. NaN counts as 0."""
    red, green, blue = maximum(light[0], 0), maximum(light[1], 0), maximum(light[2], 0)
    limit = where(is_indirect, where(blur > 0, 1.0, _GLINT) * worker.photo.brightest, 1e15)
    share = minimum(limit / maximum(maximum(red, green), blue), 1)
    add_triples(worker.light, slots, maximum(red * share, 0), maximum(green * share, 0), maximum(blue * share, 0))


@inline
def sky_radiance(photo: Photo, direction: Vector) -> Vector:
    """Of the sky, the ground, and an environment that is one colour."""
    rise = minimum(maximum(direction[2] * _HORIZON, -1), 1)
    return plus_scaled(photo.lights.ambient_mean, photo.lights.ambient_excess, rise)


@Stage
def illuminate(worker: Worker, count: int, is_primary: int) -> None:
    """Add the light that comes straight from every source."""
    photo, hits = worker.photo, worker.hits
    for number in range(photo.lights.count):
        light, size = photo.lights.punctual[number], read(photo.sizes, number)
        # A light with a size is also looked for along the glossy lobe's direction, or a mirror would hardly show it.
        for by_lobe in range(1 + (size > 0)):
            lit = 0
            for at in range(0, count * HITS // WIDTH, HITS):
                point = load_many(hits, at + POINT, 3)
                way, share = incident(light, point)
                sine, reach, density = to_float(size), to_float(FAR_AWAY), to_float(FAR_AWAY)
                if light.local:
                    offset = minus(light.position, point)
                    distance = sqrt(dot(offset, offset))
                    sine, reach = minimum(size / distance, 1), maximum(distance - size, distance * 1e-3)
                    share *= minimum(distance * distance / (size * size), 1)
                if size > 0:
                    cosine = sqrt(1 - sine * sine)
                    depth = sine * sine / (1 + cosine)
                    share, density = share * 2 / (1 + cosine), minimum(1 / (2 * math.pi * depth), FAR_AWAY)
                    if by_lobe:
                        axis, way = way, load_many(hits, at + GLOSSY_WAY, 3)
                        gap = minus(way, axis)
                        share = where((dot(gap, gap) < 2 * depth) & (dot(way, way) > 0), share, 0)
                    else:
                        u, v = pair(worker, at, FIRST_LIGHT + number)
                        way = in_cone(way, depth, u, v)
                store(hits, at + WAY, (*way, reach, *scaled(light.irradiance, share), density))
                lit |= lane_bits(share > 0)
            if lit:
                kind = PUNCTUAL | NO_MIS | GLOSSY_ONLY * by_lobe | UNSHADOWED * (not read(photo.casts, number))
                call(
                    photo.connect,
                    worker,
                    count,
                    kind,
                    DIRECT * (is_primary & (size > 0)),
                    GLOSSY * (is_primary & (size > 0)),
                )
    if photo.aim_at_environment:
        call(photo.aim_at_environment, worker, count)
        call(
            photo.connect, worker, count, FROM_AFAR | NO_MIS * photo.catches, BOUNCED * is_primary, GLOSSY * is_primary
        )
    if photo.aim_at_lamps and not photo.catches:
        call(photo.aim_at_lamps, worker, count)
        call(photo.connect, worker, count, 0, BOUNCED * is_primary, GLOSSY * is_primary)


@Stage
def connect(worker: Worker, count: int, kind: int, diffuse_layer: int, glossy_layer: int) -> None:
    """Add what each hit scatters of the `LIGHT` that comes along its `WAY`, unless something is in between."""
    photo, hits, shadows, zero = worker.photo, worker.hits, worker.shadows, to_float(0)
    call(photo.evaluate, worker, count)
    for first in range(0, count, WIDTH):
        at = first // WIDTH * HITS
        x, y, z, reach, red, green, blue, density = load_many(hits, at + WAY, 8)
        lobes, face_normal = load_many(hits, at + DIFFUSE, 8), load_many(hits, at + FACE_NORMAL, 3)
        light = product((red, green, blue), load_many(hits, at + THROUGHPUT, 3))
        diffuse_weight = to_float(not kind & GLOSSY_ONLY) if kind & NO_MIS else density / (density + lobes[3])
        glossy_weight = density / (density + lobes[7])

        rise, is_through = dot(face_normal, (x, y, z)), dot(load_many(hits, at + NORMAL, 3), (x, y, z)) < 0
        clearance, bulge = load_many(hits, at + CLEARANCE, 2)
        lift = where(is_through, -clearance, clearance + bulge * saturate(1 - rise * (1 / _GRAZING)))
        origin = plus_scaled(load_many(hits, at + POINT, 3), face_normal, lift)
        if kind & PUNCTUAL:  # After a matte bounce, what comes through glass has been counted there.
            glossy_weight = where(is_through & (load(hits, at + BLUR) > 0), 0, glossy_weight)
        if kind & FROM_AFAR and photo.floor_radius:
            light = scaled(light, 1 - floor.crossing(photo, origin, (x, y, z))[1])
        diffuse, glossy = (
            product(scaled(lobes[0:3], diffuse_weight), light),
            product(scaled(lobes[4:7], glossy_weight), light),
        )
        store(hits, at + DIFFUSE, (*diffuse, zero, *glossy))
        total = plus(diffuse, glossy)
        limit = where(total[0] + total[1] + total[2] > 0, maximum(reach - 4 * absolute(lift), 1e-30), 0)
        store_rows(shadows.rays, first * RAY, RAY, (*origin, x, y, z, limit, zero, zero, zero, zero, zero))
        store(shadows.instances, first, MISSED)
        store(shadows.tints, 4 * first, (1, 1, 1, 1))
    if not kind & UNSHADOWED:
        call(photo.trace, shadows, count, ANY_HIT | THROUGH_GLASS * (kind & PUNCTUAL))

    for first in range(0, count, WIDTH):
        at, is_open = first // WIDTH * HITS, where(load(shadows.instances, first) == MISSED, 1.0, 0.0)
        tint = is_open, is_open, is_open
        if photo.has_layers:
            tint = scaled(gather_rows(shadows.tints, (iota() + first) * 4, 4)[0:3], is_open)
        slots, is_indirect = float_bits(load(hits, at + SLOT)), float_bits(load(hits, at + BOUNCES)) > 0
        diffuse, glossy = load_many(hits, at + DIFFUSE, 3), load_many(hits, at + GLOSSY_SHARE, 3)
        if photo.catches:
            whole = diffuse[0] + diffuse[1] + diffuse[2]
            diffuse, tint = (whole - dot(diffuse, tint), whole, zero), (zero + 1, zero + 1, zero)
        elif diffuse_layer == glossy_layer:
            diffuse = plus(diffuse, glossy)
        elif any_lane(glossy[0] + glossy[1] + glossy[2] > 0):
            deposit(worker, slots + glossy_layer, product(glossy, tint), is_indirect, load(hits, at + BLUR))
        deposit(worker, slots + diffuse_layer, product(diffuse, tint), is_indirect, load(hits, at + BLUR))
