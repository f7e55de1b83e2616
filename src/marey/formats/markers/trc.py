"""TRC: Motion Analysis's table of markers, which OpenSim and Pose2Sim use."""

import math
import re
from pathlib import Path

import numpy as np

from marey import limits
from marey.formats.contents import Contents
from marey.formats.errors import warn
from marey.formats.logs.cells import GAPS, is_comment, likeliest_delimiter, numbers, split, with_content
from marey.formats.logs.timing import seconds
from marey.formats.markers.markers import MOST_MARKERS, marker_names, metres_in, with_gaps
from marey.formats.numerals import number
from marey.formats.options import LoadOptions
from marey.formats.sequences.figures import Recording, figure
from marey.formats.text import read_text
from marey.maths.arrays import Floats

_SETTINGS, _LABELS, _AXES = (re.compile(rf"\W*{word}", re.IGNORECASE) for word in ("DataRate", "Frame", r"X\d*\b"))
_ROUNDING = 0.0051
"""Seconds. Some programs write times with two decimals."""


def read(path: Path, options: LoadOptions) -> Contents:
    lines = read_text(path).split("\n")
    rows = [(index + 1, lines[index]) for index in with_content(lines)]
    rows = [row for row in rows if not is_comment(row[1])]
    start = next((index for index, (_, line) in enumerate(rows) if _SETTINGS.match(line)), len(rows))
    if len(rows) < start + 3 or not _LABELS.match(rows[start + 2][1]):
        raise ValueError("it needs a line that starts with DataRate, a line of values, and one that starts with Frame#")
    delimiter = likeliest_delimiter(rows[start + 1][1])
    keys, stated, labels = (split(line, delimiter) for _, line in rows[start : start + 3])
    settings = dict(zip(map(str.lower, keys), stated, strict=False))
    margin = next(index for index, label in enumerate(labels) if label)
    labels = labels[margin + 2 :]
    # A label stands over its three columns, and may be empty. Some programs write the labels side by side.
    labels = list(filter(None, labels)) if any(labels[1::3]) or any(labels[2::3]) else labels[::3]
    named = max((index + 1 for index, label in enumerate(labels) if label), default=0)

    body = [row for row in rows[start + 3 :] if not _AXES.match(row[1])]
    if not body:
        raise ValueError("it has no frames")
    places, lines = map(list, zip(*body, strict=True))
    count = max(named, (max(len(split(lines[row], delimiter)) for row in (0, -1)) - margin - 2) // 3)
    limits.check("markers", count, MOST_MARKERS)
    limits.check("frames", len(lines), limits.FRAMES)
    values = _values(lines, places, delimiter, margin + 2 + 3 * count)[:, margin:]
    points = with_gaps(values[:, 2:].reshape(len(values), count, 3))
    points = points[:, : max([named, *(np.flatnonzero(np.isfinite(points).any(axis=(0, 2))) + 1)])]
    if not points.size:
        raise ValueError("it has no markers")
    if len(points) < (declared := number(settings.get("numframes", ""))) - 1:
        warn(path, f"it declares {declared:,.0f} frames but holds {len(points):,}")
    recording = Recording(
        {path.stem: points},
        times=_times(values, number(settings.get("datarate", "")), places),
        names=marker_names(labels, points.shape[1]),
        metres=metres_in(settings.get("units", ""), points),
        usual_up="y",
    )
    return figure(recording, options)


def _values(lines: list[str], places: list[int], delimiter: str, width: int) -> Floats:
    """A row may stop short, where its last markers were not seen."""
    values = numbers(lines, places, delimiter, width)
    for row in np.flatnonzero(np.isnan(values).any(axis=1)).tolist():
        cells = split(lines[row], delimiter)
        for column in np.flatnonzero(np.isnan(values[row, : len(cells)])).tolist():
            if cells[column].casefold() not in GAPS and "#" not in cells[column]:  # as in Microsoft's -1.#IND
                raise ValueError(f"line {places[row]}: column {column + 1} holds {cells[column]!r:.40}, not a number")
    return values


def _times(values: Floats, rate: float, places: list[int]) -> Floats:
    """By the rate, unless the Time column, which is rounded, tells another story."""
    stamps, has_rate = values[:, 1], 0 < rate < math.inf
    if has_rate:
        even = np.arange(len(stamps)) / rate
        if not (np.abs(stamps - stamps[0] - even) > 2 * _ROUNDING).any() or not (np.diff(stamps) > 0).any():
            return even
    return seconds("Time (s)", stamps, lambda row: f"line {places[row]}")
