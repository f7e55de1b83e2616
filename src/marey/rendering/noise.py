"""The errors of a sensor that measures distance."""

import math
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from marey.scene.edits import fraction, not_negative

Seed = Any
"""What `numpy.random.default_rng` takes, such as a whole number or a `Generator`, apart from None."""


@dataclass(frozen=True)
class Noise:
    """Gaussian error in a distance d, with the standard deviation `constant + linear d + quadratic d^2`.

    A lidar's is about constant, and a stereo camera's is quadratic. A share `dropout` of the readings is lost.
    """

    constant: float = 0.0
    linear: float = 0.0
    quadratic: float = 0.0
    dropout: float = 0.0

    def __post_init__(self) -> None:
        for name in (field.name for field in fields(self)):
            vars(self)[name] = (fraction if name == "dropout" else not_negative)(getattr(self, name), name)

    def applied(self, distances: np.ndarray, seed: Seed, lost: float) -> np.ndarray:
        """Readings of `distances`, in which `lost` means none. A reading's error does not depend on the others."""
        if seed is None:
            raise TypeError("noise needs a seed, such as the frame's number, or a NumPy Generator")
        random, exact = np.random.default_rng(seed), np.where(distances < math.inf, distances, 0)
        deviations = self.constant + exact * (self.linear + exact * self.quadratic)
        noisy = exact + deviations * random.standard_normal(exact.shape, np.float32)
        is_kept = (exact > 0) & (noisy > 0) & (random.random(exact.shape, np.float32) >= self.dropout)
        return np.where(is_kept, noisy, lost).astype(distances.dtype)


def as_noise(noise: Noise | float) -> Noise:
    """A number is a constant standard deviation."""
    return noise if isinstance(noise, Noise) else Noise(not_negative(noise, "noise"))
