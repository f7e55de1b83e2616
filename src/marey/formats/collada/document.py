"""A COLLADA file's elements, and the references between them."""

from pathlib import Path
from urllib.parse import unquote

from marey.formats import markup
from marey.formats.markup import Element


class Document:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.root = markup.parse(markup.read_markup(path))
        if self.root.tag != "COLLADA":
            raise ValueError(f"its root element is <{self.root.tag}>, not <COLLADA>")
        # An id should be unique in the file, but exporters reuse one for a node, its geometry and its material.
        self._by_id = {(each.tag, each.get("id")): each for each in reversed(self.root.all(".//*[@id]"))}
        self._libraries = {each: library for library in self.root.all("*[asset]") for each in library.all()}

    def scopes(self, element: Element) -> list[Element]:
        """The element, after its library if that has an <asset> of its own."""
        return [self._libraries[element], element] if element in self._libraries else [element]

    def find(self, tag: str, url: str | None) -> Element | None:
        """The <`tag`> that "#id" or "id" refers to, if there is one."""
        name = (url or "").strip().removeprefix("#")
        found = self._by_id.get((tag, name))
        return self._by_id.get((tag, unquote(name))) if found is None else found

    def require(self, tag: str, url: str) -> Element:
        found = self.find(tag, url)
        if found is None:
            elsewhere = "; other files are not read" if url.find("#") > 0 else ""
            raise ValueError(f"the file has no <{tag}> {url!r}{elsewhere}")
        return found
