"""The image files that materials name."""

from collections.abc import Callable, Iterator
from hashlib import sha256
from pathlib import Path
from weakref import WeakValueDictionary

from marey.formats.errors import note, warn
from marey.formats.resources import find_file, local_name, read_bytes, tails
from marey.scene.texture import Bitmap, as_bitmap

_USUAL_FOLDERS = (".", "textures", "images", "..", "../textures", "../materials/textures")
_in_use: WeakValueDictionary[bytes, Bitmap] = WeakValueDictionary()


class ImageLoader:
    """Reads each picture that the file at `owner` names once. One that cannot be had is one warning, and None."""

    def __init__(self, owner: Path, locate: Callable[[str], Path] | None = None) -> None:
        self._owner = owner
        self._locate = locate or (lambda reference: find_file(beside(owner, reference)))
        self._read: dict[str, Bitmap | None] = {}

    def get(self, reference: str, *, is_bump: bool = False) -> Bitmap | None:
        """A surface is whole without its bump map, which many robots name and few viewers draw."""
        if reference not in self._read:
            self._read[reference] = None
            try:
                self._read[reference] = shared_bitmap(read_bytes(self._locate(reference)))
            except (OSError, ValueError) as error:
                cause = "it was not found" if isinstance(error, FileNotFoundError) else error
                (note if is_bump else warn)(self._owner, f"the texture {reference!r} is left out: {cause}")
        return self._read[reference]


def shared_bitmap(data: bytes) -> Bitmap:
    """A picture file's pixels. A robot's meshes often all have the same one, which is then decoded and held once."""
    key = sha256(data).digest()
    return _in_use.get(key) or _in_use.setdefault(key, as_bitmap(data))


def beside(owner: Path, reference: str) -> Iterator[Path]:
    """Where a file that `owner` names may be: as written, and then in the places where such files are usually put."""
    name = local_name(reference)
    yield owner.parent / name
    for tail in tails(name):
        for folder in _USUAL_FOLDERS:
            yield owner.parent / folder / tail
