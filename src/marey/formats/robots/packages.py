"""Finding the files that a robot's description names, without ROS."""

import os
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

from marey import inputs
from marey.files import StrPath, expanded
from marey.formats import markup
from marey.formats.errors import note
from marey.formats.resources import find_file, local_name, tails

# xacro files write file://$(find name)/..., and a package that was not found is left as package://name.
_PACKAGE_URI = re.compile(r"(?:file:/*)?(?:package|model)://+([^/]*)/*(.*)", re.IGNORECASE | re.DOTALL)
_WORKSPACE_FOLDERS = 2000
"""How many folders are opened in search of a package, which keeps a file in a huge tree quick to load."""


class Packages:
    """The ROS packages that the description at `owner` can see."""

    def __init__(self, owner: Path, given: Mapping[str, StrPath]) -> None:
        self._owner = owner
        self._given = {name: expanded(folder).absolute() for name, folder in given.items()}
        above = (Path(os.path.abspath(owner)).parents, inputs.real_path(owner).parents)  # noqa: PTH100 (links stay links)
        self._above = list(dict.fromkeys(folder for parents in above for folder in parents))
        self._names: dict[Path, str | None] = {}
        self._under: dict[Path, list[Path]] = {}
        self._found: dict[str, Path | None] = {}
        self._used: set[str] = set()
        self._stand_ins: list[str] = []
        self._packages_of: dict[Path, str] = {}

    def locate(self, reference: str) -> Path:
        """The file that a URI or a path names. If there is none, `FileNotFoundError` lists where it was sought."""
        uri = _PACKAGE_URI.fullmatch(reference.strip().replace("\\", "/"))
        if uri is None:
            return find_file(self._plain_candidates(local_name(reference)))
        name, inside = uri.groups()
        if not inside:  # PyBullet and MuJoCo drop the scheme, so files for them may name no package
            return find_file(self._plain_candidates(name))
        try:
            path = find_file(folder / inside for folder in self._candidates(name))
        except FileNotFoundError as error:
            if self.folder(name) is None:
                error.strerror = f"{error.strerror}\n{_not_found(name)}"
            raise
        if self.folder(name) is None and self._home is not None and name not in path.parts:
            self._found[name] = self._home
            self._stand_ins.append(name)
            note(self._owner, f"the package {name!r} was not found, so {self._name_of(self._home)!r} stands in for it")
        self._check_guesses(name, path)
        return path

    def _check_guesses(self, name: str, path: Path) -> None:
        """A package that was not found cannot be this one renamed if this one is named too, or if two share a file."""
        self._used.add(name)
        other = self._packages_of.setdefault(path, name)
        doubted = [each for each in (name, other) if name != other and self.folder(each) is None]
        if self._home is not None and (self._name_of(self._home) in self._used or name != other):
            doubted += self._stand_ins
        if doubted:
            raise ValueError(_not_found(doubted[0]))

    def folder(self, name: str) -> Path | None:
        """The package's folder, if there is one with this name on it or in its manifest."""
        if name not in self._found:
            self._found[name] = self._given.get(name) or next(self._named(name), None)
        return self._found[name]

    def _candidates(self, name: str) -> Iterator[Path]:
        if name in self._given:
            yield self._given[name]
            return
        yield from self._named(name)
        if self.folder(name) in (None, self._home):  # the package was renamed, or copied without its manifest
            yield from self._within_home

    def _plain_candidates(self, name: str) -> Iterator[Path]:
        for folder in self._within_home:
            yield folder / name
        if re.match("/|[A-Za-z]:/", name):
            yield from (folder / tail for tail in tails(name) for folder in self._within_home[:2])

    def _named(self, name: str) -> Iterator[Path]:
        """Folders that may be the package, the likeliest first."""
        yield from (folder for folder in self._above if self._name_of(folder) == name)
        yield from (folder for folder in self._above if folder.name == name)
        yield from (folder / name for folder in self._above if inputs.is_folder(folder / name))
        yield from (folder for folder in self._workspace if name in (self._name_of(folder), folder.name))
        for variable, below in (("ROS_PACKAGE_PATH", ""), ("AMENT_PREFIX_PATH", "share")):
            for root in filter(None, (inputs.getenv(variable) or "").split(os.pathsep)):
                yield from (
                    folder for folder in self._packages_under(Path(root, below)) if self._name_of(folder) == name
                )

    @cached_property
    def _home(self) -> Path | None:
        """The package that the description is in."""
        return next((folder for folder in self._above if self._name_of(folder)), None)

    @cached_property
    def _within_home(self) -> list[Path]:
        """The description's folder and those above it, up to its package's."""
        return self._above[: 4 if self._home is None else self._above.index(self._home) + 1]

    @cached_property
    def _workspace(self) -> list[Path]:
        """The packages in the same repository as this one, and then those in the same workspace."""
        roots = [(self._home or self._above[0].parent).parent, *(each for each in self._above if each.name == "src")]
        return [folder for root in roots[:2] for folder in self._packages_under(root)]

    def _packages_under(self, root: Path) -> list[Path]:
        """Breadth first, and not inside packages, which cannot nest."""
        if root not in self._under:
            self._under[root] = inputs.folders_holding("package.xml", root, depth=3, most=_WORKSPACE_FOLDERS)
        return self._under[root]

    def _name_of(self, folder: Path) -> str | None:
        if folder not in self._names:
            try:
                name = markup.parse(markup.read_markup(folder / "package.xml")).findtext("name", "").strip()
            except (OSError, ValueError):
                name = ""
            self._names[folder] = name or None
        return self._names[folder]


def _not_found(name: str) -> str:
    advice = f"Give its folder with packages={{{name!r}: FOLDER}} or --package {name}=FOLDER"
    return f"The package {name!r} was not found. {advice}"
