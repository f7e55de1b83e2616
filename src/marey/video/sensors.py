"""Depth, ids and masks for every frame of a video."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager

import numpy as np

from marey.files import StrPath, expanded
from marey.maths.arrays import as_positive
from marey.rendering.frame import Frame
from marey.rendering.saving import depth_in_16_bits, ids_in_16_bits
from marey.video.writer import GreyWriter


class SensorFolders:
    """The folders, by "depth", "ids" or "masks", that go with one video."""

    def __init__(self, video: StrPath, folders: Mapping[str, StrPath | None], depth_unit: float) -> None:
        self._folders = {name: path for name, path in folders.items() if path is not None}
        self._depth_unit = as_positive(depth_unit, "depth_unit")
        if len({expanded(path).resolve() for path in (video, *self._folders.values())}) <= len(self._folders):
            raise ValueError(f"the video and its {' and '.join(self._folders)} must each have a path of their own")
        self.outputs = ["depth" if name == "depth" else "ids" for name in self._folders]
        """What the renderer must give for them."""

    @contextmanager
    def writing(self, threads: int | None) -> Iterator[Callable[[Frame], None]]:
        with ExitStack() as stack:
            writers = {
                name: stack.enter_context(GreyWriter(path, threads=threads)) for name, path in self._folders.items()
            }

            def save(frame: Frame) -> None:
                for name, writer in writers.items():
                    writer.write(self._image(name, frame))

            yield save

    def _image(self, name: str, frame: Frame) -> np.ndarray:
        if name == "masks":
            return (frame.ids > 0) * np.uint8(255)
        path = self._folders[name]
        return (
            depth_in_16_bits(path, frame.depth, self._depth_unit)
            if name == "depth"
            else ids_in_16_bits(path, frame.ids)
        )
