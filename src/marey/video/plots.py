"""Plots of joint values that run with a video. They are drawn once, and each frame shows how far it has come."""

import math
from array import array
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import product
from os.path import commonprefix
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from marey.maths.arrays import Floats, Pixels, Size
from marey.motion.model import Model
from marey.motion.names import unknown
from marey.rendering.text import ELLIPSIS, elided, font_for, rounded_box
from marey.video.animation import AnimatedSubject, Series
from marey.video.layout import Box

Rgb = tuple[int, ...]

_MOST_IN_COLUMN, _MOST = 8, 32
_FINE = 3
"""Curves are drawn this many times too large, and shrunk to make them smooth."""
_AHEAD = 0.27
"""The strength of the part of a curve that is still to come."""
_LEAST_RANGE = 0.05
"""So that a joint at rest does not have its noise blown up."""
_UNIT = 2.2
"""The room for the unit after a title, in ems."""
_MOST_READINGS, _READING = 2, 3.3
"""How many curves have their present values written out, and the width of each in ems."""


class Theme(NamedTuple):
    paper: Rgb
    rule: Rgb
    note: Rgb
    ink: Rgb


LIGHT = Theme((251, 252, 253), (226, 230, 236), (118, 127, 141), (38, 44, 55))
DARK = Theme((17, 20, 28), (42, 48, 62), (132, 142, 160), (226, 231, 240))


class _Curve(NamedTuple):
    color: Rgb
    values: Floats
    y: Floats
    """For each frame, in pixels."""


class _Plot(NamedTuple):
    box: Box
    x: Floats
    curves: list[_Curve]
    has_readings: bool


class Plots:
    """One plot for each joint that a pattern names, with a curve for each model and ghost that has it."""

    def __init__(self, patterns: str | Sequence[str], animations: Sequence[AnimatedSubject]) -> None:
        self._logs = {animation: {series: array("d") for series in animation.series} for animation in animations}
        models = [each.model for animation in animations for each in animation.series]
        known = list(dict.fromkeys(name for model in models for name in model.joint_names))
        names: dict[str, None] = {}
        for pattern in [patterns] if isinstance(patterns, str) else patterns:
            if not (found := [name for name in known if name == pattern or fnmatchcase(name, pattern)]):
                raise unknown("joint", pattern, known)
            names |= dict.fromkeys(found)
        if len(names) > _MOST:
            raise ValueError(f"there is room to plot {_MOST} joints, not {len(names)}")
        self._names = list(names)
        self.columns = math.ceil(len(names) / _MOST_IN_COLUMN)
        self._wanted = {
            series: {name: column for column, name in enumerate(series.model.joint_names) if name in names}
            for log in self._logs.values()
            for series in log
        }

    def note(self, animation: AnimatedSubject, number: int) -> None:
        """Keep the values of an animation's present pose, which is that of this frame."""
        for series, log in self._logs[animation].items():
            columns = list(self._wanted[series].values())
            log[number * len(columns) :] = array("d", series.model.joint_values[columns])

    def lay_out(self, size: Size, times: Floats, theme: Theme) -> None:
        rows = math.ceil(len(self._names) / self.columns)
        width, height = size[0] // self.columns, size[1]
        self._em = em = max(9, round(min(height / 44, width / 24, height / rows / 7)))
        self._theme, self._font = theme, font_for(em, "0")
        self._dot = Image.fromarray((255 * rounded_box(side := em * 3 // 5 | 1, side, side)).astype(np.uint8))
        pitch = min((height - 2.9 * em) / rows, 0.75 * width)
        if pitch < 3 * em or width < 10 * em:
            raise ValueError(f"{len(self._names)} plots do not fit in {size[0]}x{size[1]} pixels: give a larger size")
        margin = (height - rows * pitch - 1.7 * em) / 2
        self._pen = ImageDraw.Draw(axes := Image.new("RGB", size, theme.paper))
        start, span = times[0], np.ptp(times) or 1.0
        self._plots = []
        titles = _titles(self._names, round(width - 5.4 * em) - _UNIT * em, em)
        for number, name in enumerate(self._names):
            column, row = divmod(number, rows)
            top = margin + row * pitch + 2.2 * em
            box = Box(*map(round, (column * width + 3.8 * em, top, width - 5.4 * em, pitch - 2.5 * em)))
            for tick, label in _ticks(start, start + span, box.width / (4.2 * em)):
                x = box.left + round((tick - start) / span * box.width)
                self._pen.line([x, box.top, x, box.top + box.height], theme.rule)
                if row == rows - 1 or number == len(self._names) - 1:
                    self._note((x, box.top + box.height + 0.65 * em), f"{label} s", "mt")
            x_of_frames = box.left + (times - start) / span * box.width
            self._plots.append(self._draw_axes(name, titles[number], box, x_of_frames))
        inked = self._inked(axes)
        self._behind, self._ahead = np.asarray(inked), np.asarray(Image.blend(axes, inked, _AHEAD))

    def draw(self, number: int) -> Pixels:
        pixels, em = self._ahead.copy(), self._em
        for box, x, *_ in self._plots:
            past = box._replace(left=box.left - em // 3, width=round(x[number]) - box.left + em // 3)
            past.of(pixels)[:] = past.of(self._behind)
        pen = ImageDraw.Draw(picture := Image.fromarray(pixels))
        for box, x, curves, has_readings in self._plots:
            now, right = round(x[number]), box.left + box.width
            pen.line([now, box.top, now, box.top + box.height], self._theme.note)
            for color, values, y in curves:
                picture.paste(color, (now - self._dot.width // 2, round(y[number]) - self._dot.height // 2), self._dot)
                if has_readings:
                    reading = f"{round(values[number], 2) + 0:.2f}"
                    pen.text((right, box.top - 0.55 * em), reading, color, self._font, anchor="rs")
                    right -= round(_READING * em)
        return np.asarray(picture)

    def _curves_of(self, name: str) -> Iterator[tuple[Series, Floats]]:
        """Ghosts come first, to lie underneath."""
        logs = [(series, log) for each in self._logs.values() for series, log in each.items()]
        for series, log in sorted(logs, key=lambda pair: not pair[0].is_ghost):
            if name in (names := list(self._wanted[series])):
                yield series, np.reshape(log, (-1, len(names)))[:, names.index(name)]

    def _draw_axes(self, name: str, title: str, box: Box, x: Floats) -> _Plot:
        em, curves = self._em, list(self._curves_of(name))
        low, high = min(values.min() for _, values in curves), max(values.max() for _, values in curves)
        spare = 0.05 * (high - low) + max(_LEAST_RANGE - (high - low), 0) / 2 + 0.35 * em / box.height * (high - low)
        ends, rows = (low - spare, high + spare), (box.top + box.height, box.top)
        for tick, label in _ticks(*ends, min(box.height / (1.25 * em), 5)):
            y = round(np.interp(tick, ends, rows))
            self._pen.line([box.left, y, box.left + box.width, y], self._theme.rule)
            self._note((box.left - 0.55 * em, y), label, "rm")
        font, baseline = font_for(em, title), box.top - 0.55 * em
        room, readings = box.width - _UNIT * em, _READING * em * len(curves)
        has_readings = len(curves) <= _MOST_READINGS and font.getlength(name) + readings <= room
        self._pen.text((box.left, baseline), title, self._theme.ink, font, anchor="ls")
        self._note((box.left + font.getlength(title) + 0.4 * em, baseline), _unit_of(name, curves[0][0].model), "ls")
        drawn = [
            _Curve(
                tuple(round(255 * channel) for channel in series.color),
                np.broadcast_to(values, len(x)),
                np.broadcast_to(np.interp(values, ends, rows), len(x)),
            )
            for series, values in curves
        ]
        return _Plot(box, x, drawn, has_readings)

    def _note(self, place: tuple[float, float], text: str, anchor: str) -> None:
        self._pen.text(place, text, self._theme.note, font_for(round(0.82 * self._em), text), anchor=anchor)

    def _inked(self, axes: Image.Image) -> Image.Image:
        inked, pad = axes.copy(), self._em // 3
        for box, x, curves, _ in self._plots:
            for curve in curves:
                mask = Image.new("L", ((box.width + 2 * pad) * _FINE, box.height * _FINE))
                points = (_thinned(x - box.left + pad, curve.y - box.top) + 0.5) * _FINE
                ImageDraw.Draw(mask).line(points.ravel().tolist(), 255, max(round(_FINE * self._em / 7.5), 4), "curve")
                inked.paste(curve.color, (box.left - pad, box.top), mask.reduce(_FINE))
        return inked


def _thinned(x: Floats, y: Floats) -> Floats:
    """(N, 2): the points of a curve or, if it has many to a pixel, the lowest and highest in each column."""
    starts = np.flatnonzero(np.diff(np.floor(x), prepend=-1))
    if len(x) <= 4 * len(starts):
        return np.column_stack([x, y])
    extremes = np.column_stack([np.minimum.reduceat(y, starts), np.maximum.reduceat(y, starts)])
    return np.column_stack([x[starts].repeat(2), extremes.ravel()])


def _ticks(low: float, high: float, most: float) -> list[tuple[float, str]]:
    """Round values from `low` to `high`, with their labels: as many as fit, but two if that can be."""
    decade, ticks = math.floor(math.log10(high - low)), list[tuple[float, str]]()
    for exponent, digit in product(range(decade, decade - 3, -1), (5, 2, 1)):
        step = digit * 10.0**exponent
        counts = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
        if len(counts) > most and len(ticks) >= 2:
            break
        ticks = [(count * step, f"{count * step:.{max(-exponent, 0)}f}") for count in counts]
    return ticks


def _titles(names: Sequence[str], room: float, em: int) -> list[str]:
    """The names, shortened to fit. Those that would then look alike lose the start that they share."""

    def shortened(name: str) -> str:
        return elided(name, lambda text: font_for(em, text).getlength(text), room)

    alike: dict[str, list[str]] = {}
    for name in names:
        alike.setdefault(shortened(name), []).append(name)
    titles: dict[str, str] = {}
    for shown, group in alike.items():
        shared = commonprefix(group)  # noqa: RUF071 - these are not paths
        titles |= {name: shortened(ELLIPSIS + name.removeprefix(shared)) if group[1:] else shown for name in group}
    return [titles[name] for name in names]


def _unit_of(name: str, model: Model) -> str:
    joint = model.joints.get(name)
    return "m" if (joint.kind == "prismatic" if joint else name.endswith((".x", ".y", ".z"))) else "rad"
