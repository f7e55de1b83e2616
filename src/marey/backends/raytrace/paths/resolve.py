"""From the film's layers to the pixels of a picture."""

from marey.backends.raytrace.paths.denoising import place_of, planes
from marey.backends.raytrace.paths.layout import ALBEDO, APRON, BOUNCED, COVERAGE, DIRECT, GLOSS, GLOSSY, SHARP, Worker
from marey.jit.lanes import WIDTH, to_float, to_int, where
from marey.jit.memory import load, store_bytes
from marey.jit.stages import Stage
from marey.jit.triples import store_triples
from marey.jit.vectors import plus, plus_scaled, product, saturate, scaled
from marey.shading.srgb import decoded, encode, packed
from marey.shading.tone_mapping import tone_mapped


@Stage
def resolve(worker: Worker, y: int) -> None:
    """Lay the overlay on a row's light, and both on the background."""
    photo, width = worker.photo, worker.photo.stride - 2 * APRON
    for x in range(0, width, WIDTH):
        at, pixel = place_of(photo, x, y), y * width + x
        matte = product(plus(planes(photo, at, DIRECT), planes(photo, at, BOUNCED)), planes(photo, at, ALBEDO))
        light = plus(
            plus(planes(photo, at, SHARP), matte), product(planes(photo, at, GLOSSY), planes(photo, at, GLOSS))
        )
        cover = to_float(1) if photo.shows_environment else saturate(load(photo.film, at + COVERAGE * photo.stride))
        light = scaled(light, where(cover > 0, photo.gain / cover, 0))
        behind = load(photo.background, pixel)
        front = load(photo.overlay, pixel) if photo.overlay.size else to_int(0)
        kept = load(photo.kept, pixel) if photo.kept.size else to_float(1)
        if not photo.is_opaque:  # Whatever shows this picture will blend sRGB values, not light.
            kept = where(kept < 1, encode(kept) * (1 / 255), 1)
        (top, top_alpha), (bottom, bottom_alpha) = decoded(front), decoded(behind)
        share, rest = (1 - top_alpha) * cover, (1 - top_alpha) * (1 - cover)
        others = plus_scaled(scaled(top, top_alpha), bottom, rest * kept * bottom_alpha)
        if photo.linear.size:
            red, green, blue = plus_scaled(others, light, share)
            store_triples(photo.linear, pixel, red, green, blue)
        alpha = 1 - rest * kept * (1 - bottom_alpha)
        red, green, blue = scaled(plus_scaled(others, tone_mapped(light, photo.neutral), share), 1 / alpha)
        pixels = packed(encode(saturate(red)), encode(saturate(green)), encode(saturate(blue)), 255 * alpha)
        pixels = where(rest * kept < 1, pixels, behind)
        store_bytes(photo.color, 3 * pixel, pixels, 0, 3)
        store_bytes(photo.alpha, pixel, pixels, 3, 1)
