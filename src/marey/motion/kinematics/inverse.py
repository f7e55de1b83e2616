"""Inverse kinematics within joint limits: damped least squares (Levenberg-Marquardt), restarted where it gets stuck."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from marey.jit.compiler import inline, kernel
from marey.jit.vectors import cross, dot, plus, scaled
from marey.maths.arrays import Floats
from marey.motion.kinematics.chain import Chain, column, fill_jacobian, place_frames

_RESTARTS, _MOST_STEPS = 200, 100
_PATHS = 24
"""How many solutions for a path's first goal are followed, in search of one that needs no jump."""
_TURNING = 0.3
_EXACT = 1e-20
"""A squared error, in the chain's lengths, past which rounding is all that is left."""
_STALLED = 1e-3
"""A step that takes less than this share off the squared error ends a descent."""
_CLEARLY_NEARER = 0.9
"""A restart that misses too must shrink the squared error by this factor, to be worth the jump."""


class Problem(NamedTuple):
    """What all goals share. The arrays at the end are scratch memory."""

    chain: Chain
    limits: Floats
    """(values, 2)."""
    spans: Floats
    """A large change of each value: a radian, or the chain's length."""
    periods: Floats
    """A full turn for each value that then gives the same pose, and otherwise 0."""
    length: float
    turning: float
    """How much a radian of error counts, beside the chain's length. 0 leaves the rotation free."""
    tolerance: float
    restarts: Floats
    """(restarts, values): numbers from 0 to 1."""
    frames: Floats
    jacobian: Floats
    errors: Floats
    system: Floats
    poses: Floats


def solve(
    chain: Chain, limits: Floats, start: Floats, goals: Floats, tolerance: float, *, rotate: bool
) -> tuple[Floats, Floats]:
    """The values (goals, joints) that bring the chain's tip to each of the matrices `goals`, or as near as is found.

    Also gives each miss (goals, 2), as a distance and an angle. Each goal is sought from the pose of the one before.
    """
    count, scale = len(start), np.linalg.norm(chain.links[0, :3, 0])
    length = np.linalg.norm(chain.links[1:, :3, 3], axis=1).sum() or 1.0
    spans, periods = np.ones(count), np.full(count, math.tau)
    spans[chain.columns[~chain.turns & (chain.multipliers != 0)]] = length
    periods[chain.columns[(chain.multipliers % 1 != 0) | ~chain.turns & (chain.multipliers != 0)]] = 0
    scratch = map(np.empty, (chain.links.shape, (6, count), (2, 6), (7, 6), (3, count)))
    weights = float(scale * length), _TURNING * rotate
    problem = Problem(chain, limits, spans, periods, *weights, tolerance, _restarts(count), *scratch)
    values, misses = np.tile(start, (len(goals), 1)), np.empty((len(goals), 2))
    _follow(problem, start, goals, values, misses)
    return values, misses


@lru_cache(8)
def _restarts(count: int) -> Floats:
    """The same for every call, so that answers repeat."""
    return np.random.default_rng(0).random((_RESTARTS, count))


@kernel
def _follow(problem: Problem, start: Floats, goals: Floats, values: Floats, misses: Floats) -> None:
    """Look for a path that needs no restart after its first goal. Failing that, restart wherever it helps."""
    first_try = 0
    for path in range(_PATHS + 1):
        jumps = path == _PATHS or len(goals) == 1
        for goal in range(len(goals)):
            before = values[goal - 1] if goal else start
            tries = (0 if goal or jumps else first_try), (_RESTARTS if jumps or not goal else 1)
            tried = _seek(problem, before, goals[goal], tries, values[goal], misses[goal])
            first_try = first_try if goal else tried
            if not jumps and max(misses[goal, 0], misses[goal, 1]) > problem.tolerance:
                break
        else:
            return


@inline
def _seek(problem: Problem, start: Floats, goal: Floats, tries: tuple[int, int], best: Floats, miss: Floats) -> int:
    """Descend from `start`, and then from poses ever further from it. Give the number of the next try."""
    pose, least = problem.poses[0], math.inf
    miss[0] = miss[1] = math.inf
    for number in range(*tries):
        for j in range(len(pose)):
            lower, upper, spread = problem.limits[j, 0], problem.limits[j, 1], number * problem.spans[j]
            here = min(max(start[j], lower), upper)
            spread = spread if upper - lower < math.inf else min(spread, math.pi * problem.spans[j])
            low, high = max(here - spread, lower), min(here + spread, upper)
            pose[j] = low + problem.restarts[number, j] * (high - low)
        squared = _descend(problem, goal)
        for j in range(len(pose)):
            period = problem.periods[j]
            if period > 0:
                unwound = pose[j] - period * math.floor((pose[j] - start[j]) / period + 0.5)
                pose[j] = unwound if problem.limits[j, 0] <= unwound <= problem.limits[j, 1] else pose[j]
        distance, angle = _measure(problem, pose, goal, problem.errors[0])
        reached = max(distance, angle) <= problem.tolerance
        if reached or squared < _CLEARLY_NEARER * least:
            least, miss[0], miss[1] = squared, distance, angle
            for j in range(len(pose)):
                best[j] = pose[j]
        if reached:
            return number + 1
    return tries[1]


@inline
def _descend(problem: Problem, goal: Floats) -> float:
    """Move `poses[0]` to a local minimum of the squared error, and give that."""
    pose, trial, error, trial_error = problem.poses[0], problem.poses[1], problem.errors[0], problem.errors[1]
    squared, damping = math.inf, 0.1
    for j in range(len(pose)):
        trial[j] = pose[j]
    for _ in range(_MOST_STEPS):
        _measure(problem, trial, goal, trial_error)
        now = 0.0
        for i in range(6):
            now += trial_error[i] ** 2
        if now < squared:
            stalled, squared, damping = now > (1 - _STALLED) * squared, now, damping / 2
            for j in range(len(pose)):
                pose[j] = trial[j]
            if stalled or squared < _EXACT:
                break
            fill_jacobian(problem.chain, problem.frames, problem.jacobian)
            for i in range(6):
                error[i] = trial_error[i]
                for j in range(len(pose)):
                    problem.jacobian[i, j] *= problem.spans[j] * (1 / problem.length if i < 3 else problem.turning)
        elif damping > 1e6:
            break
        else:
            damping *= 8
        # Damping in proportion to the error (Sugihara 2011) is safe at singularities, and vanishes at the goal.
        _step(problem, damping * squared + 1e-12)
    return squared


@inline
def _measure(problem: Problem, pose: Floats, goal: Floats, error: Floats) -> tuple[float, float]:
    """Set the weighted error (6,) of a pose, and give its distance and angle from the goal."""
    place_frames(problem.chain, pose, problem.frames)
    tip = problem.frames[-1]
    gap = plus(column(goal, 3), scaled(column(tip, 3), -1.0))
    # For a rotation, the sum of (old axis x new axis) is 2 sin(angle) along its axis, and the trace 1 + 2 cos(angle).
    axis, trace = (0.0, 0.0, 0.0), 0.0
    for index in range(3):
        old = column(tip, index)
        old = scaled(old, 1 / math.sqrt(dot(old, old)))
        axis, trace = plus(axis, cross(old, column(goal, index))), trace + dot(old, column(goal, index))
    sine = math.sqrt(dot(axis, axis))
    angle = math.atan2(sine, trace - 1) if problem.turning else 0.0
    axis = scaled(axis, 1 / sine) if sine > 0 else (1.0, 0.0, 0.0)
    for i in range(3):
        error[i], error[3 + i] = gap[i] / problem.length, problem.turning * angle * axis[i]
    return math.sqrt(dot(gap, gap)), angle


@inline
def _step(problem: Problem, damping: float) -> None:
    """Set `poses[1]` to `poses[0]` + J' (J J' + damping)^-1 error. A value that would pass a limit stops there."""
    pose, trial, free, jacobian = problem.poses[0], problem.poses[1], problem.poses[2], problem.jacobian
    system, left = problem.system, problem.system[6]
    for j in range(len(pose)):
        free[j], trial[j] = 1.0, pose[j]
    stopped = True
    while stopped:  # The others then make up for it.
        for i in range(6):
            left[i] = problem.errors[0, i]
            for j in range(len(pose)):
                left[i] -= (1 - free[j]) * jacobian[i, j] * (trial[j] - pose[j]) / problem.spans[j]
            for k in range(i + 1):
                total = damping if i == k else 0.0
                for j in range(len(pose)):
                    total += free[j] * jacobian[i, j] * jacobian[k, j]
                system[i, k] = total
        _cholesky_solve(system, left)
        stopped = False
        for j in range(len(pose)):
            if free[j]:
                wanted = pose[j]
                for i in range(6):
                    wanted += problem.spans[j] * jacobian[i, j] * left[i]
                trial[j] = min(max(wanted, problem.limits[j, 0]), problem.limits[j, 1])
                if trial[j] != wanted:
                    free[j], stopped = 0.0, True


@inline
def _cholesky_solve(lower: Floats, vector: Floats) -> None:
    """Solve a positive definite 6x6 system in place, from its lower triangle."""
    for i in range(6):
        for j in range(i + 1):
            total = lower[i, j]
            for k in range(j):
                total -= lower[i, k] * lower[j, k]
            lower[i, j] = total / lower[j, j] if j < i else math.sqrt(total)
        for k in range(i):
            vector[i] -= lower[i, k] * vector[k]
        vector[i] /= lower[i, i]
    for i in range(5, -1, -1):
        for k in range(i + 1, 6):
            vector[i] -= lower[k, i] * vector[k]
        vector[i] /= lower[i, i]
