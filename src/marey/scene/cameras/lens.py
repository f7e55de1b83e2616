"""Lens distortion as OpenCV models it, on normalised coordinates: (x / z, y / z) in the camera's OpenCV axes."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from marey.maths.arrays import Floats, as_floats, as_points, require_finite
from marey.maths.components import Components, evaluate, split

# Newton's method squares its error, so after a step this short (squared) about 1e-12 is left.
_SETTLED = 1e-13
MOST_STEPS = 30
# Newton's method overshoots from where the radial curve is flatter than this, so it never starts there.
_FLAT = 0.2
# Calibration often leaves the rational model with a pole and a zero this close, relatively. They cancel: no fold.
_CANCELLING = 0.01
GAINS = 1024
"""The length of `Lens.gains`."""


@dataclass(frozen=True)
class Lens:
    """OpenCV's radial-tangential model, or its fisheye model.

    A polynomial fitted to a real lens turns round somewhere past the picture, and would show things outside the field
    of view a second time. Past that fold, both directions give NaN.
    """

    coefficients: tuple[float, ...]
    """k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4, tau_x, tau_y; or k1 to k4 of a fisheye."""
    fisheye: bool = False

    @staticmethod
    def from_opencv(distortion: ArrayLike | None, *, fisheye: bool = False) -> Lens | None:
        """The lens of OpenCV's distortion vector, as a row or a column. None if it bends nothing."""
        values = as_floats(() if distortion is None else distortion, "distortion").ravel()
        require_finite(values, "distortion")
        if (abs(values) > 1e30).any():
            raise ValueError(f"no lens has a distortion coefficient as large as {abs(values).max():g}")
        values = np.where(abs(values) < 1e-30, 0.0, values)  # These bend nothing, and overflow the search for the fold.
        if fisheye and len(values) not in (0, 4):
            raise ValueError(f"a fisheye's distortion has 4 coefficients, k1 to k4, not {len(values)}")
        if len(values) not in (0, 4, 5, 8, 12, 14):
            raise ValueError(
                f"distortion must have 4, 5, 8, 12 or 14 coefficients, not {len(values)}:"
                " k1, k2, p1, p2[, k3[, k4, k5, k6[, s1, s2, s3, s4[, tau_x, tau_y]]]]"
            )
        if not fisheye and not values.any():
            return None
        return Lens((*values.tolist(), *[0.0] * ((4 if fisheye else 14) - len(values))), bool(fisheye))

    def distort(self, xy: ArrayLike) -> Floats:
        """Where the lens puts the rays `(..., 2)`."""
        return _on_batch(self._distort, xy)

    def extrapolate(self, xy: ArrayLike) -> Floats:
        """`distort` as OpenCV has it, carrying on past the fold."""
        return _on_batch(lambda rays: self._distort(rays, to_fold=False), xy)

    def undistort(self, xy: ArrayLike) -> Floats:
        """The rays that the lens puts at `(..., 2)`, or NaN where no ray from in front of the camera lands."""
        rays = _on_batch(self._undistort, xy)
        if self.smooth is not self:  # Beside a cancelling pole the model leaves a thin gap, which no real lens has.
            gap = np.isnan(rays[..., 0])
            rays[gap] = self.smooth.undistort(np.asarray(xy)[gap])
        return rays

    def _distort(self, xy: Components, to_fold: bool = True) -> Components:
        x, y = _with_radius(np.arctan, *xy) if self.fisheye else xy
        u, v, _, inside = bend(self.terms, x, y)
        if to_fold:
            u, v = np.where(inside, u, np.nan), np.where(inside, v, np.nan)
        return _through(self.tilt, u, v)

    def _undistort(self, xy: Components) -> Components:
        goal_u, goal_v = _through(self._untilt, *xy)
        x, y = _with_radius(lambda bent: np.interp(bent, *self._radii), goal_u, goal_v)
        found_x, found_y = np.full((2, len(x)), np.nan)
        places = np.arange(len(x))
        for _ in range(MOST_STEPS):
            u, v, jacobian, inside = bend(self.terms, x, y)
            step_x, step_y = newton_step(jacobian, goal_u - u, goal_v - v)
            x, y = x + step_x, y + step_y
            step = step_x * step_x + step_y * step_y
            going = inside & (step > _SETTLED)
            if going.all():
                continue
            settled = inside & (step <= _SETTLED)
            done = places[settled]
            found_x[done], found_y[done] = x[settled], y[settled]
            if not going.any():
                break
            x, y, goal_u, goal_v, places = x[going], y[going], goal_u[going], goal_v[going], places[going]
        return _with_radius(np.tan, found_x, found_y) if self.fisheye else (found_x, found_y)

    @cached_property
    def terms(self) -> tuple[float, ...]:
        """The radial gain's numerator (4) and denominator (3), p1 and p2, s1 to s4, and the fold's radius squared."""
        k = self.coefficients
        polynomials = (*k, *[0.0] * 9) if self.fisheye else (*k[:2], k[4], 0.0, *k[5:8], *k[2:4], *k[8:12])
        return *polynomials, self._fold**2

    @cached_property
    def gains(self) -> np.ndarray:
        """A first guess at each radius over its bent radius r, at even steps of r^2 / (1 + r^2) from 0 to 1."""
        shares = np.linspace(0, 1, GAINS).clip(1e-12, 1 - 1e-12)
        bent = np.sqrt(shares / (1 - shares))
        return (np.interp(bent, *self._radii) / bent).astype(np.float32)

    @cached_property
    def _radial(self) -> tuple[Floats, Floats]:
        """The numerator and denominator of the radial gain, as polynomials in r^2, highest power first."""
        k = self.coefficients
        above, below = (k, ()) if self.fisheye else ((k[0], k[1], k[4]), k[5:8])
        return np.trim_zeros(np.array([*above[::-1], 1.0]), "f"), np.trim_zeros(np.array([*below[::-1], 1.0]), "f")

    @cached_property
    def smooth(self) -> Lens:
        """This lens without the poles and zeros that cancel."""
        above, below = self._radial
        zeros, poles = list(np.roots(above)), []
        for pole in np.roots(below):
            twins = [zero for zero in zeros if abs(zero - pole) < _CANCELLING * abs(pole)]
            if twins:
                zeros.remove(twins[0])
            else:
                poles.append(pole)
        if len(poles) == len(below) - 1:
            return self
        # The product of (1 - r^2 / root) has the same coefficients as that of (x - 1 / root), in the other order.
        (k1, k2, k3), rest = (np.poly([1 / root for root in roots] + [0] * 3).real[1:4] for roots in (zeros, poles))
        return Lens((k1, k2, *self.coefficients[2:4], k3, *rest, *self.coefficients[8:]))

    @cached_property
    def _fold(self) -> float:
        """The radius at which the bent radius stops growing. A fisheye's radius is the angle from its axis."""
        above, below = map(np.poly1d, self.smooth._radial)
        growth = above * below + np.poly1d([2, 0]) * (above.deriv() * below - above * below.deriv())
        roots = np.concatenate([growth.roots, below.roots])
        fold = math.sqrt(roots.real[(roots.imag == 0) & (roots.real > 0)].min(initial=np.inf))
        return min(fold, math.pi / 2) if self.fisheye else fold

    @cached_property
    def _radii(self) -> tuple[Floats, Floats]:
        """Bent radii and the radii that they come from: a first guess for Newton's method."""
        above, below = self.smooth._radial
        radii = np.tan(np.linspace(0, math.atan(self._fold), 2048, endpoint=False))
        bent = radii * np.polyval(above, radii**2) / np.polyval(below, radii**2)
        steep = np.flatnonzero(np.diff(bent) > _FLAT * np.diff(radii)).max(initial=0) + 2
        return bent[:steep], radii[:steep]

    @cached_property
    def tilt(self) -> Floats | None:
        """The homography onto a tilted sensor."""
        if not any(self.coefficients[12:]):
            return None
        (cos_x, cos_y), (sin_x, sin_y) = np.cos(self.coefficients[12:]), np.sin(self.coefficients[12:])
        return np.array([[cos_x, 0, 0], [-sin_x * sin_y, cos_y, 0], [sin_y, -cos_y * sin_x, cos_y * cos_x]])

    @cached_property
    def _untilt(self) -> Floats | None:
        return None if self.tilt is None else np.linalg.inv(self.tilt).astype(float)


def bend(terms: Components, x: Floats, y: Floats) -> tuple[Floats, Floats, Components, np.ndarray]:
    """The polynomial part: (u, v), its Jacobian row by row with its determinant, and whether it has not folded.

    `terms` are a `Lens`'s. This and `newton_step` use only operators, so that kernels can run them on lanes.
    """
    k1, k2, k3, k4, q1, q2, q3 = terms[0], terms[1], terms[2], terms[3], terms[4], terms[5], terms[6]
    p1, p2, s1, s2, s3, s4 = terms[7], terms[8], terms[9], terms[10], terms[11], terms[12]
    xx, xy, yy = x * x, x * y, y * y
    rr = xx + yy
    # The radial gain, and twice its slope in r^2.
    if k3 or k4:
        gain = 1 + rr * (k1 + rr * (k2 + rr * (k3 + rr * k4)))
        slope = 2 * k1 + rr * (4 * k2 + rr * (6 * k3 + rr * (8 * k4)))
    else:
        gain, slope = 1 + rr * (k1 + rr * k2), 2 * k1 + rr * (4 * k2)
    if q1 or q2 or q3:
        divisor = 1 + rr * (q1 + rr * (q2 + rr * q3))
        gain = gain / divisor
        slope = (slope - gain * (2 * q1 + rr * (4 * q2 + rr * (6 * q3)))) / divisor
    u, v = x * gain, y * gain
    a, b, d = gain + slope * xx, slope * xy, gain + slope * yy
    if p1 or p2:
        lean = 2 * p1 * y + 2 * p2 * x
        u, v = u + x * lean + p2 * rr, v + y * lean + p1 * rr
        a, b, d = a + lean + 4 * p2 * x, b + 2 * p1 * x + 2 * p2 * y, d + lean + 4 * p1 * y
    c = b
    if s1 or s2 or s3 or s4:
        u, v = u + rr * (s1 + s2 * rr), v + rr * (s3 + s4 * rr)
        across, down = 2 * s1 + 4 * s2 * rr, 2 * s3 + 4 * s4 * rr
        a, b, c, d = a + across * x, b + across * y, c + down * x, d + down * y
    determinant = a * d - b * c
    return u, v, (a, b, c, d, determinant), (rr < terms[13]) & (determinant > 0)


def newton_step(jacobian: Components, miss_u: Floats, miss_v: Floats) -> Components:
    """The change in (x, y) that would make up for a miss in (u, v), if the lens were linear."""
    a, b, c, d, determinant = jacobian
    scale = 1 / determinant
    return (d * miss_u - b * miss_v) * scale, (a * miss_v - c * miss_u) * scale


def _on_batch(formula: Callable[[Components], Components], xy: ArrayLike) -> Floats:
    points = as_points(xy, "xy", 2)
    with np.errstate(all="ignore"):
        return evaluate(formula, split(points.reshape(-1, 2)), packed=True).reshape(points.shape)


def _with_radius(function: Callable[[Floats], Floats], x: Floats, y: Floats) -> Components:
    """(x, y) moved toward or away from the centre, to `function` of its radius."""
    radius = np.sqrt(x * x + y * y + 1e-300)  # The centre stays where it is, with no division by zero.
    gain = function(radius) / radius
    return x * gain, y * gain


def _through(homography: Floats | None, x: Floats, y: Floats) -> Components:
    if homography is None:
        return x, y
    u, v, w = (a * x + b * y + c for a, b, c in homography.tolist())
    w = np.where(w > 0, w, np.nan)
    return u / w, v / w
