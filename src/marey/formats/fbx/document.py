"""An FBX file's objects, with their properties and the connections between them."""

import math
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import Any

from marey.formats.errors import reading
from marey.formats.fbx.syntax import MAGIC, Record, parse
from marey.formats.resources import read_bytes
from marey.maths.arrays import Floats

_OLDEST = 6000
_RATES = (30, 120, 100, 60, 50, 48, 30, 30, 29.97, 29.97, 25, 24, 1000, 23.976, None, 96, 72, 59.94, 119.88)
"""By the SDK's `FbxTime::EMode`. None is a custom rate."""


class Object:
    """A model, a geometry, a material, a curve or the like. `kind` is which, and `subtype` refines it."""

    def __init__(self, record: Record, template: "Object | None" = None) -> None:
        self.record, self.kind, self._template = record, record.name, template
        self.inputs: list[tuple[Object, str | None]] = []
        """What is connected to it, in the file's order, each with the property that it is connected to."""
        self.outputs: list[tuple[Object, str | None]] = []
        self.subtype = record.values[-1] if record.values else ""

    @property
    def name(self) -> str:
        """Without its class, which a binary file puts after it and an ASCII file before."""
        label = next((value for value in self.record.values if isinstance(value, str)), "")
        return label.partition("\0\1")[0] if "\0\1" in label else label.split("::", 1)[-1]

    @cached_property
    def properties(self) -> dict[str, list[Any]]:
        """Its own and its template's."""
        own = {each.values[0]: each.values[4:] for each in self.record.child("Properties70").children}
        own = own or {each.values[0]: each.values[3:] for each in self.record.child("Properties60").children}
        return self._template.properties | own if self._template else own

    def number(self, name: str, default: float) -> float:
        return self._numbers(name, 1)[0] if self.properties.get(name) else default

    def vector(self, name: str, default: float = 0.0) -> list[float]:
        return self._numbers(name, 3) if self.properties.get(name) else [default] * 3

    def sources(self, kind: str, subtype: str | None = None) -> list["Object"]:
        return [each for each, _ in self.inputs if each.kind == kind and subtype in (None, each.subtype)]

    def place(self) -> AbstractContextManager[None]:
        return reading(f"{self.kind} {self.name!r}")

    def _numbers(self, name: str, count: int) -> list[float]:
        values = self.properties[name][:count]
        try:
            if len(values) == count and math.isfinite(sum(values)):
                return values
        except TypeError:
            pass
        raise ValueError(f"{self.kind} {self.name!r}: {name} needs {count} finite numbers, not {values!r:.80}")


class Document:
    def __init__(self, path: Path) -> None:
        data = read_bytes(path)
        self.path, self.root, self.is_binary = path, parse(data), data.startswith(MAGIC)
        self._header = self.root.child("FBXHeaderExtension")
        self.version = self._header.value("FBXVersion", 0)
        if not self.root.all("Objects"):
            raise ValueError("it has no Objects: it is not FBX, or it is older than version 6 (2005); export it again")
        self.version = self.version or _OLDEST
        self._key_times: dict[Record, Floats] = {}
        self.creator = str(self._header.value("Creator", ""))

        templates = {
            each.values[0]: Object(each.child("PropertyTemplate"))
            for each in self.root.child("Definitions").all("ObjectType")
        }
        records = self.root.child("Objects").children
        # Version 6 knows an object by its name, and later ones by a number, in the same place.
        self.by_id = {each.values[0]: Object(each, templates.get(each.name)) for each in records if each.values}
        for connection in self.root.child("Connections").children:
            kind, *ends = connection.values
            if kind in ("OO", "OP"):
                source, target = self.by_id.get(ends[0]), self.by_id.get(ends[1])
                if source and target:
                    slot = ends[2] if len(ends) > 2 else None
                    target.inputs.append((source, slot))
                    source.outputs.append((target, slot))
        holder = self.root if self.root.all("GlobalSettings") else self.root.child("Objects")
        self.settings = Object(holder.child("GlobalSettings"))

    def all(self, kind: str) -> list[Object]:
        return [each for each in self.by_id.values() if each.kind == kind]

    @cached_property
    def ticks_per_second(self) -> int:
        """The SDK of 2020 can write another unit, and marks the usual one with 127."""
        is_usual = self._header.child("OtherFlags").value("TCDefinition", 127) == 127
        return 46_186_158_000 if is_usual else 141_120_000

    def key_times(self, curve: Record) -> Floats:
        """In seconds. Curves that are keyed at the same times mostly get the same array."""
        if (ticks := curve.child("KeyTime")) not in self._key_times:
            self._key_times[ticks] = curve.array("KeyTime") / self.ticks_per_second
        return self._key_times[ticks]

    @cached_property
    def fps(self) -> float:
        mode = int(self.settings.number("TimeMode", -1))
        rate = _RATES[mode] if 0 <= mode < len(_RATES) else None
        rate = rate or self.settings.number("CustomFrameRate", 0)
        if rate <= 0:
            rate = float(self.root.child("Version5").child("Settings").value("FrameRate", 0))
        return rate if rate > 0 else 30.0
