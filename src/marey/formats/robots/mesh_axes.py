"""Which way up a robot's glTF and COLLADA meshes are meant.

URDF does not say, and its readers differ. RViz turns a glTF mesh from Y-up to Z-up and ignores a COLLADA file's up
axis. SAPIEN turns neither, and Pinocchio's viewers obey the COLLADA file. So RViz's way holds unless the robot itself
shows otherwise: a link's visuals should fill its collision shapes, and reach its joints and its centre of mass.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np

from marey.formats.errors import holding_warnings, note
from marey.formats.markup import Element
from marey.formats.registry import Format
from marey.formats.robots.attributes import origin
from marey.formats.robots.tree import Tree, linked
from marey.formats.robots.visuals import MeshFile, Visuals

_FIT_VOTES, _REACH_VOTES = 3, 1
"""One link's collision shapes are enough to overrule RViz. Its joints are a weaker sign, so it takes three links."""
_SETTLED = 2 * _FIT_VOTES
_LINKS_FITTED = 4
"""In each folder. Each may cost the reading of a collision mesh."""
_CLEAR_FIT, _CLEAR_REACH = 0.04, 0.2
"""The shares of a link's size by which one reading must be nearer than the other."""


def to_switch(tree: Tree, visuals: Visuals, shown: str) -> set[MeshFile]:
    """The files of the `shown` ("visual" or "collision") elements that are meant to have their `other_up`.

    Files of one format in one folder were exported alike. The folders of a robot go together too, unless one of them
    is sure to differ, as when a hand and an arm come from different makers.
    """
    files: dict[tuple[Format, Path], set[MeshFile]] = defaultdict(set)
    links: dict[tuple[Format, Path], dict[str, None]] = defaultdict(dict)
    for name, link in tree.links.items():
        with link.place():
            for file in visuals.files(link.all(shown)):
                if file.other_up is not None:
                    key = file.format, file.path.parent
                    files[key].add(file)
                    links[key][name] = None
    evidence = _Evidence(tree, visuals, shown)
    votes = {key: evidence.votes(links[key], files[key], key[0]) for key in files}
    totals: Counter[Format] = Counter()
    for (kind, _), count in votes.items():
        totals[kind] += count
    switched: set[MeshFile] = set()
    for (kind, folder), count in votes.items():
        if (count if abs(count) >= _SETTLED else totals[kind]) >= _FIT_VOTES:
            switched |= files[kind, folder]
    for name, up in sorted({(file.format.name, str(file.other_up).upper()) for file in switched}):
        note(None, f"its {name} meshes are read as {up}-up, since only then do they fit its links")
    return switched


class _Evidence:
    def __init__(self, tree: Tree, visuals: Visuals, shown: str) -> None:
        self._links, self._visuals = tree.links, visuals
        self._shown, self._hidden = shown, "collision" if shown == "visual" else "visual"
        self._anchors = {name: link.all("inertial") for name, link in tree.links.items()}
        for joint in tree.joints.values():
            self._anchors[linked(joint, "parent")].append(joint)

    def votes(self, links: Iterable[str], files: set[MeshFile], kind: Format) -> int:
        """For the other reading of `files`, which are all of one `kind`, less those against it."""
        total = compared = 0
        for name in links:
            # A fault in what is shown is reported when the link is built. What is not shown may well be missing.
            with holding_warnings(), suppress(ValueError):
                shapes = self._links[name].all(self._shown)
                boxes = np.array([self._box(shapes), self._box(shapes, switched=files)])
                size = np.ptp(boxes[0], axis=0).max()
                if np.ptp(boxes, axis=0).max() > _CLEAR_FIT * size:  # or else it looks much the same either way
                    fit = self._fit(name, kind, boxes, size) if compared < _LINKS_FITTED else 0
                    total += _FIT_VOTES * fit or _REACH_VOTES * self._reach(name, boxes, size)
                    compared += bool(self._links[name].all(self._hidden))
            if abs(total) >= _SETTLED:
                break
        return total

    def _fit(self, link: str, kind: Format, boxes: np.ndarray, size: float) -> int:
        """Which of two boxes the link's other shapes fill. Meshes of the same kind would turn with them."""
        witnesses = self._links[link].all(self._hidden)
        with suppress(OSError, ValueError):
            if kind not in self._visuals.formats(witnesses):
                return _nearer(np.abs(boxes - self._box(witnesses)).max(axis=(1, 2)), _CLEAR_FIT * size)
        return 0

    def _reach(self, link: str, boxes: np.ndarray, size: float) -> int:
        points = np.reshape([origin(each)[:3, 3] for each in self._anchors[link]], (-1, 3))
        outside = np.maximum(boxes[:, :1] - points, points - boxes[:, 1:])
        return _nearer(outside.max(axis=(1, 2), initial=0), _CLEAR_REACH * size)

    def _box(self, shapes: list[Element], switched: Container[MeshFile] = ()) -> np.ndarray:
        corners = [point for shape in shapes for point in self._visuals.corners(shape, switched)]
        if not corners:
            raise ValueError("there is nothing to compare")
        return np.array([np.min(corners, axis=0), np.max(corners, axis=0)])


def _nearer(misses: np.ndarray, margin: float) -> int:
    """1 if the second reading clearly misses by less than the first, -1 if by more, and otherwise 0."""
    gain = misses[0] - misses[1]
    return int(np.sign(gain)) if abs(gain) > max(margin, 2 * misses.min()) else 0
