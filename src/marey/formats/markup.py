"""XML as robots' and modellers' files hold it, with no entities, and with line numbers for messages."""

import re
from contextlib import AbstractContextManager, suppress
from functools import cache
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.parsers import expat

from marey import limits
from marey.formats.errors import reading
from marey.formats.resources import read_bytes
from marey.formats.text import decode

# The parsers of ROS and Assimp allow anything in a comment, and a declaration after one, so real files have both.
_IGNORED = re.compile(r"<(?:!--.*?(?:-->|\Z)|\?xml.*?(?:\?>|\Z))", re.DOTALL)

# They also take attributes with no space between them, a bare "&", a "<" in a value, and stray ends after the root.
_ATTRIBUTE = re.compile(r"""=\s*("[^"]*"|'[^']*')""")
_BARE_AMPERSAND = re.compile(r"&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[\da-fA-F]+);)")
_START_TAG = re.compile(r"<\w")

_steps = cache(re.compile(r"(/*)([\w*]+)").findall)
_LEGACY_ENCODING = re.compile(rb"<\?xml[^>]*encoding=.(iso-8859-\d+|windows-125\d|gb\w+|shift_jis)", re.IGNORECASE)


class Element(ElementTree.Element):
    """An element whose `tag` has lost its namespace's prefix, which it keeps in `prefix`. Only a leaf has `text`."""

    prefix = ""
    line = 0

    def place(self) -> AbstractContextManager[None]:
        """A block whose errors name this element."""
        name = self.get("name") or self.get("id")
        line = f"line {self.line}, " if self.line else ""
        return reading(f"{line}{self.tag} {name!r}" if name else f"{line}<{self.tag}>")

    def attribute(self, name: str) -> str:
        """An attribute that must be there."""
        value = self.get(name)
        if value is None:
            raise ValueError(f"<{self.tag}> needs the attribute {name!r}")
        return value

    def child(self, path: str) -> "Element":
        """An element that must be there."""
        found = self.first(path)
        if found is None:
            raise ValueError(f"<{self.tag}> needs a <{path}> in it")
        return found

    def first(self, path: str) -> "Element | None":
        """`find`, typed."""
        return next(iter(self.all(path)), None) if "/" in path else self.find(path)  # type: ignore[return-value]

    def all(self, path: str = "*") -> list["Element"]:
        """`findall`, typed. ElementTree follows a path in Python, which is several times slower than this."""
        if "[" in path:
            return self.findall(path)  # type: ignore[return-value]
        found: list[Any] = [self]
        for slashes, tag in _steps(path):
            if slashes == "//":
                found = [below for each in found for below in each.iter(tag) if below is not each]
            else:
                found = [child for each in found for child in (each if tag == "*" else each.findall(tag))]
        return found


def read_markup(path: Path) -> str:
    """An XML file's text without its comments and its declaration. Every line keeps its number."""
    data = read_bytes(path)
    declared = _LEGACY_ENCODING.match(data)
    text = decode(data.decode(declared[1].decode(), "replace").encode() if declared else data)
    return _IGNORED.sub(lambda ignored: "\n" * ignored[0].count("\n"), text).rstrip("\0")


def parse(text: str, *, numbered: bool = True) -> Element:
    """The root element. Text that a program generated is not `numbered`, since its lines mean nothing to the user."""
    try:
        return _parse(text, numbered)
    except expat.ExpatError as error:
        mended = _ATTRIBUTE.sub(lambda value: value[0].replace("<", "&lt;") + " ", _BARE_AMPERSAND.sub("&amp;", text))
        robot, end, rest = mended.partition("</robot>")
        with suppress(expat.ExpatError):
            return _parse(mended if _START_TAG.search(rest) else robot + end, numbered)
        raise ValueError(f"line {error.lineno}: it is not whole, valid XML ({expat.ErrorString(error.code)})") from None


def _parse(text: str, numbered: bool) -> Element:
    parser = expat.ParserCreate()  # without namespaces, since prefixes such as "gazebo:" often go undeclared
    path = [Element("document")]
    pieces: list[str] = []

    # ElementTree's own builder is five times slower with a subclass of its Element.
    def start(name: str, attributes: dict[str, str]) -> None:
        limits.check("levels of nesting", len(path), limits.NESTING)
        prefix, _, tag = name.rpartition(":")
        element = Element(tag, attributes)
        element.prefix, element.line = prefix, parser.CurrentLineNumber * numbered
        path[-1].append(element)
        path.append(element)
        pieces.clear()

    def end(_: str) -> None:
        path.pop().text = "".join(pieces)
        pieces.clear()

    def refuse(name: str, *_: object) -> None:
        raise ValueError(f"line {parser.CurrentLineNumber}: <!DOCTYPE> declares {name!r}; XML entities are refused")

    parser.buffer_text, parser.buffer_size = True, 2**16
    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, pieces.append
    parser.EntityDeclHandler = parser.AttlistDeclHandler = refuse
    try:
        parser.Parse(text, True)
    finally:
        # These refer to the parser, and that cycle would keep the whole document in memory.
        parser.StartElementHandler = parser.EntityDeclHandler = parser.AttlistDeclHandler = None
    return path[0].all()[0]
