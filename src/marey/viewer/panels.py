"""The panels that lie over the picture. They are laid out anew for each picture, as marks and the areas that react."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from marey.maths.arrays import Floats
from marey.scene.graph.node import Node
from marey.viewer.overlay import ACCENT, Mark, Polygon, Rect, Rgba, RoundedRect, Text, fitted, width_of
from marey.viewer.parts import Slider, name_of, path_of
from marey.viewer.player import Player

MARGIN = 12
JOINTS_WIDTH = 280
BAR_HEIGHT = 40

_SLATE: Rgba = (27, 32, 41, 228)
_POPUP: Rgba = (58, 66, 82, 255)
_BRIGHT: Rgba = (240, 243, 248, 255)
_DIM: Rgba = (164, 174, 190, 255)
_GROOVE: Rgba = (255, 255, 255, 48)
_GLOW: Rgba = (255, 255, 255, 26)
_ROW, _HEADER, _PAD, _ROUNDING = 24, 32, 12, 9
_ONE_ROW_WIDTH = 520

_PLAY = (((-4, -7), (8, 0), (-4, 7)),)
_PAUSE = (((-5, -6), (-1, -6), (-1, 6), (-5, 6)), ((2, -6), (6, -6), (6, 6), (2, 6)))
_FORWARD = (((-5, -5), (3, 0), (-5, 5)), ((3, -5), (5, -5), (5, 5), (3, 5)))
_BACK = tuple(tuple((-x, y) for x, y in shape) for shape in _FORWARD)
_OPEN, _SHUT = ((-4, 2), (0, -2), (4, 2)), ((-4, -2), (0, 2), (4, -2))


class HitArea(NamedTuple):
    """A part of a panel that reacts. `drag` is told the pointer's x, from the press until the release."""

    rect: Rect
    press: Callable[[], object] | None = None
    drag: Callable[[float], object] | None = None


class Scroll:
    """Which rows of a long list show."""

    def __init__(self) -> None:
        self.first = 0.0
        self.wanted: int | None = None
        """A row to bring into view."""

    def rows(self, count: int, room: float) -> range:
        shown = min(count, max(1, int(room // _ROW)))
        if self.wanted is not None:
            self.first, self.wanted = min(max(self.first, self.wanted - shown + 1), self.wanted), None
        self.first = min(max(self.first, 0), count - shown)
        return range(round(self.first), round(self.first) + shown)


class Panels:
    """What is open and how far it is scrolled, and the latest layout: `groups` of marks, back to front."""

    def __init__(self) -> None:
        self.joints_open, self.clips_open, self.help_open = True, False, False
        self.joint_scroll, self.clip_scroll = Scroll(), Scroll()
        self.pointer = (-1.0, -1.0)
        self.begin(0, 0)

    def begin(self, width: float, height: float) -> None:
        self._width, self._height = width, height
        self._bottom = height
        """Where the timeline begins, and the room for other panels ends."""
        self.groups: list[list[Mark]] = []
        self._areas: list[HitArea] = []
        self._lists: list[tuple[Rect, Scroll]] = []

    def area_at(self, x: float, y: float) -> HitArea | None:
        return next((area for area in reversed(self._areas) if area.rect.contains(x, y)), None)

    def scroll(self, x: float, y: float, notches: float) -> bool:
        """Turn the wheel, and say whether it was over a panel."""
        if scroll := next((scroll for rect, scroll in reversed(self._lists) if rect.contains(x, y)), None):
            scroll.first -= 2 * notches
        return self.area_at(x, y) is not None

    def toggle(self, name: str) -> None:
        setattr(self, name, not getattr(self, name))

    def timeline(self, player: Player, act: Callable[[str], object]) -> None:
        """The bar along the bottom. Its buttons `act` as their keys do. If it is narrow, its slider gets a row."""
        is_stacked = bool(player.names) and self._width < _ONE_ROW_WIDTH
        right, y = self._width - MARGIN, self._height - MARGIN - BAR_HEIGHT / 2
        self._bottom = top = y - BAR_HEIGHT / 2 - _ROW * is_stacked
        left = MARGIN if player.names else right - BAR_HEIGHT
        self._panel(Rect(left, top, right - left, self._height - MARGIN - top))
        self._button(Rect.around(right - 20, y, 14), partial(act, "h"))
        self._add(Text(right - 20, y, "?", _BRIGHT, 15, 0.5))
        if not player.names:
            return
        buttons = ("left", _BACK), ("space", _PAUSE if player.playing else _PLAY), ("right", _FORWARD)
        for index, (key, icon) in enumerate(buttons):
            self._button(Rect.around(x := left + 22 + 30 * index, y, 14), partial(act, key))
            self._add(*(Polygon(x, y, shape, _BRIGHT if key == "space" else _DIM) for shape in icon))

        several = len(player.names) > 1
        padding = 36 if several else 16
        room = right - left - 140 - padding if is_stacked else self._width / 5
        menu_width = padding + max(0, min(max(width_of(fitted(name, 170)) for name in player.names[:100]), room))
        menu = Rect(right - 40 - menu_width, y - 14, menu_width, 28)
        if several:
            self._button(menu, partial(self._open_clips, player.choice), lit=True)
            self._add(Polygon(menu.left + menu.width - 13, y, _SHUT if self.clips_open else _OPEN, _DIM, 1.5))
        self._add(Text(menu.left + 9, y, fitted(player.names[player.choice], menu.width - padding + 1), _BRIGHT))

        if is_stacked:
            self._scrubber(player, left + 16, right - 14, top + 17, _ROW)
        else:
            self._scrubber(player, left + 112, menu.left - 14, y, BAR_HEIGHT)

    def clips(self, player: Player) -> None:
        """The list that opens from the timeline, if it is open."""

        def choose(index: int) -> None:
            player.choice, player.playing, self.clips_open = index, True, False

        if not self.clips_open:
            return
        bottom = self._bottom - 6
        rows = self.clip_scroll.rows(len(player.names), bottom - MARGIN - 12)
        rect = Rect(max(0, self._width - MARGIN - 240), bottom - 6 - len(rows) * _ROW, 200, len(rows) * _ROW)
        self._areas.append(HitArea(Rect(0, 0, self._width, self._height), partial(self.toggle, "clips_open")))
        self._panel(Rect(rect.left, rect.top - 6, rect.width, rect.height + 12), _POPUP)
        self._list(rect, self.clip_scroll, rows, len(player.names))
        for place, index in enumerate(rows):
            row = Rect(rect.left + 6, rect.top + place * _ROW, rect.width - 14, _ROW)
            self._button(row, partial(choose, index))
            color = _BRIGHT if index == player.choice else _DIM
            self._add(Text(row.left + 8, row.top + _ROW / 2, fitted(player.names[index], row.width - 16), color))

    def joints(self, sliders: Sequence[Slider], selected: Node | None, move: Callable[[Slider, float], object]) -> None:
        if not sliders:
            return
        width = min(JOINTS_WIDTH, max(self._width - 2 * MARGIN, 140)) if self.joints_open else 86
        room = self._bottom - 2 * MARGIN - _HEADER - 6
        rows = self.joint_scroll.rows(len(sliders), room) if self.joints_open else range(0)
        left, right = self._width - MARGIN - width, self._width - MARGIN
        self._panel(Rect(left, MARGIN, width, _HEADER + (len(rows) * _ROW + 6 if rows else 0)))
        self._areas.append(HitArea(Rect(left, MARGIN, width, _HEADER), partial(self.toggle, "joints_open")))
        self._add(Text(left + _PAD, y := MARGIN + _HEADER / 2, "Joints", _BRIGHT))
        self._add(Polygon(right - 17, y, _OPEN if rows else _SHUT, _DIM, 1.5))
        self._list(Rect(left, MARGIN + _HEADER, width, len(rows) * _ROW), self.joint_scroll, rows, len(sliders))
        values = sliders[0].model.joint_values
        for place, slider in enumerate(sliders[rows.start : rows.stop]):
            y = MARGIN + _HEADER + (place + 0.5) * _ROW
            value, span = values[slider.column], slider.upper - slider.lower or 1.0
            if is_selected := slider.node is selected:
                self._add(RoundedRect(Rect(left + 5, y - _ROW / 2, width - 12, _ROW), 5, (*ACCENT[:3], 60)))
            reading = f"{round(math.degrees(value))}°" if slider.turns else _metres(value)
            self._add(
                Text(left + _PAD, y, fitted(slider.name, width / 2 - 22, 12), _BRIGHT if is_selected else _DIM, 12)
            )
            self._add(Text(right - _PAD, y, reading, _BRIGHT, 12, 1))
            slide = partial(_slide, move, slider)
            zero, share = -slider.lower / span, (value - slider.lower) / span
            self._slider(left + width / 2, right - 56, y, zero, share, slide, _ROW)

    def selection(self, part: Node, point: Floats) -> None:
        most = max(120, min(420, self._width - JOINTS_WIDTH - 3 * MARGIN - 2 * _PAD))
        place = "    ".join(f"{axis} {_metres(value)}" for axis, value in zip("xyz", point, strict=True))
        lines = [(name_of(part), _BRIGHT, 15), (" › ".join(path_of(part)), _DIM, 12), (place, _BRIGHT, 12)]  # noqa: RUF001
        lines = [(fitted(text, most, size), color, size) for text, color, size in lines]
        width = max(190, *(width_of(text, size) for text, _, size in lines))
        self._panel(Rect(MARGIN, MARGIN, width + 2 * _PAD, 78))
        self._add(*(Text(MARGIN + _PAD, MARGIN + 19 + 21 * row, *line) for row, line in enumerate(lines)))

    def notice(self, text: str) -> None:
        self.groups.append(pill(text, self._width, self._bottom - 40))

    def help(self, columns: Sequence[Sequence[tuple[str, str]]]) -> None:
        """Columns of keys, each beside what it does. They shrink to fit a small picture."""
        widths = [[max(width_of(row[side]) for row in rows) for side in (0, 1)] for rows in columns]
        width, height = sum(keys + effects + 56 for keys, effects in widths) + 16, 27 * max(map(len, columns)) + 36
        scale = max(0.3, min(1, (self._width - MARGIN) / width, (self._height - MARGIN) / height))
        left, top = (self._width - scale * width) / 2, (self._height - scale * height) / 2
        self._panel(Rect(left, top, scale * width, scale * height), (*_SLATE[:3], 255))
        self._areas.append(HitArea(Rect(0, 0, self._width, self._height), partial(self.toggle, "help_open")))
        for rows, (keys, effects) in zip(columns, widths, strict=True):
            x = left + scale * (keys + 36)
            for row, (key, effect) in enumerate(rows):
                y, cap = top + scale * (31.5 + 27 * row), scale * (width_of(key) + 14)
                self._add(RoundedRect(Rect(x - cap + 7 * scale, y - 10.5 * scale, cap, 21 * scale), 5, _GLOW))
                self._add(Text(x, y, key, _BRIGHT, 13 * scale, 1), Text(x + 18 * scale, y, effect, _DIM, 13 * scale))
            left += scale * (keys + effects + 56)

    def _open_clips(self, choice: int) -> None:
        self.clips_open, self.clip_scroll.wanted = True, choice

    def _scrubber(self, player: Player, left: float, right: float, y: float, reach: int) -> None:
        """The slider of time, and the clock after it."""
        total = f" / {player.duration:.2f} s"
        clock = right - width_of(total)
        self._add(Text(clock, y, f"{player.time:.2f}", _BRIGHT, align=1), Text(clock, y, total, _DIM))
        if (end := clock - width_of(f"{player.duration:.2f}") - 18) > left:
            share = player.time / (player.duration or 1)
            self._slider(left, end, y, 0, share, lambda share: player.seek(share * player.duration), reach)

    def _panel(self, rect: Rect, color: Rgba = _SLATE) -> None:
        self.groups.append([RoundedRect(rect, _ROUNDING, color)])
        self._areas.append(HitArea(rect))

    def _add(self, *marks: Mark) -> None:
        self.groups[-1].extend(marks)

    def _button(self, rect: Rect, press: Callable[[], object], lit: bool = False) -> None:
        self._areas.append(HitArea(rect, press))
        self._add(*[RoundedRect(rect, 6, _GLOW)] * int(lit + rect.contains(*self.pointer)))

    def _list(self, rect: Rect, scroll: Scroll, rows: range, count: int) -> None:
        self._lists.append((rect, scroll))
        if 0 < len(rows) < count:
            length = max(16, rect.height * len(rows) / count)
            top = rect.top + (rect.height - length) * rows.start / (count - len(rows))
            self._add(RoundedRect(Rect(rect.left + rect.width - 6, top, 3, length), 1.5, _GROOVE))

    def _slider(
        self,
        start: float,
        end: float,
        y: float,
        zero: float,
        share: float,
        slide: Callable[[float], object],
        reach: int,
    ) -> None:
        """A groove that is filled from `zero` to `share`, and can be grabbed over a height of `reach`."""
        area = Rect(start - 8, y - reach / 2, end - start + 16, reach)
        self._areas.append(HitArea(area, drag=lambda x: slide((x - start) / (end - start))))
        origin, knob = (start + (end - start) * min(max(each, 0), 1) for each in (zero, share))
        self._add(
            RoundedRect(Rect(start, y - 2, end - start, 4), 2, _GROOVE),
            RoundedRect(Rect(min(origin, knob), y - 2, abs(knob - origin), 4), 2, ACCENT),
            RoundedRect(Rect.around(knob, y, 7 if area.contains(*self.pointer) else 5), 7, _BRIGHT),
        )


def pill(text: str, picture_width: float, top: float) -> list[Mark]:
    """A line of text on a rounded backing, centred across the picture."""
    width = width_of(text := fitted(text, picture_width - 4 * MARGIN)) + 2 * _PAD
    rect = Rect((picture_width - width) / 2, top, width, 30)
    return [RoundedRect(rect, 15, _SLATE), Text(picture_width / 2, top + 15, text, _BRIGHT, align=0.5)]


def _slide(move: Callable[[Slider, float], object], slider: Slider, share: float) -> None:
    move(slider, slider.lower + share * (slider.upper - slider.lower))


def _metres(length: float) -> str:
    return f"{round(length, 3) + 0.0:.3f}"  # The sum makes -0 into 0.
