"""Images, samplers and the references that materials make to them."""

import io
import math
from pathlib import Path

from marey.formats.errors import reading
from marey.formats.gltf.document import Document
from marey.formats.gltf.element import Element
from marey.formats.resources import read_bytes
from marey.scene.texture import Bitmap, Texture, as_bitmap

_WRAPS = {10497: "repeat", 33071: "clamp", 33648: "mirror"}
_NEAREST, _LINEAR = 9728, 9729


class Textures:
    """A file's textures. Every image is measured before any is decoded, so that too many pixels are refused at once."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._encoded: dict[Element, bytes] = {}
        self._decoded: dict[Element, Bitmap] = {}
        for image in dict.fromkeys(map(self._image_of, document.all("textures"))):
            if image is not None:
                self._fetch(image)

    def read(self, owner: Element, key: str) -> Texture | None:
        """The texture that `owner`'s field `key` refers to, if it has one and its image is there."""
        if key not in owner:
            return None
        reference = owner.child(key)
        texture = self._document.one("textures", reference, "index")
        image = self._image_of(texture)
        if image is None or image not in self._encoded:
            return None
        if image not in self._decoded:
            with reading(image.place):
                self._decoded[image] = as_bitmap(self._encoded[image])
        sampler = self._document.one("samplers", texture, "sampler") if "sampler" in texture else Element({}, "")
        placement = reference.child("extensions").child("KHR_texture_transform")
        settings = {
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

    def _fetch(self, image: Element) -> None:
        document = self._document
        if "bufferView" in image:
            source: bytes | Path = document.view_bytes(document.one("bufferViews", image, "bufferView")).tobytes()
        else:
            source = document.locate(image)
        if isinstance(source, Path) and not source.exists():
            document.warn(f"the texture {source} is missing")
            return
        with reading(f"{image.place}: {source}" if isinstance(source, Path) else image.place):
            data = self._encoded[image] = read_bytes(source) if isinstance(source, Path) else source
            document.reserve(len(data) + 4 * _pixel_count(data))


def _pixel_count(data: bytes) -> int:
    """What a picture's header claims. One that cannot be read is reported when a material uses it."""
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
