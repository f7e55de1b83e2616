"""Following a tile's paths from the camera until all have ended."""

from marey.backends.raytrace.layout import BATCH, RAY
from marey.backends.raytrace.paths.layout import (
    ALBEDO,
    APRON,
    BACKLOG,
    BOUNCED,
    CLEARANCE,
    COUNT,
    DIFFUSE,
    DIFFUSE_WAY,
    FACE_NORMAL,
    GLOSSY,
    GLOSSY_SHARE,
    GLOSSY_WAY,
    HITS,
    NORMAL,
    PATH,
    PLANES,
    POINT,
    SPARE,
    THROUGHPUT,
    TILE_HEIGHT,
    TILE_WIDTH,
    WAVE,
    WAY,
    Worker,
)
from marey.backends.raytrace.paths.sampler import CHOICES, hashed, pair
from marey.backends.raytrace.traversal import FRONTS_ONLY
from marey.jit.compiler import inline
from marey.jit.lanes import WIDTH, any_lane, float_bits, iota, lane_bits, maximum, minimum, to_float, where
from marey.jit.memory import gather_rows, load, load_many, read, store, store_rows, write
from marey.jit.stages import Stage, call
from marey.jit.vectors import dot, plus_scaled, product, scaled

_ROULETTE_SCALE = 2.0
"""After its first bounce, a path survives Russian roulette with so many times the share of light that it carries."""
_LONG, _LONG_ODDS, _MOST_BOUNCES = 24, 0.95, 96
"""Past so many bounces, even a path that has lost nothing takes these odds. None goes past the most."""


@Stage
def trace_tile(worker: Worker, job: int) -> None:
    """Add this round's paths to a tile of the film."""
    photo = worker.photo
    columns, tile = (photo.width + TILE_WIDTH - 1) // TILE_WIDTH, photo.first_tile + job
    worker.x, worker.y = tile % columns * TILE_WIDTH, tile // columns * TILE_HEIGHT
    width, height = minimum(photo.width - worker.x, TILE_WIDTH), minimum(photo.height - worker.y, TILE_HEIGHT)
    filled = 0
    for y in range(height):
        for x in range(width):
            total = read(photo.counts, (worker.y + y) * photo.stride + worker.x + x) if photo.round else photo.pilot
            for number in range(total):
                write(worker.pixels, filled, y * TILE_WIDTH + x)
                write(worker.numbers, filled, number)
                write(worker.totals, filled, total)
                filled += 1
                if filled == WAVE:
                    call(photo.trace_wave, worker, filled)
                    filled = 0
    call(photo.trace_wave, worker, filled)

    for y in range(height):
        for x in range(0, width, WIDTH):
            at, row = (worker.y + y) * PLANES * photo.stride + APRON + worker.x + x, (y * TILE_WIDTH + x) * 3 * WIDTH
            if not photo.round or any_lane(load(photo.counts, (worker.y + y) * photo.stride + worker.x + x) > 0):
                _add_to_film(worker, row, at)


@inline
def _add_to_film(worker: Worker, row: int, at: int) -> None:
    """Move the sums of 16 pixels to the film. A layer's fourth plane takes the squares of all its channels."""
    photo, rows = worker.photo, iota() * (3 * WIDTH) + row
    for plane in range(0, SPARE, 4):
        a, b, c, d = gather_rows(worker.sums, rows + (plane if plane < ALBEDO else plane + WIDTH), 4)
        if plane < ALBEDO:
            red, green, blue, _ = gather_rows(worker.sums, rows + (plane + WIDTH), 4)
            d = red + green + blue
        for number in range(4):
            place = at + (plane + number) * photo.stride
            store(photo.film, place, a + load(photo.film, place) if photo.round else a)
            a, b, c = b, c, d
    for place in range(row, row + 3 * WIDTH * WIDTH, WIDTH):
        store(worker.sums, place, 0)


@Stage
def trace_wave(worker: Worker, count: int) -> None:
    photo, first, layers = worker.photo, 0, 0
    while first < count or layers or worker.queued:
        # Bounced paths wait for a full batch. They borrow the rays, so the camera's layers are peeled off first.
        if layers or (first < count and worker.queued < BATCH):
            if not layers:
                layers = minimum(count - first, BATCH)
                call(photo.launch, worker, first, layers)
                first += layers
            hit = _advance(worker, layers, 1)
            layers = call(photo.peel, worker, hit) if photo.has_layers else 0
            if layers and worker.queued >= BATCH:
                _swap(worker, layers)
                while worker.queued >= BATCH:
                    _advance(worker, _take(worker), 0)
                _swap(worker, layers)
        else:
            _advance(worker, _take(worker), 0)
    fold(worker, count)


@inline
def fold(worker: Worker, count: int) -> None:
    """Move the light of a wave's samples to their pixels' sums."""
    one = where(iota() == COUNT - ALBEDO, 1.0, 0.0)
    for sample in range(count):
        light, row = load(worker.light, sample * WIDTH), read(worker.pixels, sample) * 3 * WIDTH
        total, squares, guides = load_many(worker.sums, row, 3)
        store(worker.sums, row, (total + light, squares + light * light, guides + one))
        store(worker.light, sample * WIDTH, 0)


@inline
def _advance(worker: Worker, count: int, is_primary: int) -> int:
    """Take a batch of paths through one bounce, and give how many hit something."""
    photo = worker.photo
    call(photo.trace, worker.tracer, count, FRONTS_ONLY * is_primary)
    hit = call(photo.sort_hits, worker, count, is_primary)
    if hit:
        call(photo.find_surfaces, worker, hit, is_primary)
        if photo.apply_maps:
            call(photo.apply_maps, worker, hit)
        call(photo.prepare, worker, hit, is_primary)
        call(photo.illuminate, worker, hit, is_primary)
        call(photo.bounce, worker, hit, is_primary)
    return hit


@inline
def _take(worker: Worker) -> int:
    """Move a batch from the end of the queue to the rays."""
    count = minimum(worker.queued, BATCH)
    worker.queued -= count
    for at in range(0, count * RAY, WIDTH):
        store(worker.tracer.rays, at, load(worker.queued_rays, worker.queued * RAY + at))
        store(worker.paths, at, load(worker.queued_paths, worker.queued * PATH + at))
    return count


@inline
def _swap(worker: Worker, count: int) -> None:
    """Put the camera's rays aside, past the end of the queue, or bring them back."""
    for at in range(0, count * RAY, WIDTH):
        ray, path, aside = load(worker.tracer.rays, at), load(worker.paths, at), (BACKLOG - BATCH) * RAY + at
        store(worker.tracer.rays, at, load(worker.queued_rays, aside))
        store(worker.paths, at, load(worker.queued_paths, aside))
        store(worker.queued_rays, aside, ray)
        store(worker.queued_paths, aside, path)


@Stage
def bounce(worker: Worker, count: int, is_primary: int) -> None:
    """Queue the paths that go on along each kind of lobe."""
    photo, hits, zero = worker.photo, worker.hits, to_float(0)
    for is_glossy in range(2):
        goes = 0
        for at in range(0, count * HITS // WIDTH, HITS):
            way = load_many(hits, at + (GLOSSY_WAY if is_glossy else DIFFUSE_WAY), 3)
            store(hits, at + WAY, way)
            goes |= lane_bits(dot(way, way) > 0)
        if not goes:
            continue
        call(photo.evaluate, worker, count)
        for at in range(0, count * HITS // WIDTH, HITS):
            way, lobe = load_many(hits, at + WAY, 3), load_many(hits, at + (GLOSSY_SHARE if is_glossy else DIFFUSE), 4)
            red, green, blue, slot, index, bounces, _, cone, blur = load_many(hits, at + THROUGHPUT, 9)
            throughput, bounces = product((red, green, blue), scaled(lobe[0:3], 1 / lobe[3])), float_bits(bounces) + 1
            most = maximum(maximum(throughput[0], throughput[1]), throughput[2])
            survives = (dot(way, way) > 0) & (most > 0) & (most < 1e6) & (bounces < _MOST_BOUNCES)
            if not is_primary:
                odds = minimum(most * _ROULETTE_SCALE, where(bounces > _LONG, _LONG_ODDS, 1.0))
                throughput, survives = scaled(throughput, 1 / odds), survives & (pair(worker, at, CHOICES)[1] < odds)

            is_through = dot(load_many(hits, at + NORMAL, 3), way) < 0
            lift = load(hits, at + CLEARANCE) * where(is_through, -1.0, 1.0)
            origin = plus_scaled(load_many(hits, at + POINT, 3), load_many(hits, at + FACE_NORMAL, 3), lift)
            blur = where(is_through, blur, maximum(blur, 0)) if is_glossy else to_float(photo.least_roughness)
            slot = float_bits(slot) + is_primary * (GLOSSY if is_glossy else BOUNCED)
            note = hashed(float_bits(index) + bounces * 0x3779B1 + photo.seed)
            store_rows(worker.spill, 0, 2 * WIDTH, (*origin, *way, to_float(1e30), note, zero, zero, zero, zero))
            path = (*throughput, slot, index, bounces, lobe[3], cone, blur, zero, zero, zero)
            store_rows(worker.spill, WIDTH, 2 * WIDTH, path)
            queued, kept = worker.queued, lane_bits(survives)
            for number in range(WIDTH):
                store(worker.queued_rays, queued * RAY, load(worker.spill, 2 * number * WIDTH))
                store(worker.queued_paths, queued * PATH, load(worker.spill, (2 * number + 1) * WIDTH))
                queued += kept >> number & 1
            worker.queued = queued
