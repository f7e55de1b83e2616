"""A checked view of the objects in a glTF file's JSON."""

import json
import sys
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

Choice = TypeVar("Choice")


class Element:
    """A JSON object whose getters raise `ValueError`, with the field's place in the file, unless it has their type.

    A field without a default is required. A null, which some exporters write, counts as a missing field.
    """

    __slots__ = ("_fields", "place")

    def __init__(self, fields: object, place: str) -> None:
        if not isinstance(fields, dict):
            raise ValueError(f"{place or 'the JSON'} must be an object, not {_brief(fields)}")
        self._fields: dict[str, Any] = fields
        self.place = place
        """The way to it from the root, such as "meshes[0].primitives[1]"."""

    def __contains__(self, key: str) -> bool:
        return self._fields.get(key) is not None

    def __iter__(self) -> Iterator[str]:
        return (key for key in self._fields if key in self)

    @property
    def name(self) -> str | None:
        return self.text("name", "") or None

    def fault(self, key: str, complaint: str) -> ValueError:
        """The error to raise for a wrong field."""
        return ValueError(f"{self._place_of(key)} {complaint}")

    def fingerprint(self, *keys: str) -> str:
        """Text that is equal for objects that agree in these fields."""
        return repr([self._fields.get(key) for key in keys])

    def child(self, key: str) -> "Element":
        """The object at `key`, or an empty one."""
        return Element(self._get(key, {}), self._place_of(key))

    def children(self, key: str) -> list["Element"]:
        place = self._place_of(key)
        return [Element(item, f"{place}[{index}]") for index, item in enumerate(self._list(key))]

    def extension(self, *names: str) -> "Element | None":
        """The first of the named extensions that this object has."""
        if "extensions" not in self:
            return None
        extensions = self.child("extensions")
        return next((extensions.child(name) for name in names if name in extensions), None)

    def integer(self, key: str, default: int | None = None, *, least: int = 0) -> int:
        value = self._get(key, default)
        if not _is_whole(value) or value < least:
            raise self._wrong(key, f"a whole number of at least {least}")
        return int(value)

    def integers(self, key: str) -> list[int]:
        values = self._list(key)
        if not all(_is_whole(value) and value >= 0 for value in values):
            raise self._wrong(key, "a list of indices")
        return [int(value) for value in values]

    def number(self, key: str, default: float | None = None) -> float:
        value = self._get(key, default)
        if not _is_finite(value):
            raise self._wrong(key, "a finite number")
        return float(value)

    def fraction(self, key: str, default: float) -> float:
        """A number from 0 to 1. Exporters overshoot, and viewers clamp."""
        return min(max(self.number(key, default), 0.0), 1.0)

    def numbers(self, key: str, default: tuple[float, ...]) -> tuple[float, ...]:
        """As many numbers as there are in `default`, which also stands for an empty list."""
        if not (values := self._list(key)):
            return default
        if len(values) != len(default) or not all(map(_is_finite, values)):
            raise self._wrong(key, f"{len(default)} finite numbers")
        return tuple(map(float, values))

    def flag(self, key: str, default: bool = False) -> bool:
        value = self._get(key, default)
        if value not in (True, False):
            raise self._wrong(key, "true or false")
        return bool(value)

    def text(self, key: str, default: str | None = None) -> str:
        value = self._get(key, default)
        if not isinstance(value, str):
            raise self._wrong(key, "a string")
        return value

    def texts(self, key: str) -> list[str]:
        values = self._list(key)
        if not all(isinstance(value, str) for value in values):
            raise self._wrong(key, "a list of strings")
        return values

    def choice(self, key: str, options: Mapping[Any, Choice], default: int | str | None = None) -> Choice:
        """What `options` has for the field's value."""
        value = self._get(key, default)
        if isinstance(value, list | dict) or value not in options:
            raise self._wrong(key, f"one of {', '.join(map(str, options))}")
        return options[value]

    def _get(self, key: str, default: object) -> Any:
        value = self._fields.get(key)
        if value is None and default is None:
            raise self.fault(key, "is missing")
        return default if value is None else value

    def _list(self, key: str) -> list[Any]:
        values = self._get(key, [])
        if not isinstance(values, list):
            raise self._wrong(key, "a list")
        return values

    def _place_of(self, key: str) -> str:
        return f"{self.place}.{key}" if self.place else key

    def _wrong(self, key: str, wanted: str) -> ValueError:
        return self.fault(key, f"must be {wanted}, not {_brief(self._fields[key])}")


def _is_finite(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) <= sys.float_info.max


def _is_whole(value: Any) -> bool:
    """glTF allows 3.0 and 3e0 for the integer 3."""
    return type(value) is int or (type(value) is float and value.is_integer())


def _brief(value: object) -> str:
    text = json.dumps(value)
    return text if len(text) <= 60 else f"{text[:57]}..."
