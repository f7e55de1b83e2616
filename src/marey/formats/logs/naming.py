"""Giving every column a label: from the caller's `joints`, or else from an order of the model's joints."""

import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import product

import numpy as np

from marey.formats.logs import orders
from marey.formats.logs.columns import BASE_POSITION, UNORDERED, Column, Columns, base_quaternion
from marey.formats.logs.labels import fold, split_unit
from marey.formats.logs.options import QUATERNION_ORDERS, STILL, LogOptions
from marey.formats.logs.vocabulary import BASE_KINDS, Vocabulary
from marey.maths.arrays import Floats
from marey.maths.quaternion import Quaternion
from marey.motion.names import listed, unknown

NAME_THEM = "name each with joints= (--joints), which can also skip some"

_NUMBERED = re.compile(r"(.*?[a-z])_?(\d{1,9})")
_STEMS = ("q", "qpos", "j", "joint", "actual_q", "joint_pos", "joint_position", "joint_positions", "dof", "dof_pos")
"""Of numbered columns that hold joint values, as in q0 or Joint 1. Universal Robots' RTDE writes actual_q_0."""
_TELLING_ROWS = 12

_Labels = Sequence[str | None]
"""One for each of a log's values. None leaves a column out."""


class Naming:
    """`labelled` gives the columns that are kept. `said` then tells of any order that it had to choose."""

    def __init__(self, columns: Columns, vocabulary: Vocabulary, options: LogOptions) -> None:
        self.said: str | None = None
        self._columns, self._vocabulary, self._options, self._model = columns, vocabulary, options, vocabulary.model
        self._labels: list[str | None] = [column.label for column in columns.values]

    def labelled(self) -> list[Column]:
        given, chosen = self._options.joints, self._chosen_by_key()
        if isinstance(given, Mapping):
            self._rename(given)
        if given is not None and not isinstance(given, Mapping):
            return self._with_quaternion(self._named_in_order(given, chosen))
        bare = self._bare(chosen)
        if not bare:
            return self._with_quaternion(self._labels)
        may_be_own = self._columns.producer.joint_order != "breadth-first" and self._columns.bodies is None
        layouts = orders.bare_layouts(self._model, len(bare), self._options.joint_order, may_be_own=may_be_own)
        if self._model.column_layout and "file" in layouts:
            layouts["file"] = self._in_stated_order(layouts["file"], bare)
        if not layouts:
            first, last = self._labels[bare[0]], self._labels[bare[-1]]
            what = f"numbered columns, {first!r} to {last!r}" if first else "columns without names"
            raise ValueError(
                f"it has {len(bare)} {what}, but {orders.what_it_takes(self._model)}; {NAME_THEM}, or label the "
                "columns with these names, and joints that are left out stay at rest. A time needs a label too"
            )
        readings = {order: self._placed(bare, labels) for order, labels in layouts.items()}
        order, reason = self._likeliest(readings)
        labelled = self._with_quaternion(readings[order])
        names = dict.fromkeys("the base" if name in orders.BASE else name for name in layouts[order] if name)
        self.said = f"names no joints, so its columns are read{reason} as: {', '.join(names)}"
        return labelled

    # Which columns get which names

    def _chosen_by_key(self) -> list[int] | None:
        """In a flat file, the numbered columns that the keys choose. Other joints' columns are then left out."""
        if not (self._columns.is_flat and self._options.keys):
            return None
        families = self._families()
        for key in self._options.keys:
            if fold(key) not in families:
                raise ValueError(f"it has no array or numbered columns called {key!r}; it has {listed(self._labels)}")
        chosen = [index for key in self._options.keys for index in families[fold(key)]]
        for index, label in enumerate(self._labels):
            if index not in chosen and self._vocabulary.kind(label or "") in (None, "joint"):
                self._labels[index] = None
        return chosen

    def _families(self) -> dict[str, list[int]]:
        """By their stem, the columns that are numbered from 0 or 1, in that order."""
        found: dict[str, list[tuple[int, int]]] = {}
        for index, label in enumerate(self._labels):
            if parts := _NUMBERED.fullmatch(split_unit(label or "")[0]):
                found.setdefault(parts[1], []).append((int(parts[2]), index))
        families = {}
        for stem, members in found.items():
            numbers, indices = zip(*sorted(members), strict=True)
            if numbers[0] <= 1 and numbers == tuple(range(numbers[0], numbers[0] + len(numbers))):
                families[stem] = list(indices)
        return families

    def _usual_family(self) -> list[int]:
        families = self._families()
        return next((families[stem] for stem in _STEMS if stem in families), [])

    def _candidates(self) -> list[int]:
        """The columns that are not the time, the base, a counter or remarks."""
        table, kinds = self._columns.table, [self._vocabulary.kind(label or "") for label in self._labels]
        return [
            index
            for index, (label, kind) in enumerate(zip(self._labels, kinds, strict=True))
            if label is not None and kind in (None, "joint") and not (label and table and table.is_remarks(index))
        ]

    def _bare(self, chosen: list[int] | None) -> list[int]:
        """The columns whose joints only an order can tell."""
        if unnamed := [index for index, label in enumerate(self._labels) if label == ""]:
            return unnamed
        if not self._model.joint_names or any(self._vocabulary.kind(label or "") == "joint" for label in self._labels):
            return []
        return chosen or self._usual_family() or (self._candidates() if self._options.joint_order else [])

    def _rename(self, names: Mapping[str, str | None]) -> None:
        labels = [label or "" for label in self._labels]
        for old, new in names.items():
            found = [index for index, label in enumerate(labels) if fold(label) == fold(old) and "*" not in old]
            found = found or [index for index, label in enumerate(labels) if label and fnmatchcase(label, old)]
            if not found:
                raise unknown("column", old, filter(None, labels))
            for index in found:  # in "left_*": "l_*", the second star stands for what the first matched
                before, _, after = old.partition("*")
                self._labels[index] = new and new.replace("*", labels[index].removeprefix(before).removesuffix(after))

    def _named_in_order(self, names: _Labels, chosen: list[int] | None) -> _Labels:
        every = list(range(len(self._labels)))
        choices = [chosen] if chosen else [every, self._candidates(), self._usual_family()]
        for labels, indices in product(([*names], [*orders.BASE, *names]), choices):
            if len(labels) == len(indices) and (len(labels) == len(names) or not any(self._labels)):
                return self._placed(indices, labels)
        indices = chosen or self._candidates()
        theirs = f": {listed(self._labels[index] for index in indices)}" if any(self._labels) else ""
        raise ValueError(f"joints= (--joints) names {len(names)} columns, but it has {len(indices)}{theirs}")

    def _placed(self, indices: list[int], labels: _Labels) -> _Labels:
        placed = dict(zip(indices, labels, strict=True))
        return [placed.get(index, label) for index, label in enumerate(self._labels)]

    def _kept(self, labels: _Labels) -> list[Column]:
        return [
            column._replace(label=label, unit=split_unit(column.label)[1] or column.unit)
            for column, label in zip(self._columns.values, labels, strict=True)
            if label
        ]

    def _all(self, labels: _Labels) -> list[Column]:
        """A base among the values takes the place of one that the file keeps apart."""
        kept, others = self._kept(labels), list(self._columns.others)
        if UNORDERED[0] in labels:
            others = [column for column in others if not self._is_base(column)]
        if "time (s)" in labels:
            others = [column for column in others if self._is_base(column)]
        return [each for each in kept + others if not (self._options.base == STILL and self._is_base(each))]

    def _is_base(self, column: Column) -> bool:
        return column.label in UNORDERED or self._vocabulary.kind(column.label) in BASE_KINDS

    # Evidence

    def _likeliest(self, readings: dict[str, _Labels]) -> tuple[str, str]:
        """An order of the joints, and the reason for it as a clause."""
        if len(set(map(tuple, readings.values()))) == 1:
            return next(iter(readings)), ""
        producer, is_refuted = self._columns.producer, False
        if self._columns.bodies is not None:
            fits = {order: max(self._fits(self._all(labels)).values()) for order, labels in readings.items()}
            if not (is_refuted := max(fits.values()) < 0.5):
                readings = {order: readings[order] for order, fit in fits.items() if fit == max(fits.values())}
                if len(set(map(tuple, readings.values()))) == 1:
                    order = "depth-first" if "depth-first" in readings else next(iter(readings))
                    return order, f" in {order} order, which fits its bodies' positions,"
        if producer.joint_order in readings:
            return producer.joint_order, f" in {producer.joint_order} order, as {producer.name} writes them,"
        past = {order: orders.count_past_limits(self._model, self._joints(each)) for order, each in readings.items()}
        order = min(past, key=past.__getitem__)
        if not past[order] and all(past[other] > 1 for other in past if readings[other] != readings[order]):
            return order, f" in {order} order, the only one within the joints' limits,"
        if not is_refuted and readings.get("file", "") == readings.get("depth-first"):
            return "file", ""
        examples = "; ".join(
            f"{order!r} is {listed((each for each in labels if self._vocabulary.moves(each or '')), 4)}"
            for order, labels in readings.items()
        )
        raise ValueError(
            "it names no joints, and programs order this model's differently: give joint_order= (--joint-order), "
            "which is depth-first for MuJoCo and PyBullet and breadth-first for Isaac, or joints= (--joints). "
            f"{examples}"
        )

    def _in_stated_order(self, labels: list[str | None], indices: list[int]) -> list[str | None]:
        """A model's own layout has w first, but tables of retargeted motion are often as wide, with w last."""
        order = self._columns.quaternion_order or self._options.quaternion_order
        starts = [at for at, label in enumerate(labels) if label and label.endswith(".qw")]
        if starts and order is None and self._columns.table and len(self._columns.table) >= 2 * _TELLING_ROWS:
            x, y = (self._columns.values[index].read() for index in indices[starts[0] :][:2])
            if np.mean(x**2 + y**2 < 0.25) > 0.9:  # a tilt of less than 60 degrees
                raise ValueError(
                    "its quaternion stays upright as x, y, z, w, though this model's are w, x, y, z; "
                    "give quaternion_order= (--quaternion-order)"
                )
        for at in starts if order == "xyzw" else ():
            labels[at : at + 4] = *labels[at + 1 : at + 4], labels[at]
        return labels

    def _with_quaternion(self, labels: _Labels) -> list[Column]:
        columns = self._all(labels)
        if all(column.label not in UNORDERED for column in columns):
            return columns
        order = self._columns.quaternion_order
        # The option may be meant for another of a command's files, so what this one shows comes first.
        if order is None and self._columns.bodies is not None:
            fits = self._fits(columns)
            if max(fits.values()) >= 0.5 > min(fits.values()):
                order = max(fits, key=fits.__getitem__)
        if (order := order or self._options.quaternion_order or self._columns.producer.quaternion_order) is None:
            raise ValueError(
                "the base has a quaternion whose order is not named; give quaternion_order= (--quaternion-order): "
                "'xyzw' as in ROS, PyBullet and Pinocchio, or 'wxyz' as in MuJoCo and Isaac Lab"
            )
        ordered = dict(zip(UNORDERED, base_quaternion(order), strict=True))
        return [column._replace(label=ordered.get(column.label, column.label)) for column in columns]

    def _joints(self, labels: _Labels) -> dict[str, Floats]:
        """The values of the columns that have a joint's own name, in radians if they are said to be in degrees."""
        freedoms, degrees = self._vocabulary.freedoms, self._options.degrees
        return {
            each.label: np.radians(each.read()) if degrees and freedoms[each.label].turns else each.read()
            for each in self._kept(labels)
            if each.label in freedoms
        }

    def _fits(self, columns: list[Column]) -> dict[str, float]:
        """For each order of the base's quaternion, the share of the file's bodies that these columns account for."""
        bodies, fits = self._columns.bodies, dict.fromkeys(QUATERNION_ORDERS, 0.0)
        base = [each for each in self._columns.others if self._is_base(each)]  # even if the base is to stay still
        wanted = {each.label: each for each in base + columns if each.label in (*orders.BASE, *self._model.joint_names)}
        if bodies is None or not set(orders.BASE) < set(wanted):
            return fits
        rows = np.linspace(0, len(bodies) - 1, _TELLING_ROWS).astype(int)
        values = {label: np.nan_to_num(column.read()[rows]) for label, column in wanted.items()}
        position, parts = (np.stack([values[label] for label in each], axis=1) for each in (BASE_POSITION, UNORDERED))
        if not np.abs(parts).max(axis=1).all():
            return fits
        rotations = Quaternion.from_xyzw(parts), Quaternion.from_wxyz(parts)
        return {
            order: orders.share_of_bodies(self._model, values, (position, rotation), bodies[rows])
            for order, rotation in zip(QUATERNION_ORDERS, rotations, strict=True)
        }
