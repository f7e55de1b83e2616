"""Images, samplers and the references that materials make to them."""

import io
import math
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from marey import inputs
from marey.formats.errors import reading
from marey.formats.gltf.document import Document
from marey.formats.gltf.element import Element
from marey.formats.meshes.images import shared_bitmap
from marey.formats.resources import read_bytes
from marey.jit.threads import usable_cores
from marey.scene.texture import Bitmap, Texture

_WRAPS = {10497: "repeat", 33071: "clamp", 33648: "mirror"}
_NEAREST, _LINEAR = 9728, 9729


class Textures:
    """The textures that some references lead to.

    Decoding them is most of a typical file's load time, so it is done on all cores. Every image is measured first, so
    that too many pixels are refused at once.
    """

    def __init__(self, document: Document, references: Iterable[Element]) -> None:
        self._document = document
        images = dict.fromkeys(self._image_of(document.one("textures", reference, "index")) for reference in references)
        found = {image: data for image in images if image is not None and (data := self._fetch(image)) is not None}
        with ThreadPoolExecutor(usable_cores()) as pool:
            self._decoded = dict(zip(found, pool.map(_decode, found, found.values()), strict=True))

    def read(self, owner: Element, key: str) -> Texture | None:
        """The texture that `owner`'s field `key` refers to, if it has one and its image is there."""
        if key not in owner:
            return None
        reference = owner.child(key)
        texture = self._document.one("textures", reference, "index")
        image = self._image_of(texture)
        if image is None:
            self._document.warn(f"{texture.place} has no PNG, JPEG or WebP image, and is left out")
        if image is None or image not in self._decoded:
            return None
        has_sampler = texture.integer("sampler", -1, least=-1) >= 0  # Some exporters write -1 for none.
        sampler = self._document.one("samplers", texture, "sampler") if has_sampler else Element({}, "")
        placement = reference.child("extensions").child("KHR_texture_transform")
        settings: dict[str, Any] = {
            "wrap": (sampler.choice("wrapS", _WRAPS, 10497), sampler.choice("wrapT", _WRAPS, 10497)),
            "filter": "nearest" if sampler.number("magFilter", _LINEAR) == _NEAREST else "linear",
            "mipmaps": sampler.number("minFilter", 0) not in (_NEAREST, _LINEAR),
            "uv_set": placement.integer("texCoord", reference.integer("texCoord", 0)),
            "transform": _uv_matrix(placement),
        }
        with reading(reference.place):
            return Texture(self._decoded[image], **settings)

    def _image_of(self, texture: Element) -> Element | None:
        holder = texture.extension("EXT_texture_webp") or texture
        return self._document.one("images", holder, "source") if "source" in holder else None

    def _fetch(self, image: Element) -> bytes | None:
        document = self._document
        if "bufferView" in image:
            source: bytes | Path = document.view_bytes(document.one("bufferViews", image, "bufferView")).tobytes()
        else:
            source = document.locate(image)
        if isinstance(source, Path) and not inputs.exists(source):
            document.warn(f"the texture {source} is missing")
            return None
        with reading(f"{image.place}: {source}" if isinstance(source, Path) else image.place):
            data = read_bytes(source) if isinstance(source, Path) else source
            document.reserve(len(data) + 4 * _pixel_count(data))
        return data


def _decode(image: Element, data: bytes) -> Bitmap:
    with reading(image.place):
        return shared_bitmap(data)


def _pixel_count(data: bytes) -> int:
    """What a picture's header claims. One that cannot be read is reported when it is decoded."""
    from PIL import Image

    try:
        return math.prod(Image.open(io.BytesIO(data)).size)
    except (OSError, ValueError, Image.DecompressionBombError):
        return 0


def _uv_matrix(placement: Element) -> tuple[float, ...]:
    """Scale, turn, then shift. The turn is counter-clockwise as seen in the image, where v points down."""
    (u, v), (width, height) = placement.numbers("offset", (0.0, 0.0)), placement.numbers("scale", (1.0, 1.0))
    angle = placement.number("rotation", 0.0)
    cos, sin = math.cos(angle), math.sin(angle)
    return cos * width, sin * height, u, -sin * width, cos * height, v


def texels_at(texture: Texture, uvs: np.ndarray) -> np.ndarray:
    """The nearest texels (N, 4), from 0 to 1, to texture coordinates (N, 2)."""
    matrix, pixels = np.reshape(texture.transform, (2, 3)), texture.image.pixels
    places = []
    for along, wrap, side in zip(matrix[:, :2] @ uvs.T + matrix[:, 2:], texture.wrap, pixels.shape[1::-1], strict=True):
        wrapped = {"repeat": along % 1, "mirror": 1 - abs(along % 2 - 1), "clamp": along}[wrap]
        places.append(np.clip(wrapped * side, 0, side - 1).astype(int))
    return pixels[places[1], places[0]] / 255
