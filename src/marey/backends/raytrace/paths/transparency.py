"""Rays through surfaces that are not opaque.

The camera peels them off in order, and each counts by its alpha. A shadow ray is dimmed by each one. Neither makes any
noise. A bounced ray stops at one by chance.
"""

from marey.backends.raytrace.hits import candidates
from marey.backends.raytrace.layout import NO_HIT, NOTE, RAY, SECOND_NOTE, Tracer
from marey.backends.raytrace.paths.layout import ALPHA, DISTANCE, FLOOR, HITS, PATH, Worker
from marey.backends.raytrace.paths.sampler import fraction, hashed
from marey.backends.raytrace.traversal import ANY_HIT, FRONTS_ONLY
from marey.drawlist.draws import COPLANAR, DARK, HOLD_OUT
from marey.jit.bits import lowest_bit
from marey.jit.lanes import WIDTH, any_lane, float_bits, lane, lane_bits, lowest_lane, to_float, where
from marey.jit.memory import read, store, write
from marey.jit.stages import Stage

THROUGH_GLASS = 4
"""A mode of shadow rays. No bounced ray can find a punctual light, so its light goes straight through glass."""
OPACITY = 4
"""A row of `WorldData.opacities`: alpha, and the red, green and blue that glass lets through."""

_SAME_PLACE = 1e-5


@Stage
def see_through(tracer: Tracer, ray: int, instance: int, leaf: int) -> None:
    """The world's filter."""
    world, (distance, alpha) = tracer.world, candidates(tracer, instance, leaf)
    alpha *= read(world.opacities, instance * OPACITY)
    note, is_held_out = read(tracer.rays, ray * RAY + NOTE), read(world.flags, instance) & HOLD_OUT != 0
    if tracer.mode & FRONTS_ONLY:
        # The notes are the distance and the instance of the last layer.
        distance, last = distance * (1 - COPLANAR), read(tracer.rays, ray * RAY + SECOND_NOTE)
        stops = (alpha > DARK) & (distance > note * (1 - _SAME_PLACE if instance > last else 1 + _SAME_PLACE))
    elif is_held_out:
        stops = alpha < 0
    elif tracer.mode & ANY_HIT:
        stops = (distance < NO_HIT) & (alpha < 0)
        while any_lane(distance < 0.5 * NO_HIT):
            nearest = lowest_lane(distance)
            share = lane(alpha, lowest_bit(lane_bits(distance == nearest)))
            for channel in range(3):
                clear = read(world.opacities, instance * OPACITY + 1 + channel) * (tracer.mode & THROUGH_GLASS != 0)
                write(
                    tracer.tints, 4 * ray + channel, read(tracer.tints, 4 * ray + channel) * (1 - share * (1 - clear))
                )
            distance = where(distance > nearest * (1 + _SAME_PLACE), distance, NO_HIT)
    else:
        stops = fraction(hashed(float_bits(distance) ^ float_bits(to_float(note)))) < alpha
    store(tracer.spill, 0, where(stops & (distance < 0.5 * NO_HIT), distance, NO_HIT))


@Stage
def peel(worker: Worker, count: int) -> int:
    """Keep the camera's rays that can see past their hits, and give their number. They start from the eye again."""
    tracer, kept = worker.tracer, 0
    for hit in range(count):
        at, ray = hit // WIDTH * HITS + hit % WIDTH, read(worker.met, hit)
        instance = read(tracer.instances, ray)
        left = read(worker.paths, ray * PATH) * (1 - read(worker.hits, at + ALPHA))
        if left > DARK and instance != FLOOR and not read(tracer.world.flags, instance) & HOLD_OUT:
            for word in range(RAY):
                write(tracer.rays, kept * RAY + word, read(tracer.rays, ray * RAY + word))
                write(worker.paths, kept * PATH + word, left if word < 3 else read(worker.paths, ray * PATH + word))
            write(tracer.rays, kept * RAY + NOTE, read(worker.hits, at + DISTANCE))
            write(tracer.rays, kept * RAY + SECOND_NOTE, instance)
            kept += 1
    return kept
