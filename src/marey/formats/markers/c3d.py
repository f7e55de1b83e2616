"""C3D: blocks of 512 bytes that hold a header, groups of parameters, and then frames of markers and analogue data."""

import math
from itertools import count as counting
from pathlib import Path

import numpy as np

from marey import limits
from marey.formats.contents import Contents
from marey.formats.errors import note, warn
from marey.formats.markers.markers import MOST_MARKERS, marker_names, metres_in, with_gaps
from marey.formats.options import LoadOptions
from marey.formats.resources import read_bytes
from marey.formats.sequences.figures import Recording, figure

_BLOCK = 512
_KEY = 0x50
_INTEL, _DEC, _MIPS = 84, 85, 86
_LAST_FRAME = 65535
"""The most that the header can count. Longer trials state their length in a parameter."""
_NOT_PLACES = ("ANGLES", "FORCES", "MOMENTS", "POWERS", "SCALARS", "REACTIONS")
"""Vicon stores its models' results among the markers, and lists their labels under these names."""


class _File:
    def __init__(self, data: bytes) -> None:
        start = (data[0] - 1) * _BLOCK if len(data) >= _BLOCK and data[1] == _KEY else -1
        if not 0 < start < len(data) - 4 or data[start + 3] not in (_INTEL, _DEC, _MIPS):
            raise ValueError("it is not a C3D file, or its header is cut short")
        self.data, self._processor = data, data[start + 3]
        self._order = ">" if self._processor == _MIPS else "<"
        self._parameters = self._read_parameters(start + 4)

    def integers(self, at: int, count: int, kind: str = "u2") -> np.ndarray:
        if at + count * int(kind[1]) > len(self.data):
            raise ValueError(f"it is cut short at byte {len(self.data):,}")
        return np.frombuffer(self.data, self._order + kind, count, at)

    def reals(self, at: int, count: int) -> np.ndarray:
        if self._processor != _DEC:
            return self.integers(at, count, "f4")
        # A VAX number has its halves the other way round, and an exponent that is greater by two.
        return self.integers(at, 2 * count).reshape(-1, 2)[:, ::-1].copy().view("<f4").ravel() / 4

    def numbers(self, name: str) -> list[float]:
        at, size, shape = self._parameters.get(name, (0, -1, ()))
        if size not in (1, 2, 4):
            return []
        count = math.prod(shape)
        return (self.reals(at, count) if size == 4 else self.integers(at, count, f"u{size}")).tolist()

    def words(self, name: str) -> list[str]:
        at, size, shape = self._parameters.get(name, (0, 1, ()))
        if size != -1:
            return []
        width, text = shape[0] if shape else 1, self.integers(at, math.prod(shape), "u1").tobytes()
        words = (text[start : start + width] for start in range(0, len(text), width or 1))
        return [word.decode(errors="replace").strip("\0 ") for word in words]

    def _read_parameters(self, at: int) -> dict[str, tuple[int, int, tuple[int, ...]]]:
        """For each "GROUP:NAME", where its values are, the bytes in each (or -1 for text), and their shape."""
        groups, found = {}, {}
        while at + 2 <= len(self.data):
            length, group = self.integers(at, 2, "i1").tolist()
            if not length or not group:
                break
            start, at = at + 2, at + 2 + abs(length)
            name, step = self.data[start:at].decode("latin-1").upper(), self.integers(at, 1).item()
            if group < 0:
                groups[-group] = name
            else:
                size, rank = self.integers(at + 2, 2, "i1").tolist()
                found[group, name] = at + 4 + abs(rank), size, tuple(self.data[at + 4 : at + 4 + abs(rank)])
            if not step:
                break
            at += step
        return {f"{groups.get(group)}:{name}": place for (group, name), place in found.items()}


@np.errstate(all="ignore")  # Any bits may stand where a marker was not seen.
def read(path: Path, options: LoadOptions) -> Contents:
    file = _File(read_bytes(path))
    count, analogue, first, last = file.integers(2, 4).tolist()
    scale, rate = (file.reals(at, 1).item() for at in (12, 20))
    rate = rate if rate > 0 else next(iter(file.numbers("POINT:RATE")), 0)
    if not count:
        raise ValueError("it has no markers")
    if not 0 < rate < math.inf:
        raise ValueError(f"its rate of frames must be more than 0, not {rate:g}")
    limits.check("markers", count, MOST_MARKERS)

    start, width = max(file.integers(16, 1).item() - 1, 0) * _BLOCK, 4 * count + analogue
    room = max(len(file.data) - start, 0) // (width * (4 if scale < 0 else 2))
    declared = _long_count(file, room) if last == _LAST_FRAME else last - first + 1
    if (frames := min(declared, room)) < 1:
        raise ValueError("it has no frames")
    if frames < declared - 1:
        warn(path, f"it declares {declared:,} frames but holds {frames:,}")
    limits.check("frames", frames, limits.FRAMES)
    # A negative scale marks floating-point data, and a negative fourth value a marker that was not seen.
    words = file.reals(start, frames * width) if scale < 0 else file.integers(start, frames * width, "i2")
    markers = words.reshape(frames, width)[:, : 4 * count].reshape(frames, count, 4).astype(float)
    points = with_gaps(np.where(markers[..., 3:] < 0, np.nan, markers[..., :3] * (1 if scale < 0 else scale)))

    labels = file.words("POINT:LABELS")
    for page in counting(2):
        if not (more := file.words(f"POINT:LABELS{page}")):
            break
        labels += more
    names, results = (
        marker_names(labels, count),
        {label for kind in _NOT_PLACES for label in file.words(f"POINT:{kind}")},
    )
    places = [index for index, name in enumerate(names) if name not in results]
    if len(places) < count:
        note(path, f"{count - len(places)} of its points are angles, forces or the like, and are not drawn")
    if not places:
        raise ValueError("it has no markers")
    recording = Recording(
        {path.stem: points[:, places]},
        fps=rate,
        names=[names[index] for index in places],
        metres=metres_in("".join(file.words("POINT:UNITS")[:1]), points),
        usual_up="y" if file.words("POINT:Y_SCREEN") == ["+Y"] else "z",
    )
    return figure(recording, options)


def _long_count(file: _File, room: int) -> int:
    first, last = (file.numbers(f"TRIAL:ACTUAL_{end}_FIELD") for end in ("START", "END"))
    if len(first) == len(last) == 2:
        return int(last[0] - first[0] + (last[1] - first[1]) * 2**16) + 1
    return int(next(iter(file.numbers("POINT:LONG_FRAMES")), room))
