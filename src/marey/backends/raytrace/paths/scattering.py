"""Materials at hits: what they emit, which way their paths go on, and how much they scatter from a direction.

Lobes are of two kinds, each sampled by itself: matte ones, which are the diffuse and the sheen, and glossy ones. A
path from the camera goes on by both. Later it takes one, by the odds of their albedos.
"""

from functools import cache

from marey.backends.raytrace.paths.layout import (
    ALPHA,
    BEHIND,
    BLUR,
    BOUNCES,
    BSDF,
    CHANCES,
    COAT_NORMAL,
    COLOR,
    CONE,
    DIFFUSE,
    DIFFUSE_WAY,
    DISTANCE,
    EMISSION,
    EXTENSION_TEXELS,
    FACE_NORMAL,
    FLOOR,
    GLOSSY_WAY,
    HITS,
    INSTANCE,
    LAYERS,
    NORMAL,
    PDF,
    POINT,
    SLOT,
    SLOT_BITS,
    THROUGHPUT,
    TO_EYE,
    WAY,
    Worker,
)
from marey.backends.raytrace.paths.lighting import deposit
from marey.backends.raytrace.paths.sampler import CHOICES, DIFFUSE_DIRECTION, GLOSSY_CHOICES, GLOSSY_DIRECTION, pair
from marey.drawlist.draws import EXTENSION_SIZE
from marey.jit.compiler import inline
from marey.jit.exponentials import exp
from marey.jit.lanes import WIDTH, Floats, absolute, any_lane, float_bits, lane, maximum, minimum, sqrt, to_float, where
from marey.jit.memory import gather, gather_rows, load, load_many, store, store_rows
from marey.jit.stages import Stage
from marey.jit.vectors import Vector, dot, either, normalised, plus, plus_scaled, product, saturate, scaled
from marey.shading.bsdf import (
    Bsdf,
    Extensions,
    bsdf_of,
    coat_lobe,
    diffuse_lobe,
    extensions_of,
    glass_lobe_and_pdf,
    opaque_bsdf,
    plain_extensions,
    sheen_lobe,
    specular_lobe,
    with_maps,
)
from marey.shading.sampling import cosine_direction, cosine_pdf, reflected, reflection_pdf, through_glass, visible_facet
from marey.shading.surface import Surface

_LEAST_FACING = 0.01
"""A shading normal that faces away from the eye is bent until n.v is this."""


@cache
def stages(layered: bool) -> tuple[Stage, Stage]:
    """`prepare` and `evaluate`, with the code for glass, sheen and clearcoat only if a scene is `layered`."""

    def prepare(worker: Worker, count: int, is_primary: int) -> None:
        photo, hits, zero = worker.photo, worker.hits, to_float(0)
        for first in range(0, count, WIDTH):
            at = first // WIDTH * HITS
            to_eye, throughput = load_many(hits, at + TO_EYE, 3), load_many(hits, at + THROUGHPUT, 3)
            surface, extensions = _material(worker, at, to_eye)
            if is_primary:
                throughput = scaled(throughput, load(hits, at + ALPHA))
            if layered:
                inside = load(hits, at + BEHIND) > 0
                coat_normal = _facing(load_many(hits, at + COAT_NORMAL, 3), to_eye)
                bsdf = bsdf_of(photo.albedo_tables, surface, extensions, coat_normal, to_eye, inside)
                _keep_layers(worker, at, bsdf)
                depth = where(inside & ~bsdf.thin & (bsdf.glass > 0), -load(hits, at + DISTANCE), 0)
                red, green, blue = scaled(extensions.absorption, depth)
                throughput = product(throughput, (exp(red), exp(green), exp(blue)))
            else:
                bsdf = opaque_bsdf(photo.albedo_tables, surface, extensions, to_eye)
            store(hits, at + THROUGHPUT, throughput)
            store(hits, at + NORMAL, bsdf.normal)
            store(hits, at + BSDF, (*bsdf.diffuse, *bsdf.f0, *bsdf.f90, bsdf.alpha))
            if any_lane(_sum(surface.emission) > 0):
                _emit(worker, at, product(throughput, surface.emission), is_primary)

            matte, clear = plus(bsdf.diffuse, bsdf.sheen_albedo), bsdf.glass
            specular, coat, glass = _sum(bsdf.specular_albedo), 3 * bsdf.coat_albedo, 3 * clear
            glossy, has_light = specular + coat + glass, _sum(throughput) > 0
            by_matte, by_gloss = has_light & (_sum(matte) > 0), has_light & (glossy > 0)
            matte_odds = glossy_odds = to_float(1)
            if is_primary:
                gloss = plus_scaled(plus(bsdf.specular_albedo, (coat / 3, coat / 3, coat / 3)), bsdf.tint, clear)
                _guide(worker, first, minimum(count - first, WIDTH), matte, gloss, sqrt(bsdf.alpha))
            elif any_lane(by_gloss):
                matte_odds = saturate(_sum(matte) / (_sum(matte) + glossy))
                glossy_odds, is_matte = 1 - matte_odds, pair(worker, at, CHOICES)[0] < matte_odds
                by_matte, by_gloss = by_matte & is_matte, by_gloss & ~is_matte
            share = where(glossy > 0, glossy_odds / glossy, 0)
            store(hits, at + CHANCES, (matte_odds, specular * share, coat * share, glass * share))

            u, v = pair(worker, at, DIFFUSE_DIRECTION)
            store(hits, at + DIFFUSE_WAY, scaled(cosine_direction(bsdf.normal, u, v), where(by_matte, 1.0, 0.0)))
            way = zero, zero, zero
            if any_lane(by_gloss):
                normal, alpha, (u, v) = bsdf.normal, bsdf.alpha, pair(worker, at, GLOSSY_DIRECTION)
                if layered:
                    lobe, side = pair(worker, at, GLOSSY_CHOICES)
                    by_coat, by_glass = lobe * glossy < coat, lobe * glossy > coat + specular
                    normal, alpha = either(by_coat, bsdf.coat_normal, normal), where(by_coat, bsdf.coat_alpha, alpha)
                facet = visible_facet(normal, to_eye, alpha, u, v)
                way = reflected(normal, facet, to_eye)
                if layered:  # noqa: SIM102 (the compiler drops only a branch on a constant alone)
                    if any_lane(by_glass):
                        hazy = cosine_direction(normal, u, v)
                        way = either(by_glass, through_glass(bsdf, facet, to_eye, hazy, side), way)
            store(hits, at + GLOSSY_WAY, scaled(way, where(by_gloss, 1.0, 0.0)))

    def evaluate(worker: Worker, count: int) -> None:
        hits, zero = worker.hits, to_float(0)
        for at in range(0, count * HITS // WIDTH, HITS):
            bsdf, to_eye, way = _kept(worker, at), load_many(hits, at + TO_EYE, 3), load_many(hits, at + WAY, 3)
            matte_odds, specular_odds, coat_odds, glass_odds = load_many(hits, at + CHANCES, 4)
            cosine, matte, glossy, density = dot(bsdf.normal, way), diffuse_lobe(bsdf), (zero, zero, zero), zero
            if any_lane(specular_odds > 0):
                glossy = scaled(specular_lobe(bsdf, to_eye, way), maximum(cosine, 0))
                density = specular_odds * reflection_pdf(bsdf.normal, to_eye, way, bsdf.alpha)
            if layered:
                if any_lane(_sum(bsdf.sheen) > 0):
                    matte = plus(matte, sheen_lobe(bsdf, to_eye, way))
                if any_lane(coat_odds > 0):
                    coat = coat_lobe(bsdf, to_eye, way) * maximum(dot(bsdf.coat_normal, way), 0)
                    glossy = plus(glossy, (coat, coat, coat))
                    density += coat_odds * reflection_pdf(bsdf.coat_normal, to_eye, way, bsdf.coat_alpha)
                if any_lane(glass_odds > 0):
                    value, odds = glass_lobe_and_pdf(bsdf, to_eye, way)
                    glossy, density = plus_scaled(glossy, value, absolute(cosine)), density + glass_odds * odds
            matte_density = matte_odds * cosine_pdf(bsdf.normal, way)
            store(hits, at + DIFFUSE, (*scaled(matte, maximum(cosine, 0)), matte_density, *glossy, density))

    for function in prepare, evaluate:
        function.__name__ = function.__qualname__ = f"{function.__name__}_{layered:d}"
    return Stage(prepare), Stage(evaluate)


@inline
def _material(worker: Worker, at: int, to_eye: Vector) -> tuple[Surface, Extensions]:
    """The floor is matte. An unlit surface is black, and glows with its colour."""
    photo, hits, extensions = worker.photo, worker.hits, plain_extensions()
    red, green, blue, _, metallic, roughness, lit = load_many(hits, at + COLOR, 7)
    instances, blur = float_bits(load(hits, at + INSTANCE)), load(hits, at + BLUR)
    is_mesh = where(instances == FLOOR, 0, lit)
    if photo.extensions.size:
        extensions = extensions_of(
            gather_rows(photo.extensions, maximum(instances, 0) * EXTENSION_SIZE, EXTENSION_SIZE)
        )
        if photo.apply_maps:
            t = load_many(hits, at + EXTENSION_TEXELS, 21)
            extensions = with_maps(extensions, (t[0:3], t[3:6], t[6:9], t[9:12], t[12:15], t[15:18], t[18:21]))
    f0, specular, sheen, sheen_roughness, coat, coat_roughness, transmission, ior, absorption, thickness = extensions
    layers = (
        scaled(sheen, is_mesh),
        sheen_roughness,
        coat * is_mesh,
        maximum(coat_roughness, blur),
        transmission * is_mesh,
    )
    color, normal = (red, green, blue), _facing(load_many(hits, at + NORMAL, 3), to_eye)
    emission = either(lit > 0, load_many(hits, at + EMISSION, 3), color)
    surface = Surface(normal, normal, scaled(color, lit), metallic * lit, maximum(roughness, blur), lit, emission)
    return surface, Extensions(f0, specular * is_mesh, *layers, ior, absorption, thickness)


@inline
def _facing(normal: Vector, to_eye: Vector) -> Vector:
    return normalised(plus_scaled(normal, to_eye, maximum(_LEAST_FACING - dot(normal, to_eye), 0)))


@inline
def _sum(color: Vector) -> Floats:
    return color[0] + color[1] + color[2]


@inline
def _keep_layers(worker: Worker, at: int, bsdf: Bsdf) -> None:
    glass = bsdf.glass, bsdf.glass_gain, *bsdf.haze, *bsdf.tint, bsdf.specular, bsdf.eta, where(bsdf.thin, 1.0, 0.0)
    coat = bsdf.coat, *bsdf.coat_normal, bsdf.coat_alpha
    store(worker.hits, at + LAYERS, (*glass, *bsdf.sheen, bsdf.sheen_alpha, *coat))


@inline
def _kept(worker: Worker, at: int) -> Bsdf:
    """Without its albedos, which no lobe reads."""
    base, more = load_many(worker.hits, at + BSDF, 10), load_many(worker.hits, at + LAYERS, 19)
    normal, zero = load_many(worker.hits, at + NORMAL, 3), to_float(0)
    opaque = normal, base[0:3], base[3:6], base[6:9], base[9], (zero, zero, zero)
    glass = more[0], more[1], more[2:4], more[4:7], more[7], more[8], more[9] > 0
    sheen = more[10:13], more[13], (zero, zero, zero)
    return Bsdf(*opaque, *glass, *sheen, more[14], more[15:18], more[18], zero, zero)


@inline
def _emit(worker: Worker, at: int, light: Vector, is_primary: int) -> None:
    """The last bounce also looked for this lamp, so the two ways of finding it share its light."""
    photo, hits = worker.photo, worker.hits
    if photo.aim_at_lamps and not is_primary:
        distance, instances = load_many(hits, at + DISTANCE, 2)
        slant = absolute(dot(load_many(hits, at + FACE_NORMAL, 3), load_many(hits, at + TO_EYE, 3)))
        rival = gather(photo.lamp_densities, maximum(float_bits(instances), 0)) * distance * distance / slant
        light = scaled(light, 1 / (1 + rival / load(hits, at + PDF)))
    deposit(
        worker,
        float_bits(load(hits, at + SLOT)),
        light,
        float_bits(load(hits, at + BOUNCES)) > 1,
        load(hits, at + BLUR),
    )


@inline
def _guide(worker: Worker, first: int, count: int, matte: Vector, gloss: Vector, roughness: Floats) -> None:
    """Add what the camera sees to its pixels' sums."""
    hits, at = worker.hits, first // WIDTH * HITS
    weight, slots = load(hits, at + THROUGHPUT), float_bits(load(hits, at + SLOT))
    normal, point = load_many(hits, at + NORMAL, 3), load_many(hits, at + POINT, 3)
    vectors = (*scaled(matte, weight), *scaled(gloss, weight), *scaled(normal, weight), *scaled(point, weight))
    store_rows(
        worker.spill, 0, WIDTH, (*vectors, weight, load(hits, at + CONE) * weight, roughness * weight, to_float(0))
    )
    rows = gather(worker.pixels, slots >> SLOT_BITS) * (3 * WIDTH) + 2 * WIDTH
    for number in range(count):
        row = lane(rows, number)
        store(worker.sums, row, load(worker.sums, row) + load(worker.spill, number * WIDTH))
