"""From traced rays to hits: which rays met something, where, and what it is made of."""

from marey.backends.raytrace.hits import blend, corner_normal, hit_on
from marey.backends.raytrace.layout import (
    FLAGS,
    LIMIT,
    MATRIX,
    MISSED,
    NOTE,
    PLACEMENT,
    POSITION,
    RAY,
    REACH,
    REMAINDER,
)
from marey.backends.raytrace.meshes import NORMAL_STEPS, TRIANGLE
from marey.backends.raytrace.paths import floor
from marey.backends.raytrace.paths.layout import (
    APRON,
    BEHIND,
    BLUR,
    BOUNCES,
    COAT_NORMAL,
    COLOR,
    CONE,
    DISTANCE,
    FLOOR,
    HITS,
    PATH,
    PDF,
    POINT,
    SLOT,
    SLOT_BITS,
    THROUGHPUT,
    TILE_BITS,
    TILE_WIDTH,
    TO_EYE,
    TRIANGLE_ROW,
    WEIGHTS,
    Worker,
)
from marey.backends.raytrace.paths.lighting import deposit, sky_radiance
from marey.backends.raytrace.paths.sampler import fraction, hashed
from marey.backends.raytrace.traversal import in_frame
from marey.drawlist.draws import DOUBLE_SIDED, FLAT, HOLD_OUT, MATERIAL_SIZE
from marey.jit.compiler import inline
from marey.jit.lanes import (
    WIDTH,
    absolute,
    all_lanes,
    any_lane,
    float_bits,
    from_bits,
    iota,
    lane_bits,
    maximum,
    to_float,
    where,
)
from marey.jit.memory import gather, gather_rows, load, load_many, read, store, write
from marey.jit.stages import Stage, call
from marey.jit.vectors import Vector, dot, either, minus, plus, plus_scaled, product, scaled, times

_ROUNDING = 1.5e-6
"""A dozen of float32's steps, as a share of a coordinate."""
_BLUR_SPREAD = 0.1


@Stage
def sort_hits(worker: Worker, count: int, is_primary: int) -> int:
    """Give the rays that escaped their light, and list the rest. Primary rays come from the camera."""
    photo, tracer, found = worker.photo, worker.tracer, 0
    for first in range(0, count, WIDTH):
        ray = gather_rows(tracer.rays, (iota() + first) * RAY, 8)
        path = gather_rows(worker.paths, (iota() + first) * PATH, PATH)
        instances, distance = load(tracer.instances, first), load(tracer.distances, first)
        is_ray, slots = (iota() < count - first) & (ray[LIMIT] > 0), float_bits(path[SLOT // WIDTH])
        escapes, past = is_ray & (instances == MISSED), to_float(1)
        slots = where(escapes, slots, 0)
        if is_primary and photo.kept.size:
            pixels = gather(worker.pixels, slots >> SLOT_BITS)
            past = gather(
                photo.kept,
                ((pixels >> TILE_BITS) + worker.y) * (photo.stride - 2 * APRON) + (pixels & TILE_WIDTH - 1) + worker.x,
            )
        elif photo.floor_radius:
            to_floor, alpha = floor.crossing(photo, ray[0:3], ray[3:6])
            if is_primary:  # As in a fast picture, the floor hides nothing.
                lands = escapes & (alpha > 0) & (to_floor < distance)
                past = where(lands, 1 - alpha, 1)
            else:
                lands = (fraction(hashed(float_bits(ray[NOTE]))) < alpha) & (to_floor < distance)
                past = where(lands, 0.0, 1.0)
            instances = where(lands, FLOOR, instances)
            store(tracer.instances, first, instances)
            store(tracer.distances, first, where(lands, to_floor, distance))

        if (not is_primary or (photo.shows_environment and not photo.catches)) and any_lane(escapes):
            sky = scaled(sky_radiance(photo, ray[3:6]), to_float(not is_primary))
            if is_primary or photo.aim_at_environment:
                store(worker.spill, 0, (*ray[3:6], path[PDF // WIDTH]))
                call(photo.look_at_environment, worker, is_primary)
                sky = plus(sky, load_many(worker.spill, 0, 3))
            sky = either((path[BLUR // WIDTH] < 0) & (photo.backdrop[3] > 0), photo.backdrop[0:3], sky)
            is_indirect = float_bits(path[BOUNCES // WIDTH]) > 1
            deposit(
                worker,
                slots,
                scaled(product(path[0:3], sky), where(escapes, past, 0)),
                is_indirect,
                path[BLUR // WIDTH],
            )

        kept = lane_bits(is_ray & (instances != MISSED))
        for lane_number in range(WIDTH):
            write(worker.met, found, first + lane_number)
            found += kept >> lane_number & 1
    store(worker.met, found, read(worker.met, 0))
    return found


@Stage
def find_surfaces(worker: Worker, count: int, is_primary: int) -> None:
    """Fill in the hits, up to their materials' constants. Spare lanes repeat a hit, and carry no light."""
    photo, tracer, hits, zero = worker.photo, worker.tracer, worker.hits, to_float(0)
    for first in range(0, count, WIDTH):
        at, rays = first // WIDTH * HITS, load(worker.met, first)
        ray, path = gather_rows(tracer.rays, rays * RAY, 8), gather_rows(worker.paths, rays * PATH, PATH)
        instances, distance, direction = gather(tracer.instances, rays), gather(tracer.distances, rays), ray[3:6]
        spread = maximum(path[BLUR // WIDTH], 0) * _BLUR_SPREAD + photo.pixel_size * (not photo.orthographic)
        cone, on_floor = path[CONE // WIDTH] + distance * spread, instances == FLOOR
        store(hits, at + THROUGHPUT, (*scaled(path[0:3], where(iota() < count - first, 1.0, 0.0)), *path[3:9]))
        store(hits, at + CONE, cone)
        store(hits, at + TO_EYE, scaled(direction, to_float(-1)))
        store(hits, at + DISTANCE, (distance, from_bits(instances)))

        point, face_normal, normal = plus_scaled(ray[0:3], direction, distance), photo.floor_normal, photo.floor_normal
        color, emission, one = photo.floor_color, (zero, zero, zero), to_float(1)
        alpha, metallic, roughness, lit, behind, bulge = one, zero, one, one, zero, zero
        reach = absolute(photo.floor_axes[11]) + absolute(point[0]) + absolute(point[1]) + absolute(point[2])
        if any_lane(on_floor):
            point = plus_scaled(point, normal, where(on_floor, -floor.height_of(photo, point), 0))
            if is_primary:
                color = floor.color_at(photo, point, direction, cone)
                alpha = floor.crossing(photo, ray[0:3], direction)[1]
        if not all_lanes(on_floor):
            instances, rows = maximum(instances, 0), gather(tracer.triangles, rays)
            rows = where(on_floor, 0, rows)
            triangle = gather_rows(photo.world.triangles, rows * TRIANGLE, TRIANGLE)
            placement = gather_rows(photo.world.placements, instances * PLACEMENT, PLACEMENT)
            near, along = in_frame(placement[0:16], point, (zero, zero, zero), direction)
            hit = hit_on(triangle, placement[0:16], near, along)
            local = blend(triangle[0:3], triangle[3:6], triangle[6:9], hit.weights)
            matrix, flags = placement[MATRIX:REACH], float_bits(placement[FLAGS])
            point = either(on_floor, point, plus(times(matrix, local), placement[POSITION:REMAINDER]))
            face_normal, normal = either(on_floor, normal, hit.face_normal), either(on_floor, normal, hit.normal)
            rise = dot(times(matrix, _bulge(triangle, local, hit.weights)), face_normal)
            bulge = where(on_floor | (flags & FLAT != 0), 0, maximum(rise, 0))
            reach, behind = (
                where(on_floor, reach, placement[REACH]),
                where(hit.behind & ~on_floor, 1.0, 0.0),
            )
            store(hits, at + WEIGHTS, hit.weights)
            store(hits, at + TRIANGLE_ROW, from_bits(rows))

            material = gather_rows(photo.materials, instances * MATERIAL_SIZE, 12)
            color, lit = either(on_floor, color, material[0:3]), where(on_floor, 1, material[7])
            alpha = where(on_floor, alpha, where(flags & HOLD_OUT != 0, 0, material[3]))
            metallic, roughness = where(on_floor, 0, material[4]), where(on_floor, 1, material[5])
            emission = either(on_floor | (hit.behind & (flags & DOUBLE_SIDED == 0)), emission, material[8:11])
        store(hits, at + POINT, (*point, *face_normal, *normal))
        store(hits, at + BEHIND, (behind, reach * _ROUNDING + 1e-30, bulge))
        store(hits, at + COLOR, (*color, alpha, metallic, roughness, lit, *emission))
        store(hits, at + COAT_NORMAL, normal)


@inline
def _bulge(triangle: Vector, point: Vector, weights: Vector) -> Vector:
    """From a point to the surface that the corners' normals describe (Hanika 2021, "Hacking the shadow terminator")."""
    a, b, c = corner_normal(triangle[9:11]), corner_normal(triangle[11:13]), corner_normal(triangle[13:15])
    depths = (
        dot(minus(triangle[0:3], point), a),
        dot(minus(triangle[3:6], point), b),
        dot(minus(triangle[6:9], point), c),
    )
    return blend(a, b, c, scaled(product(depths, weights), to_float(1 / NORMAL_STEPS**2)))
