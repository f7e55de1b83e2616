"""The whole outline of something that may be partly hidden, drawn alone in a window that just holds it."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from typing_extensions import Self

from marey import limits
from marey.drawlist.snapshot import Snapshot
from marey.drawlist.view import View
from marey.maths.arrays import Size
from marey.rendering.queries.frame_source import FrameSource


@dataclass(frozen=True, eq=False)
class Silhouette:
    """A mask, cut down to its box. It may reach outside its picture."""

    left: int
    top: int
    pixels: NDArray[np.bool_]
    """`pixels[0, 0]` is the picture's pixel (`left`, `top`)."""

    @classmethod
    def of(cls, mask: NDArray[np.bool_], left: int = 0, top: int = 0) -> Self:
        columns, rows = np.flatnonzero(mask.any(axis=0)), np.flatnonzero(mask.any(axis=1))
        if not len(rows):
            return cls(0, 0, np.zeros((0, 0), bool))
        return cls(
            left + int(columns[0]), top + int(rows[0]), mask[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        )

    @property
    def box(self) -> tuple[int, int, int, int] | None:
        """(left, top, right, bottom), with all four included, or None if it is empty."""
        height, width = self.pixels.shape
        return (self.left, self.top, self.left + width - 1, self.top + height - 1) if height else None

    @property
    def area(self) -> int:
        return int(np.count_nonzero(self.pixels))

    def within(self, size: Size) -> Self:
        """The part that lies in a picture of this size."""
        left, top = max(self.left, 0), max(self.top, 0)
        return self.of(
            self.pixels[top - self.top :, left - self.left :][: max(size[1] - top, 0), : max(size[0] - left, 0)],
            left,
            top,
        )

    def mask(self, size: Size) -> NDArray[np.bool_]:
        """(H, W), for a picture of this size."""
        mask, part = np.zeros(size[::-1], bool), self.within(size)
        mask[part.window] = part.pixels
        return mask

    def __or__(self, other: "Silhouette") -> "Silhouette":
        if self.box is None or other.box is None:
            return other if self.box is None else self
        left, top = min(self.left, other.left), min(self.top, other.top)
        size = max(self.box[2], other.box[2]) + 1 - left, max(self.box[3], other.box[3]) + 1 - top
        pixels = np.zeros(size[::-1], bool)
        for each in self, other:
            pixels[Silhouette(each.left - left, each.top - top, each.pixels).window] |= each.pixels
        return Silhouette(left, top, pixels)

    @property
    def window(self) -> tuple[slice, slice]:
        """The rows and columns of its box, for one that lies within its picture."""
        height, width = self.pixels.shape
        return slice(self.top, self.top + height), slice(self.left, self.left + width)


def silhouette_of(source: FrameSource, ids: Collection[int]) -> Silhouette:
    """It goes on for the picture's own size past each edge, as in BOP. A lens is known only up to the edge."""
    whole, view = source.snapshot.draw_list, source.view
    alone = replace(source.snapshot, draw_list=whole.only(np.isin(whole.draws["id"], list(ids))))
    left, top, width, height = _window(alone, view)
    if min(width, height) < 1:
        return Silhouette.of(np.zeros((0, 0), bool))
    drawn = source.sensors.draw(alone, view.around(left, top, (width, height)), ["ids"])["ids"]
    return Silhouette.of(drawn != 0, left, top)


def _window(snapshot: Snapshot, view: View) -> tuple[int, int, int, int]:
    """The left, top, width and height of some pixels that hold all of a snapshot."""
    size, corners = np.array(view.intrinsics.size), view.in_camera(snapshot.corners())
    if not len(corners) or corners[:, 2].max() < view.near:
        return 0, 0, 0, 0
    if view.intrinsics.lens is not None:  # Each window would need a sample grid of its own, which costs more than this.
        return 0, 0, *view.intrinsics.size
    margin = np.minimum(size, (limits.IMAGE_SIDE - size) // 2)
    low, high = -margin, size + margin
    if not np.isnan(pixels := view.intrinsics.project(corners)).any():
        reach = snapshot.draw_list.draws["width"].max() / 2 + 1
        low, high = np.clip([pixels.min(axis=0) - reach, pixels.max(axis=0) + reach + 1], low, high).astype(int)
    (left, top), (width, height) = low.tolist(), (high - low).tolist()
    return left, top, width, height
