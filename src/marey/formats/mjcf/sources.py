"""The files that MuJoCo may open for a model. They are looked at first, since its compiler tells nobody what it reads.

Its own `mju_getXMLDependencies` opens whatever it is pointed at, and forgets folders that another file has set.
"""

import html
import math
import os
import re
from collections.abc import Iterator
from itertools import count, product
from pathlib import Path, PureWindowsPath

from marey import inputs, limits
from marey.formats.errors import reading
from marey.formats.resources import read_bytes

# MuJoCo's parser takes much that is not XML, so the tags are found without one.
_MARKUP = re.compile(
    r"""<!--.*?(?:-->|\Z)|<!\[CDATA\[.*?(?:]]>|\Z)|<\s*(/?)([\w:.-]+)((?:"[^"]*"|'[^']*'|[^"'>])*)>?""", re.DOTALL
)
_ATTRIBUTE = re.compile(r"""(?<!\w)(\w+)\s*=\s*("[^"]*"|'[^']*')""")
_REMOTE = re.compile(r"\s*([A-Za-z][\w+.-]+:|[/\\]{2})")
"""MuJoCo hands a name with a prefix to whichever provider has registered it, and Windows fetches //host/share."""
_FOLDERS = ("assetdir", "meshdir", "texturedir")
_DEEPEST, _MOST_FILES = 64, 10_000


def check_sources(path: Path) -> dict[str, list[Path]]:
    """Declare all that the model at `path` refers to as inputs, and refuse what is remote, circular or no file.

    Gives its assets that are nowhere, each with the places that were tried. MuJoCo may not need them.
    """
    return _check_model(path, (), count(1))


def _check_model(path: Path, parents: tuple[Path, ...], tally: Iterator[int]) -> dict[str, list[Path]]:
    model = _Sources(path.parent, tally)
    model.scan(path, parents)
    missing = {}
    for name, home in model.assets:
        name = PureWindowsPath(name).name if model.strips_paths else name
        places = {start / folder / _local(name) for start, folder in product({model.folder, home}, model.asset_folders)}
        if not (files := list(filter(_is_there, places))):
            missing[name] = sorted(places)
        for file in files:
            with reading(file):
                read_bytes(file, 64)
    return missing


class _Sources:
    """What one model's files say. Where MuJoCo's versions look in different places, every one of them counts."""

    def __init__(self, folder: Path, tally: Iterator[int]) -> None:
        self.folder, self._tally = folder, tally
        self.asset_folders = {""}
        self.assets: dict[tuple[str, Path], None] = {}
        """Each name, with the folder of the file that gives it."""
        self.strips_paths = False
        self._copies = [1]
        """How many times each open `<replicate>` repeats what is in it, with those around it."""

    def scan(self, path: Path, parents: tuple[Path, ...]) -> None:
        if (real := inputs.real_path(path)) in parents:
            raise ValueError("it includes itself")
        limits.check("files within files", len(parents), _DEEPEST)
        limits.check("included files", next(self._tally), _MOST_FILES)
        for tag, attributes in self._elements(os.fsdecode(read_bytes(path))):
            if tag == "compiler":
                self.asset_folders |= {_local(attributes[key]) for key in _FOLDERS if key in attributes}
                self.strips_paths |= attributes.get("strippath") == "true"
            for name in (value for key, value in attributes.items() if key.startswith("file")):
                if tag not in ("include", "model"):
                    self.assets[name, path.parent] = None
                    continue
                places = (folder / _local(name) for folder in (self.folder, path.parent))
                if file := next(filter(_is_there, places), None):
                    with reading(file):
                        if tag == "include":
                            self.scan(file, (*parents, real))
                        else:
                            _check_model(file, (*parents, real), self._tally)

    def _elements(self, text: str) -> Iterator[tuple[str, dict[str, str]]]:
        for closes, tag, rest in (match.groups() for match in _MARKUP.finditer(text) if match[2]):
            tag, attributes = tag.lower(), {key: html.unescape(value[1:-1]) for key, value in _ATTRIBUTE.findall(rest)}
            copies = self._copies[-1] * math.prod(map(int, re.findall(r"\d+", attributes.get("count", ""))[:3]))
            limits.check(f"copies in a <{tag}>", copies, limits.NODES)
            if tag == "replicate" and closes:
                self._copies = self._copies[:-1] or [1]
            elif tag == "replicate" and not rest.endswith("/"):
                self._copies.append(copies)
            yield tag, attributes


def _local(name: str) -> str:
    if _REMOTE.match(name):
        raise ValueError(f"{name!r} is not a local path, and loading never uses the network; refer to a copy on disk")
    return name.replace("\\", "/")


def _is_there(path: Path) -> bool:
    return inputs.exists(path) and not inputs.is_folder(path)
