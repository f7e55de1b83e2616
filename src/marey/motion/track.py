"""One property of one node or joint, keyed over time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from marey import limits
from marey.maths.arrays import Floats, as_floats, frozen, require_finite
from marey.maths.quaternion import Quaternion, RotationLike, as_rotation, is_rotation
from marey.motion.interpolation import EASINGS, Easing, Keyframes
from marey.scene.attributes import Guarded
from marey.scene.edits import one_of
from marey.scene.graph.node import Node

Target: TypeAlias = Node | str | None

_KEY_SHAPES: dict[str, tuple[int | str, ...]] = {
    "position": (3,),
    "rotation": (4,),
    "scale": (3,),
    "weights": ("morphs",),
    "vertices": ("vertices", 3),
    "joint": (),
    "joint_rotation": (4,),
}
ROTATIONS = ("rotation", "joint_rotation")
JOINT_CHANNELS = ("joint", "joint_rotation")


class Track(Guarded):
    """The values that one channel of `target` takes at `times`. Before the first key and after the last, it holds.

    Args:
        target: A node, a node's name, a joint's name, or None for a model's base.
        channel: "position", "rotation" or "scale" of a node, "weights" or "vertices" of a mesh, "joint", or the
            "joint_rotation" of a ball or floating joint.
        times: Seconds that never fall. A time that is given twice makes a jump.
        values: One for each time. Rotations are a batch or a list; a scale may be one number.
        interpolation: "step", "linear" (for rotations, steadily and by the short way) or "cubic".
        tangents: For "cubic", the rates per second that arrive at each key and that leave it, as in glTF (x, y, z, w
            for rotations). Without them, the curve passes smoothly through the keys.
        easing: Reshapes the time from each key to the next: "ease-in", "ease-out", "ease-in-out", or a function that
            takes an array of shares from 0 to 1.
    """

    _fixed = ("target", "channel", "times", "keys", "interpolation", "easing")

    degrees = False
    """A joint track's values are in degrees if the joint proves to be one that turns."""

    def __init__(
        self,
        target: Target,
        channel: str,
        times: ArrayLike,
        values: ArrayLike | RotationLike | list[RotationLike],
        *,
        interpolation: str = "linear",
        tangents: tuple[ArrayLike, ArrayLike] | None = None,
        easing: str | Easing | None = None,
    ) -> None:
        self.channel = one_of(*_KEY_SHAPES)(channel, "channel")
        if not isinstance(target, str if channel in JOINT_CHANNELS else Target):
            wanted = "a joint's name" if channel in JOINT_CHANNELS else "a node, a node's name or None"
            raise TypeError(f"the target of a {channel} track must be {wanted}, not {target!r:.80}")
        self.target = target
        self.interpolation = one_of("step", "linear", "cubic")(interpolation, "interpolation")
        self.easing = easing if easing is None or callable(easing) else one_of(*EASINGS)(easing, "easing")
        self.times = as_times(times)
        self.keys = self._as_keys(_xyzw(values) if self.is_rotation else values, "values")
        """The values as a read-only array (times, width). Rotations are x, y, z, w."""
        self._tangents = None
        if tangents is not None:
            if interpolation != "cubic":
                raise ValueError(f'tangents need interpolation="cubic", not {interpolation!r}')
            arriving, leaving = self._tangents = tuple(self._as_keys(each, "tangents") for each in tangents)
            if not arriving.shape == leaving.shape == self.keys.shape:
                raise ValueError(f"the tangents of {self} must have the shape of its values")
        elif self.is_rotation:
            vars(self)["keys"] = same_hemisphere(self.keys)

    @property
    def is_rotation(self) -> bool:
        """Whether the keys are quaternions."""
        return self.channel in ROTATIONS

    def sample(self, time: ArrayLike) -> Any:
        """The value at one time, or the values at an array of times."""
        times = as_floats(time, "time")
        require_finite(times, "time")
        return as_value(self.channel, Keyframes([self])(times)[..., 0, :])

    def slopes(self) -> tuple[Floats, ...]:
        """The rates that arrive at each key and leave it: those given, or that of the line between its neighbours."""
        if self._tangents is not None:
            return self._tangents
        places = np.arange(len(self.times))
        gaps = np.diff(self.times) > 0  # The keys on either side of a jump are not neighbours.
        before, after = places - np.append(False, gaps), places + np.append(gaps, False)
        spans = (self.times[after] - self.times[before])[:, None]
        slopes = (self.keys[after] - self.keys[before]) / np.where(spans > 0, spans, 1)
        return slopes, slopes

    def on(self, target: Target) -> Track:
        """The same keys for another target."""
        return self._with(target=target)

    def in_radians(self) -> Track:
        """A joint track's keys, converted from degrees."""
        return self._with(keys=frozen(np.radians(self.keys)), degrees=False)

    def __str__(self) -> str:
        label = "the base" if self.target is None else repr(getattr(self.target, "name", None) or self.target)
        return f"the {self.channel} track of {label}"

    def __repr__(self) -> str:
        return f"<Track {self.channel} of {self.target!r}, {len(self.times)} {self.interpolation} keys>"

    def _with(self, **changes: Any) -> Track:
        track = object.__new__(type(self))
        vars(track).update(vars(self), **changes)
        return track

    def _as_keys(self, values: Any, what: str) -> Floats:
        name = f"the {what} of {self}"
        # Vertices are drawn in single precision, and a long sequence of them fills memory.
        keys: Any = np.array(values, np.float32) if self.channel == "vertices" else as_floats(values, name).copy()
        if keys.ndim == 1 and self.channel in ("scale", "weights"):
            keys = np.repeat(keys[:, None], 3 if self.channel == "scale" else 1, axis=1)
        shape = (len(self.times), *_KEY_SHAPES[self.channel])
        if keys.ndim != len(shape) or any(a != b for a, b in zip(keys.shape, shape, strict=True) if type(b) is int):
            wanted = ", ".join(map(str, shape))
            raise ValueError(f"{name} must have shape ({wanted}), a row for each time, not {keys.shape}")
        require_finite(keys, name)
        return frozen(keys.reshape(len(keys), -1))


def track_for_each(
    targets: Sequence[Target], channel: str, times: ArrayLike, values: Floats | Quaternion
) -> list[Track]:
    """A track for each target, from `values` (targets, times, ...). Checking them all at once is far quicker."""
    if not targets:
        return []
    keys = same_hemisphere(values.as_xyzw()) if isinstance(values, Quaternion) else np.array(values, order="C")
    require_finite(keys, f"the {channel} keys")
    first = Track(targets[0], channel, times, values[0])
    keys = frozen(keys).reshape(-1, *first.keys.shape)
    return [first._with(target=target, keys=row) for target, row in zip(targets, keys, strict=True)]


def as_times(value: ArrayLike) -> Floats:
    """A read-only array of one or more finite times that never fall."""
    times = as_floats(value, "times")
    if times.ndim != 1 or not len(times):
        raise ValueError(f"times must be a list of one or more numbers, not of shape {times.shape}")
    limits.check("keys", len(times), limits.FRAMES)
    require_finite(times, "times")
    if (falls := times[1:] < times[:-1]).any():
        key = int(falls.argmax()) + 1
        raise ValueError(f"times must never fall, but key {key} is at {times[key]:g} s, after {times[key - 1]:g} s")
    return times if times.flags.owndata and not times.flags.writeable else frozen(times.copy())


def as_value(channel: str, keys: Floats) -> Any:
    """Rows of `Track.keys`, in the form that the channel's property has."""
    if channel in ROTATIONS:
        return Quaternion.from_xyzw(keys)
    if channel == "vertices":
        return keys.reshape(*keys.shape[:-1], -1, 3)
    return keys[..., 0][()] if channel == "joint" else keys


def _xyzw(values: Any) -> Floats:
    listed = isinstance(values, list | tuple) and values and is_rotation(values[0])
    return (Quaternion.stack(values) if listed else as_rotation(values)).as_xyzw()


def same_hemisphere(xyzw: Floats) -> Floats:
    """Choose between each q and -q, which are one rotation, so that neighbours are joined by the short way."""
    flips = np.einsum("...j,...j->...", xyzw[..., 1:, :], xyzw[..., :-1, :]) < 0
    if not flips.any():
        return xyzw
    return frozen(xyzw * np.cumprod(np.insert(1.0 - 2 * flips, 0, 1.0, axis=-1), axis=-1)[..., None])
