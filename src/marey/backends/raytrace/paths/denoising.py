"""Spending paths where the picture is noisy, and smoothing away the noise that is left.

The filter is an edge-avoiding a-trous wavelet transform, steered by each pixel's variance (Dammertz et al. 2010;
Schied et al. 2017, "Spatiotemporal variance-guided filtering"). It works on light divided by albedo, so textures stay
sharp. It blurs only differences that noise can explain, so it fades away as paths are added.
"""

from marey.backends.raytrace.paths.layout import (
    ALBEDO,
    APRON,
    BOUNCED,
    COUNT,
    COVERAGE,
    DIRECT,
    GLOSS,
    GLOSSY,
    GUIDE_NORMAL,
    GUIDE_POINT,
    GUIDE_ROUGHNESS,
    PLANES,
    SHARP,
    Photo,
    Worker,
)
from marey.jit.compiler import inline
from marey.jit.lanes import WIDTH, Floats, any_lane, iota, maximum, minimum, rint, sqrt, to_float, to_int, where
from marey.jit.memory import load, store
from marey.jit.stages import Stage
from marey.jit.vectors import Vector, dot, minus, plus, plus_scaled, product, saturate, scaled

STEPS = (0, 1, 2, 4, 8, 16)
"""Between the taps of each pass. Bounced light then has a step of 1 again, which wipes out the grid that wide steps
leave, and `blend_edges`. Either way the number is even, so that a layer ends in its own planes."""
LEAST_ALBEDO = 1e-3

_NOISY = 0.12
"""A pixel has all its paths if one path's deviation, in the square root of light, is this much."""
_EDGE = 0.03
"""Neighbours that differ by this much, in the same measure, may have an edge between them."""
_NORMALS, _BOUNCED_NORMALS, _PLANES = 2.0, 0.8, 0.01
"""How much a tap loses for the squares of its change of normal, and of its slope out of the pixel's plane. Both grow
with its distance, by when there is less noise left that would be worth a blur."""
_TOLERANCE = 12.0
"""The variances by which a tap's light may differ. Bounced light is smoother by nature, and is allowed twice this."""
_CENTRE, _CAUTION = 1.5, 3.0
"""The weight of the middle of three taps, and of the spread between pixels where that stands in for their own."""
_ALBEDOS, _MISFIT, _MIXED, _OWN = 2.0, 15.0, 0.04, 0.3
"""At edges: how much albedo counts beside the normal, how much a blend loses for the square of its error in both, the
variance of both from which a pixel counts as mixed, and the weight of its own light."""
_SURE = 6
"""That weight has doubled for a pixel with so many paths, and grows with their square: a blend is only a guess."""


@Stage
def plan(worker: Worker, y: int) -> None:
    """Choose how many more paths each pixel of a row gets."""
    photo = worker.photo
    per_path = 1 / photo.pilot
    for x in range(0, photo.width, WIDTH):
        at = place_of(photo, x, y)
        cover, normal, point, per_pixel = _geometry(photo, at)
        look, noise, contrast = _look(photo, at, per_path), to_float(0), to_float(0)
        for row in range(maximum(y - 1, 0), minimum(y + 2, photo.height)):
            for column in range(x - 1, x + 2):
                there, inside = place_of(photo, column, row), (iota() + column >= 0) & (iota() + column < photo.width)
                if photo.paths > photo.pilot:
                    spread, level = to_float(0), to_float(0.01 / photo.gain)
                    for layer in range(0, ALBEDO, 4):
                        mean = scaled(planes(photo, there, layer), to_float(per_path))
                        spread += load(photo.film, there + (layer + 3) * photo.stride) * per_path - dot(mean, mean)
                        level += mean[0] + mean[1] + mean[2]
                    noise += maximum(spread, 0) / (4 * level)
                if photo.samples > photo.pilot and (row == y) != (column == x):
                    other_cover, other_normal, other_point, _ = _geometry(photo, there)
                    change, turn = minus(look, _look(photo, there, per_path)), minus(normal, other_normal)
                    step, fade = dot(normal, minus(other_point, point)) * per_pixel, (cover - other_cover) * per_path
                    gap = dot(change, change) / 3 + fade * fade + (dot(turn, turn) + 0.01 * step * step) * 0.01
                    contrast = maximum(where(inside, gap, 0), contrast)
        wanted = minimum(sqrt(noise * (photo.gain / 9)) * (photo.paths / _NOISY), photo.paths)
        # Whole multiples of the pilot's number keep the sequence's strata whole.
        more = to_int(maximum(rint(wanted * per_path) - 1, 0)) * photo.pilot
        more = minimum(more, photo.paths - photo.pilot)
        store(photo.counts, y * photo.stride + x, where(contrast > _EDGE**2, maximum(more, photo.samples), more))


@inline
def place_of(photo: Photo, x: int, y: int) -> int:
    return y * PLANES * photo.stride + APRON + x


@inline
def planes(photo: Photo, at: int, plane: int) -> Vector:
    film, stride = photo.film, photo.stride
    at += plane * stride
    return load(film, at), load(film, at + stride), load(film, at + 2 * stride)


@inline
def _put(photo: Photo, at: int, plane: int, values: Vector) -> None:
    film, stride = photo.film, photo.stride
    at += plane * stride
    store(film, at, values[0])
    store(film, at + stride, values[1])
    store(film, at + 2 * stride, values[2])


@inline
def _geometry(photo: Photo, at: int) -> tuple[Floats, Vector, Vector, Floats]:
    """From sums: the coverage's, and the mean normal, the mean point and the pixels to a unit there."""
    cover, footprint, _ = planes(photo, at, COVERAGE)
    share = where(cover > 0, 1 / cover, 0)
    normal, point = scaled(planes(photo, at, GUIDE_NORMAL), share), scaled(planes(photo, at, GUIDE_POINT), share)
    return cover, normal, point, where(footprint > 0, cover / footprint, 0)


@inline
def _look(photo: Photo, at: int, per_path: float) -> Vector:
    """Roughly the part of a pixel's colour that has no noise."""
    light = plus_scaled(
        scaled(planes(photo, at, SHARP), to_float(photo.gain)), planes(photo, at, ALBEDO), to_float(0.3)
    )
    red, green, blue = plus_scaled(light, planes(photo, at, GLOSS), to_float(0.3))
    return sqrt(red * per_path), sqrt(green * per_path), sqrt(blue * per_path)


@Stage
def demodulate(worker: Worker, y: int) -> None:
    """Turn a row's sums into means, and divide the noisy layers by their albedos.

    Each layer's fourth plane becomes the variance of its mean, as far as the pixel's own paths tell.
    """
    photo, film, stride = worker.photo, worker.photo.film, worker.photo.stride
    for x in range(0, photo.width, WIDTH):
        at = place_of(photo, x, y)
        (cover, normal, point, per_pixel), count = _geometry(photo, at), load(film, at + COUNT * stride)
        per_path = where(count > 0, 1 / count, 0)
        _put(photo, at, GUIDE_NORMAL, normal)
        _put(photo, at, GUIDE_POINT, point)
        roughness = where(cover > 0, load(film, at + GUIDE_ROUGHNESS * stride) / cover, 1)
        _put(photo, at, COVERAGE, (cover * per_path, per_pixel, roughness))
        _put(photo, at, SHARP, scaled(planes(photo, at, SHARP), per_path))
        least = cover * per_path * LEAST_ALBEDO + 1e-15
        for plane in range(ALBEDO, GLOSS + 3):
            store(film, at + plane * stride, load(film, at + plane * stride) * per_path + least)
        for layer in range(DIRECT, ALBEDO, 4):
            mean, albedo = (
                scaled(planes(photo, at, layer), per_path),
                planes(photo, at, GLOSS if layer == GLOSSY else ALBEDO),
            )
            spread = maximum(load(film, at + (layer + 3) * stride) * per_path - dot(mean, mean), 0)
            _put(photo, at, layer, (mean[0] / albedo[0], mean[1] / albedo[1], mean[2] / albedo[2]))
            store(film, at + (layer + 3) * stride, 3 * spread / (dot(albedo, albedo) * maximum(count - 1, 1)))


@Stage
def smooth(worker: Worker, y: int) -> None:
    """One pass over one row of a layer. A step of 0 only pools the variances of neighbours."""
    photo, film, stride, source = worker.photo, worker.photo.film, worker.photo.stride, worker.photo.source
    step, tolerance = maximum(photo.step, 1), _TOLERANCE * (1 + (photo.layer == BOUNCED))
    for x in range(0, photo.width, WIDTH):
        at, zero = place_of(photo, x, y), to_float(0)
        cover, per_pixel, roughness = planes(photo, at, COVERAGE)
        light, variance = planes(photo, at, source), load(film, at + (source + 3) * stride)
        if any_lane(cover > 0):
            normal, point = planes(photo, at, GUIDE_NORMAL), planes(photo, at, GUIDE_POINT)
            keenness = to_float((_BOUNCED_NORMALS if photo.layer == BOUNCED else _NORMALS) * step)
            if photo.layer == GLOSSY:  # A reflection changes as quickly as the normal does, over the width of its lobe.
                keenness = _NORMALS / (roughness * roughness + 0.05)
            flatness = per_pixel * per_pixel * (_PLANES / step)
            total, weights, variances, scatter = (zero, zero, zero), zero, zero, zero
            for row in range(y - step * (y >= step), minimum(y + step + 1, photo.height), step):
                for column in range(x - step, x + step + 1, step):
                    there = place_of(photo, column, row)
                    other, other_variance = planes(photo, there, source), load(film, there + (source + 3) * stride)
                    turn, change = minus(normal, planes(photo, there, GUIDE_NORMAL)), minus(other, light)
                    rise = dot(normal, minus(planes(photo, there, GUIDE_POINT), point))
                    gap = 1 + keenness * dot(turn, turn) + flatness * rise * rise
                    allowed = tolerance * (variance + other_variance) + 1e-12
                    weight = allowed / (gap * allowed + dot(change, change)) if photo.step else 1 / gap
                    weight *= weight
                    weight = weight * weight * (_CENTRE if row == y else 1.0) * (_CENTRE if column == x else 1.0)
                    seen = load(film, there + COVERAGE * stride)
                    if photo.step == 1:  # Pixels that had more paths count for more.
                        weight *= seen * load(film, there + COUNT * stride)
                    weight = where(seen > 0, maximum(weight, 0), 0)
                    total, weights = plus_scaled(total, change, weight), weights + weight
                    variances += other_variance * (weight * weight if photo.step else weight)
                    scatter += dot(change, change) * weight
            share = where(weights > 0, 1 / weights, 0)
            if photo.step:
                light, variance = plus_scaled(light, total, share), variances * share * share
            else:
                # A few paths say little of their own spread, so the spread between pixels stands in.
                count, total = load(film, at + COUNT * stride), scaled(total, share)
                between = maximum(scatter * share - dot(total, total), 0)
                variance = variances * share + where(count > 0, _CAUTION * between / (count * count), 0)
        _put(photo, at, photo.target, light)
        store(film, at + (photo.target + 3) * stride, variance)


@Stage
def blend_edges(worker: Worker, y: int) -> None:
    """The last pass over bounced light.

    A pixel that holds two surfaces is like none of its neighbours, so `smooth` leaves it noisy. Its normal and albedo
    are a blend of those of two opposite neighbours, though, and its light is the same blend.
    """
    photo, zero = worker.photo, to_float(0)
    for x in range(0, photo.width, WIDTH):
        at = place_of(photo, x, y)
        light, total, weights = planes(photo, at, photo.source), (zero, zero, zero), to_float(_OWN)
        normal, albedo = planes(photo, at, GUIDE_NORMAL), planes(photo, at, ALBEDO)
        for way in range(4 if 0 < y < photo.height - 1 else 1):
            step = place_of(photo, way - 2, 1) - APRON if way else 1
            one, other = planes(photo, at + step, ALBEDO), planes(photo, at - step, ALBEDO)
            base = planes(photo, at - step, GUIDE_NORMAL)
            turn, change = minus(planes(photo, at + step, GUIDE_NORMAL), base), minus(one, other)
            apart = dot(turn, turn) + _ALBEDOS**2 * dot(change, change)
            if not any_lane(apart > _MIXED):
                continue
            own_turn, own_change = minus(normal, base), minus(albedo, other)
            along = dot(own_turn, turn) + _ALBEDOS**2 * dot(own_change, change)
            share = saturate(along / apart)
            own_apart = dot(own_turn, own_turn) + _ALBEDOS**2 * dot(own_change, own_change)
            fit = 1 / (1 + _MISFIT * (own_apart - share * (2 * along - share * apart)))
            seen = planes(photo, at + step, COVERAGE)[0] * planes(photo, at - step, COVERAGE)[0]
            weight = fit * fit * (fit * fit) * minimum(share * (1 - share) * apart * (1 / _MIXED), 1)
            weight = where((seen > 0) & (apart > _MIXED), weight, 0)
            one, other = scaled(one, share), scaled(other, 1 - share)
            first, second = planes(photo, at + step, photo.source), planes(photo, at - step, photo.source)
            (red, green, blue), both = plus(product(first, one), product(second, other)), plus(one, other)
            blend = red / (both[0] + 1e-15), green / (both[1] + 1e-15), blue / (both[2] + 1e-15)
            total, weights = plus_scaled(total, minus(blend, light), weight), weights + weight
        count = load(photo.film, at + COUNT * photo.stride)
        _put(photo, at, photo.target, plus_scaled(light, total, 1 / (weights + count * count * (_OWN / _SURE**2))))
