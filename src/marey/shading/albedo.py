"""Directional albedos: the share of even light that each lobe sends toward the eye. They have no closed form.

A table is `SIZE` roughnesses by `SIZE` square roots of n.v, each from 0 to 1, with four numbers in an entry.
"""

from functools import cache
from typing import Any

import numpy as np

from marey.jit.compiler import inline
from marey.jit.lanes import Floats, Ints, absolute, floor, minimum, sqrt, to_int, where
from marey.jit.memory import gather_rows
from marey.jit.vectors import Vector, saturate
from marey.shading.brdf import LEAST_ALPHA, LEAST_SHEEN_ALPHA
from marey.shading.textures import blend_quads

SIZE = 24
_GLASS_STEPS, _MOST_CONTRAST = 7, 0.6
"""Glass has so many tables each side of eta = 1, evenly spaced in the root of |eta - 1| / (eta + 1), up to that."""
_KNOTS, _WALKS, _MOST_FACETS = 6, 500, 7
"""The entries along each side of a table for which rays walk among the facets, the rays for each, and their steps."""

_ROUGHNESS = np.linspace(0, 1, SIZE, dtype=np.float32)[:, None, None]
_ALPHA = np.maximum(_ROUGHNESS**2, LEAST_ALPHA)
_N_DOT_V = np.maximum(_ROUGHNESS[..., 0] ** 2, 1e-4)


@cache
def albedo_tables(glass: bool = False) -> np.ndarray:
    """The table for `reflection_albedos`, followed if need be by those for `glass_albedo`."""
    if not glass:
        return np.stack(np.broadcast_arrays(*_ggx_reflection(), _sheen()), axis=-1, dtype=np.float32)[None]
    steps, facets = np.linspace(-1, 1, 2 * _GLASS_STEPS + 1), _visible_normals(_ALPHA, _N_DOT_V, *_lattice(233))
    contrasts = (_MOST_CONTRAST * steps * abs(steps)).tolist()
    return np.array([*albedo_tables(), *(_glass(*facets, (1 + each) / (1 - each)) for each in contrasts)], np.float32)


@inline
def reflection_albedos(tables: np.ndarray, n_dot_v: Floats, roughness: Floats) -> Vector:
    """a, b, the mean of a + b over the hemisphere, and the albedo of a white sheen.

    GGX with Schlick's Fresnel has the albedo f0 a + f90 b (Karis 2013, "Real shading in Unreal Engine 4").
    """
    return _look_up(tables, to_int(0), n_dot_v, roughness)


@inline
def glass_albedo(tables: np.ndarray, n_dot_v: Floats, roughness: Floats, eta: Floats, specular: Floats) -> Vector:
    """What clear glass reflects and refracts together at a single facet: if it is solid, and if it is a thin wall.

    The third number is the share of the light that meets several facets of a solid which ends on the eye's side.
    """
    step = sqrt(saturate(absolute(eta - 1) / (eta + 1) * (1 / _MOST_CONTRAST))) * _GLASS_STEPS
    before, onward = _between(_GLASS_STEPS + where(eta < 1, -step, step), 2 * _GLASS_STEPS)
    a, b = _look_up(tables, before + 1, n_dot_v, roughness), _look_up(tables, before + 2, n_dot_v, roughness)
    low, high = a[0] + specular * a[1], b[0] + specular * b[1]
    return low + (high - low) * onward, a[2], (a[3] + (b[3] - a[3]) * onward) * where(eta < 1, 1, specular)


@inline
def _look_up(tables: np.ndarray, table: Ints, n_dot_v: Floats, roughness: Floats) -> Vector:
    column, right = _between(sqrt(saturate(n_dot_v)) * (SIZE - 1), SIZE - 1)
    row, down = _between(saturate(roughness) * (SIZE - 1), SIZE - 1)
    at = 4 * ((table * SIZE + row) * SIZE + column)
    return blend_quads(gather_rows(tables, at, 8), gather_rows(tables, at + 4 * SIZE, 8), right, down)


@inline
def _between(place: Floats, last: int) -> tuple[Ints, Floats]:
    before = minimum(floor(place), last - 1)
    return to_int(before), place - before


def _lattice(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Points that fill the unit square evenly. `count` is a Fibonacci number."""
    steps = np.arange(count) + 0.5
    return (steps / count).astype(np.float32), (steps * (5**0.5 - 1) / 2 % 1).astype(np.float32)


def _visible_normals(
    alpha: np.ndarray, n_dot_v: np.ndarray, u: np.ndarray, turn: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """n.h and v.h for facets as the eye sees them (Dupuy and Benyoub 2023, "Sampling visible GGX normals")."""
    sine = np.sqrt(1 - n_dot_v**2)
    length = np.hypot(alpha * sine, n_dot_v)
    eye_x, eye_z = alpha * sine / length, n_dot_v / length
    z = (1 - u) * (1 + eye_z) - eye_z
    radius = np.sqrt(np.maximum(1 - z * z, 0))
    x, y, z = alpha * (radius * np.cos(2 * np.pi * turn) + eye_x), alpha * radius * np.sin(2 * np.pi * turn), z + eye_z
    length = np.sqrt(x * x + y * y + z * z + 1e-30)
    return z / length, ((x * sine + z * n_dot_v) / length).clip(1e-6, 1)


def _lambda(cosine: np.ndarray) -> np.ndarray:
    """Smith's, for GGX. It is huge for a direction on the wrong side."""
    return (np.sqrt(1 + _ALPHA**2 * (1 / cosine.clip(1e-9, 1) ** 2 - 1)) - 1) / 2


def _ggx_reflection() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    n_dot_h, v_dot_h = _visible_normals(_ALPHA, _N_DOT_V, *_lattice(610))
    masked, shadowed = _lambda(_N_DOT_V), _lambda(2 * v_dot_h * n_dot_h - _N_DOT_V)
    leaving = (1 + masked) / (1 + masked + shadowed)
    whole, b = leaving.mean(axis=-1), (leaving * (1 - v_dot_h) ** 5).mean(axis=-1)
    weights = _N_DOT_V[:, 0] * np.gradient(_N_DOT_V[:, 0])
    weights[-1] /= 2
    return whole - b, b, np.average(whole, axis=1, weights=weights)[:, None]


def _sheen() -> np.ndarray:
    (root, turn), alpha = _lattice(610), np.maximum(_ALPHA, LEAST_SHEEN_ALPHA)
    n_dot_l = root * root  # The lobe hugs the horizon, so the samples do too.
    l_dot_v = np.sqrt((1 - n_dot_l**2) * (1 - _N_DOT_V**2)) * np.cos(np.pi * turn) + n_dot_l * _N_DOT_V
    sine2 = (1 - (n_dot_l + _N_DOT_V) ** 2 / np.maximum(2 + 2 * l_dot_v, 1e-9)).clip(0, 1)
    d, v = (2 + 1 / alpha) * sine2 ** (0.5 / alpha), 0.25 / (n_dot_l + _N_DOT_V - n_dot_l * _N_DOT_V)
    return (d * v * n_dot_l * 2 * root).mean(axis=-1)


def _glass(n_dot_h: np.ndarray, v_dot_h: np.ndarray, eta: float) -> np.ndarray:
    """Entries: the albedo where `specular` is 0, what 1 adds to that, that of a thin wall, and `_turned_back`."""
    inner, fresnel = _refraction(v_dot_h, eta)
    reflected = 1 / (1 + _lambda(2 * v_dot_h * n_dot_h - _N_DOT_V))
    refracted = np.where(inner > 0, 1 / (1 + _lambda(_N_DOT_V / eta - (v_dot_h / eta - inner) * n_dot_h)), reflected)
    parts = refracted, fresnel * (reflected - refracted), reflected
    return np.stack([*(part.mean(axis=-1) for part in parts), _turned_back(eta)], axis=-1)


def _refraction(v_dot_h: np.ndarray, eta: Any) -> tuple[np.ndarray, np.ndarray]:
    """The cosine of the refracted ray, or 0 if there is none, and Fresnel's reflectance."""
    inner = np.sqrt(np.maximum(1 - (1 - v_dot_h**2) / eta**2, 0))
    s, p = (v_dot_h - eta * inner) / (v_dot_h + eta * inner), (eta * v_dot_h - inner) / (eta * v_dot_h + inner)
    return inner, (s * s + p * p) / 2


@np.errstate(over="ignore", under="ignore")
def _turned_back(eta: float) -> np.ndarray:
    """Of the light that meets several facets, the share that leaves on the side that it came from.

    Rays walk at random among the facets (Heitz et al. 2016, "Multiple-scattering microfacet BSDFs with the Smith
    model"). Each has a `rise`, the cosine of its way away from the surface, and a `height`, the share of the surface
    that is below it. Both are as seen from the side that it is on. What would leave is taken off its weight instead.
    The share changes slowly, so it is found for a few entries and blended between them.
    """
    chance, knots = np.random.default_rng(0), np.linspace(0, 1, _KNOTS, dtype=np.float32)
    shape = _KNOTS, _KNOTS, _WALKS
    alpha, rise = np.maximum(knots[:, None, None] ** 2, 0.01), -np.maximum(knots[:, None] ** 2, 0.01)
    height, weight, is_back, gone = np.float32(1), np.float32(1), np.ones(shape, bool), np.zeros((2, _KNOTS, _KNOTS))
    for step in range(_MOST_FACETS):
        flight, u, turn, side = chance.random((4, *shape), np.float32)
        hidden = (np.sqrt(rise * rise * (1 - alpha * alpha) + alpha * alpha) / rise - 1) / 2
        leaving = np.where(rise > 0, height ** abs(hidden), 0)
        if step > 1:
            gone += (weight * leaving * [is_back, ~is_back]).sum(axis=-1)
        height = np.minimum(height * (1 - flight * (1 - leaving)) ** (-1 / np.where(hidden, hidden, 1)), 1)
        weight, ratio = weight * (1 - leaving), np.where(is_back, np.float32(eta), np.float32(1 / eta))
        n_dot_h, v_dot_h = _visible_normals(alpha, -rise, u, turn)
        inner, fresnel = _refraction(v_dot_h, ratio)
        passes = side >= fresnel
        rise = np.where(passes, (inner - v_dot_h / ratio) * n_dot_h - rise / ratio, 2 * v_dot_h * n_dot_h + rise)
        rise, height = np.where(rise, rise, 1e-6).clip(-0.9999, 1), np.where(passes, 1 - height, height).clip(1e-9)
        is_back ^= passes
    blend = np.maximum(1 - abs(_ROUGHNESS[..., 0] - knots) * (_KNOTS - 1), 0)
    return blend @ (gone[0] / (gone.sum(axis=0) + 1e-30)) @ blend.T
