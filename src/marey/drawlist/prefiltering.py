"""A panorama blurred for each roughness (Karis 2013, "Real shading in Unreal Engine 4"), and the light that stands out.

A rasteriser cannot tell which directions are blocked. So the brightest part of the panorama, its key, casts shadows
as a directional light would, and the maps have a fourth channel: how much of their light goes where that is hidden.
"""

import math
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from marey.drawlist.lighting import PunctualLight
from marey.drawlist.octahedral import framed, resampled
from marey.drawlist.snapshot import Snapshot
from marey.scene.color import BLACK, Color
from marey.scene.panorama import Panorama, directions_of

SIDES = 512, 128, 64, 64, 32, 32, 32
"""Of the maps for even steps of roughness from 0 to 1. The last is also the irradiance, over pi."""

_KEY_REACH = math.radians(32)
_LEAST_KEY = 0.12
"""A key gives at least this share of the light on a surface that faces it."""


class Key(NamedTuple):
    toward: np.ndarray
    color: Color
    """What 1 in the fourth channel stands for."""
    angle: float
    """The angular diameter of a disc that is as widely spread."""


class Prefiltered(NamedTuple):
    atlas: np.ndarray
    """(rows, columns, 4) float32: the `framed` octahedral maps, one under another."""
    levels: np.ndarray
    """(len(SIDES), 4) float32: the first row of each, its side, and two spare."""
    key: Key | None


_known: WeakKeyDictionary[Panorama, Prefiltered] = WeakKeyDictionary()


def prefiltered(panorama: Panorama) -> Prefiltered:
    return _known.get(panorama) or _known.setdefault(panorama, _prefilter(panorama))


def with_key_light(snapshot: Snapshot) -> Snapshot:
    """If its environment has a key, a last light is added to cast that key's shadows. It gives no light of its own."""
    lighting, environment = snapshot.lighting, snapshot.lighting.environment
    if environment is None or (key := prefiltered(environment.panorama).key) is None:
        return snapshot
    direction = -key.toward @ environment.panorama_from_world
    light = PunctualLight(BLACK, tuple(direction.tolist()), shadows=True, angle=key.angle)
    return replace(snapshot, lighting=lighting._replace(lights=(*lighting.lights, light)))


def _prefilter(panorama: Panorama) -> Prefiltered:
    if panorama.is_even:
        return Prefiltered(framed(panorama.pixels[:1, :1]), np.array([(0, 1, 0, 0)] * len(SIDES), np.float32), None)
    sharp = _resized(panorama.pixels, SIDES[0] // 2)
    key, amounts = _key_of(sharp)
    sharp = np.dstack([sharp, amounts])
    maps = [resampled(sharp, SIDES[0])]
    for level, side in enumerate(SIDES[1:], 1):
        alpha = (level / (len(SIDES) - 1)) ** 2
        maps.append(resampled(_blurred(_resized(sharp, max(side, 64)), alpha), side))
    atlas = np.concatenate([np.pad(framed(each), ((0, 0), (0, SIDES[0] - len(each)), (0, 0))) for each in maps])
    rows = np.cumsum([0, *np.add(SIDES[:-1], 2)])
    return Prefiltered(atlas, np.column_stack([rows, SIDES, np.zeros((len(SIDES), 2))]).astype(np.float32), key)


def _key_of(pixels: np.ndarray) -> tuple[Key | None, np.ndarray]:
    """The key, which is what rises over the mean near the brightest direction, and how much of it each pixel holds."""
    directions, areas = directions_of(*pixels.shape[:2]), _solid_angles(*pixels.shape[:2])
    brightness, glow = pixels.mean(axis=-1), _blurred(_resized(pixels, 64), 0.15).sum(axis=-1)
    brightest = directions_of(*glow.shape).reshape(-1, 3)[glow.argmax()]
    near = ((directions @ brightest - math.cos(_KEY_REACH)) * 30).clip(0, 1)
    amounts = near * np.maximum(brightness - (brightness * areas).sum() / (4 * math.pi), 0)
    pull, total = np.tensordot(amounts * areas, directions), (amounts * areas).sum()
    if total <= _LEAST_KEY * (brightness * areas * np.maximum(directions @ brightest, 0)).sum():
        return None, np.zeros_like(amounts)
    color = np.tensordot(amounts * areas / np.maximum(brightness, 1e-30), pixels) / total
    angle = 2 * math.acos(min(2 * np.linalg.norm(pull) / total - 1, 1))
    return Key(pull / np.linalg.norm(pull), tuple(color.tolist()), angle), amounts


def _blurred(pixels: np.ndarray, alpha: float) -> np.ndarray:
    """The mean of a panorama, weighted by D(h) n.l around each direction n = v.

    Between two rows the weights depend only on the difference in longitude, so each pair is a circular convolution.
    """
    height, width, _ = pixels.shape
    sines, _, cosines = directions_of(height, 1)[:, 0].T
    turns = np.cos(np.arange(width // 2 + 1, dtype=np.float32) * (2 * np.pi / width))
    n_dot_l = np.outer(cosines, cosines)[..., None] + np.outer(sines, sines)[..., None] * turns
    weights = np.maximum(n_dot_l, 0) / ((1 + n_dot_l) * (alpha**2 - 1) + 2) ** 2 * sines[:, None]
    spectra = np.fft.hfft(weights, width)[..., : width // 2 + 1].transpose(2, 0, 1)
    waves = np.ascontiguousarray(np.fft.rfft(pixels.astype(float), axis=1).swapaxes(0, 1))
    sums = np.fft.irfft((spectra @ waves.view(float)).view(complex).swapaxes(0, 1), width, axis=1)
    return np.maximum(sums / spectra[0].sum(axis=1)[:, None, None], 0).astype(np.float32)


def _resized(pixels: np.ndarray, height: int) -> np.ndarray:
    """A panorama twice as wide as `height`, with the same light in all."""
    edges = [np.linspace(0, 1, count + 1) for count in (height, len(pixels), 2 * height, pixels.shape[1])]
    rows, columns = _overlaps(*(-np.cos(np.pi * each) for each in edges[:2])), _overlaps(*edges[2:])
    return np.ascontiguousarray(np.tensordot(np.tensordot(rows, pixels, 1), columns, (1, 1)).swapaxes(1, 2))


def _overlaps(new: np.ndarray, old: np.ndarray) -> np.ndarray:
    """The share of each interval between the `new` edges that lies in each between the `old`."""
    lengths = np.minimum(new[1:, None], old[1:]) - np.maximum(new[:-1, None], old[:-1])
    return (np.maximum(lengths, 0) / np.diff(new)[:, None]).astype(np.float32)


def _solid_angles(height: int, width: int) -> np.ndarray:
    return np.diff(-np.cos(np.linspace(0, np.pi, height + 1)))[:, None] * (2 * np.pi / width)
