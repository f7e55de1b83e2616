"""The keys and values of a calibration, whatever its syntax: YAML, JSON, XML, NPZ, or the text of COLMAP and ROS."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from marey import limits
from marey.formats import markup
from marey.formats.calibrations import colmap
from marey.formats.logs.archives import Archive
from marey.formats.numerals import number
from marey.formats.text import read_text
from marey.maths.arrays import Floats

_MOST_CHARACTERS, _MOST_VALUES = 2**28, 10_000_000
_SECTION = re.compile(
    r"(intrinsics?|extrinsics?|distortion|projection)(parameters|coefficients)?|resolution|(image)?size"
)
"""Keys whose value may be a mapping that only groups other keys."""
_FLAGS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


class Entries:
    """One camera's entries, by their keys in lower case and without separators.

    Reading an entry takes it away, so what is left at the end is what nothing understood.
    """

    def __init__(self, found: Mapping[str, Any]) -> None:
        self._entries: dict[str, tuple[str, Any]] = {}
        for key, value in found.items():
            is_section = _SECTION.fullmatch(fold(key)) and isinstance(value, dict) and "data" not in value
            for spelt, item in value.items() if is_section else [(key, value)]:
                self[spelt] = item

    def __contains__(self, key: str) -> bool:
        return key in self._entries

    def __getitem__(self, key: str) -> Any:
        """A value that stays where it is, or None."""
        return self._entries.get(key, ("", None))[1]

    def __setitem__(self, key: str, value: Any) -> None:
        is_blank = value is None or (isinstance(value, str | list | dict) and value in ("", "null", "~", [], {}))
        if not is_blank:
            self._entries[fold(key)] = key, value

    def has(self, *keys: str) -> bool:
        return any(key in self for key in keys)

    def left(self) -> dict[str, Any]:
        """What has not been taken, as the file spells it."""
        return dict(self._entries.values())

    def take(self, *keys: str) -> dict[str, Any]:
        """Those of `keys` that are there, as the file spells them."""
        return dict(self._entries.pop(key) for key in keys if key in self)

    def numbers(self, *keys: str, count: int | None = None) -> Floats | None:
        """The numbers under any of `keys`, row by row. If there are several, they must agree."""
        found = {key: as_numbers(value, key) for key, value in self.take(*keys).items()}
        if not found:
            return None
        (key, values), *others = found.items()
        for other, again in others:
            if again.shape != values.shape or not np.allclose(again, values):
                raise ValueError(f"{key} and {other} mean the same but differ: keep one of them")
        if count not in (None, values.size):
            raise ValueError(f"{key} needs {count} number{'s' * (count != 1)}, not {values.size}")
        return values

    def number(self, *keys: str) -> float | None:
        values = self.numbers(*keys, count=1)
        return None if values is None else values.item()

    def words(self, *keys: str) -> dict[str, str]:
        found = self.take(*keys)
        if nested := [key for key, value in found.items() if isinstance(value, list | dict)]:
            raise ValueError(f"{nested[0]} must be one word")
        return {key: str(value) for key, value in found.items()}

    def flag(self, *keys: str) -> bool | None:
        for key, word in self.words(*keys).items():
            if (flag := _FLAGS.get(word.lower().removesuffix(".0"))) is None:
                raise ValueError(f"{key} must be true or false, not {word!r}")
            return flag
        return None


def fold(key: str) -> str:
    return re.sub(r"[\W_]", "", key.lower())


def as_numbers(value: Any, key: str) -> Floats:
    """A number, a list, rows, an array or OpenCV's matrix, flattened."""
    value = value.get("data") if isinstance(value, dict) else value
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], list):  # a list of one view
        value = value[0]
    rows = value if isinstance(value, list) else [np.ravel(value)]
    items = [item for row in rows for item in (row if isinstance(row, list | np.ndarray) else [row])]
    values = np.array([np.nan if isinstance(item, list | dict) else number(str(item)) for item in items])
    if np.isnan(values).any():
        raise ValueError(f"{key} must be numbers, or rows of numbers")
    return values


def read_document(path: Path) -> Any:
    """A file as mappings, lists, strings, numbers and arrays."""
    suffix = path.suffix.lower()
    if suffix == ".npz":
        archive = Archive(path)
        return {key: archive.array(key) for key in archive.keys}
    if suffix == ".xml":
        return _from_storage(markup.parse(markup.read_markup(path)))
    if suffix == ".bin":
        raise ValueError("save COLMAP's binary model as text first: colmap model_converter --output_type TXT")
    text = read_text(path)
    limits.check("characters", len(text), _MOST_CHARACTERS)
    if (cameras := colmap.read(text, path)) is not None:
        return cameras
    if re.search(r"^\[image\]", text, re.MULTILINE):
        return _from_ost(text)
    with suppress(json.JSONDecodeError):  # YAML includes JSON, but is a hundred times as slow to read.
        return json.loads(text)
    return _from_yaml(text)


def _from_yaml(text: str) -> Any:
    """The one document, or a list of those that differ: `rostopic echo` repeats a message under new headers."""
    text = re.sub(r"^%YAML.*", "", text, flags=re.MULTILINE).replace("\t", " ")  # OpenCV's "%YAML:1.0" is not YAML.
    distinct: dict[str, tuple[int, str]] = {}
    line = 0
    for part in re.split(r"^---(?=\s|\Z)", text, flags=re.MULTILINE):
        distinct.setdefault(re.sub(r"^header:.*\n( .*\n)*", "", part, flags=re.MULTILINE).strip(), (line, part))
        line += part.count("\n")
    try:  # BaseLoader builds only strings, lists and dicts.
        documents = [yaml.load("\n" * line + part, yaml.BaseLoader) for line, part in distinct.values()]
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark or error.problem_mark
        raise ValueError(f"line {mark.line + 1 if mark else 1}: it is not YAML or JSON ({error.problem})") from None
    limits.check("values", _count_values(documents, {}), _MOST_VALUES)
    documents = [document for document in documents if document]
    return documents[0] if len(documents) == 1 else documents


def _count_values(value: Any, known: dict[int, int]) -> int:
    """How many there are once YAML's aliases are spelt out."""
    if not isinstance(value, list | dict):
        return 1
    if id(value) not in known:
        known[id(value)] = 1 + sum(
            _count_values(item, known) for item in (value.values() if isinstance(value, dict) else value)
        )
    return known[id(value)]


def _from_storage(element: markup.Element) -> Any:
    """OpenCV's XML."""
    if len(element):
        return {child.tag: _from_storage(child) for child in element.all()}
    words = (element.text or "").split()
    return words if len(words) > 1 and not np.isnan(number(words[0])) else " ".join(words).strip('"')


def _from_ost(text: str) -> dict[str, dict[str, list[str]]]:
    """The ost.txt of ROS's calibrator: [image] with its size, then [name] with its matrices, for each camera."""
    cameras: dict[str, dict[str, list[str]]] = {}
    entries: dict[str, list[str]] = {}
    values: list[str] = []
    for line in filter(None, (re.split("[#;]", line)[0].strip() for line in text.splitlines())):
        if line == "[image]":
            entries = {}
        elif line.startswith("["):
            cameras[line.strip("[]")] = entries
        elif line[0].isalpha():
            values = entries[line] = []
        else:
            values += line.split()
    return cameras
