"""HDF5 files: one episode, as ALOHA writes them, or a group for each, as robomimic and Isaac Lab do.

Only what is stored in the file itself is read. Links, virtual data sets and external storage can lead to other files.
"""

import json
import math
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from marey import limits
from marey.formats.logs import images
from marey.formats.logs.archives import Archive, Sources, sources_in
from marey.formats.logs.array_logs import EPISODE_GROUP, ArrayLog
from marey.formats.logs.log import ImageStream, in_number_order
from marey.formats.logs.options import LogOptions
from marey.formats.logs.vocabulary import Vocabulary


class Hdf5(ArrayLog):
    kind = "an HDF5 file"

    def __init__(self, path: Path) -> None:
        try:
            self._file = h5py.File(path, "r", locking=False)
        except OSError as error:
            raise ValueError(f"it cannot be read as HDF5: {error}") from error
        self._groups: dict[str, str] = {}
        """The key of each episode. There may be thousands, so only the one that is asked for is opened."""
        has_data = "data" in list(self._file) and _is_group(self._file, "data")
        for above in ("", "data/") if has_data else ("",):
            group = self._file[above or "/"]
            names = filter(EPISODE_GROUP.fullmatch, group)
            self._groups |= {name: above + name for name in names if _is_group(group, name)}

    def close(self) -> None:
        self._file.close()

    def episodes(self) -> list[str]:
        return in_number_order(self._groups)

    def archive(self, episode: str | None) -> Archive:
        sources: Sources = {}
        shapes = {}
        for key, member in self._contents(episode):
            if member is None or (isinstance(member, h5py.Dataset) and not _is_inside(member)):
                sources[key] = _refuse
                continue
            if isinstance(member, h5py.Dataset):
                sources[key], shapes[key] = partial(_read, member), member.shape or ()
                for name in member.dtype.names or ():
                    sources[f"{key}/{name}"] = partial(_read, member, name)
            for name in member.attrs:
                sources |= _attribute(member, name, f"{key}/{name}".lstrip("/"))
        return Archive(sources, shapes)

    def cameras(self, episode: str | None) -> list[str]:
        return list(self._cameras(episode))

    def camera(self, name: str, episode: str | None, vocabulary: Vocabulary, options: LogOptions) -> ImageStream:
        stored = self._cameras(episode)[name]
        limits.check("bytes in a frame", math.prod(stored.shape[1:]), limits.FILE_BYTES)
        # ALOHA hands RGB to OpenCV's encoder, which takes it for BGR.
        order = slice(None, None, -1 if self._file.attrs.get("compress") else 1)

        def image(row: int) -> np.ndarray:
            if stored.ndim < 4:
                return np.ascontiguousarray(images.from_file(bytes(stored[row]))[..., order])
            return np.ascontiguousarray(np.moveaxis(stored[row], 0, 2) if stored.shape[3] > 4 else stored[row, ..., :3])

        times = self.row_times(self.archive(episode), len(stored), options)
        return ImageStream(times, lambda first: map(image, range(first, len(stored))))

    def _cameras(self, episode: str | None) -> dict[str, h5py.Dataset]:
        """Arrays of colour images, and of files of them, padded to one length or not."""
        return {
            key: member
            for key, member in self._contents(episode)
            if isinstance(member, h5py.Dataset) and _is_inside(member) and not key.startswith("next_obs/")
            if (member.ndim == 4 and member.dtype == np.uint8 and (member.shape[1] == 3 or member.shape[3] in (3, 4)))
            or (member.ndim in (1, 2) and _holds_files(member))
        }

    def _contents(self, episode: str | None) -> list[tuple[str, Any]]:
        """The members that all episodes share, and then those of one, by their keys within it. None is a link."""
        found: list[tuple[str, Any]] = [("", self._file)]
        if episode is not None:
            found.append(("", self._file[self._groups[episode]]))
        seen, episodes = {group.id for _, group in found}, {f"/{key}" for key in self._groups.values()}
        for key, group in found:
            limits.check("arrays", len(found), limits.NODES)
            for name, member in _members(group, episodes) if isinstance(group, h5py.Group) else ():
                if isinstance(member, h5py.Group):
                    if member.id in seen:
                        continue
                    seen.add(member.id)
                found.append((f"{key}/{name}".lstrip("/"), member))
        return found


def _members(group: h5py.Group, without: Collection[str]) -> Iterator[tuple[str, Any]]:
    """All but those whose full names are given. A link is None."""
    above = group.name.rstrip("/")
    for name in group:
        if f"{above}/{name}" not in without:
            yield name, None if _is_link(group, name) else group[name]


def _is_link(group: h5py.Group, name: str | bytes) -> bool:
    """A link is never followed: even a soft one may pass through one to another file."""
    return group.id.links.get_info(name.encode() if isinstance(name, str) else name).type != h5py.h5l.TYPE_HARD


def _is_group(group: h5py.Group, name: str) -> bool:
    """Found without opening it."""
    return not _is_link(group, name) and h5py.h5o.get_info(group.id, name.encode()).type == h5py.h5o.TYPE_GROUP


def _is_inside(dataset: h5py.Dataset) -> bool:
    return not (dataset.is_virtual or dataset.external)


def _refuse() -> np.ndarray:
    raise ValueError("it is a link, or is stored in another file; neither is followed")


def _read(dataset: h5py.Dataset, field: str | None = None) -> np.ndarray:
    limits.check("bytes", (dataset.size or 0) * dataset.dtype.itemsize, limits.FILE_BYTES)
    return _plain(dataset[()] if field is None else dataset[field])


def _plain(value: Any) -> np.ndarray:
    """h5py gives text of varying length as objects."""
    values = np.asarray(value)
    return np.array(values.tolist()) if values.dtype.hasobject else values


def _attribute(member: Any, name: str, key: str) -> Sources:
    """An attribute as an array; or several, if it is JSON, as an environment's settings are."""
    with suppress(OSError, TypeError, ValueError):
        value = member.attrs[name]
        if isinstance(value, str | bytes) and value[:1] in ("{", "[", b"{", b"["):
            return sources_in(json.loads(value), key)
        return {key: partial(_plain, value)}
    return {}


def _holds_files(dataset: h5py.Dataset) -> bool:
    is_bytes = dataset.dtype.kind == "S" or np.uint8 in (dataset.dtype, h5py.check_vlen_dtype(dataset.dtype))
    if not (is_bytes and dataset.size):
        return False
    first = dataset[0] if dataset.ndim == 1 else dataset[0, :4]
    return first.tobytes().startswith((b"\xff\xd8\xff", b"\x89PNG"))
