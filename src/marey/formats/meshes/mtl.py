"""The material libraries of OBJ files, with their PBR extension."""

import re
from collections.abc import Iterator, Set
from pathlib import Path
from typing import Any

import numpy as np

from marey.formats.errors import reading, warn
from marey.formats.meshes.paint import unit_colors, visible_opacity
from marey.formats.meshes.pictures import Pictures, beside
from marey.formats.numerals import vector
from marey.formats.resources import find_file
from marey.formats.text import read_text
from marey.scene.color import BLACK, LIGHT_GREY, WHITE
from marey.scene.material import Material
from marey.scene.texture import Texture

_UNNAMED = {"", "None", "(null)"}
"""What Blender calls the material of faces that have none."""
_OPTION = re.compile(r"-(?:(o|s|t|mm)((?: +[-+]?[\d.]+(?:e[-+]?\d+)?(?= )){1,3})|([a-z]+) +(\S+)) +")
_Statements = dict[str, tuple[int, str]]
"""One material's statements, by keyword: the line's number and the rest of the line."""


def materials(owner: Path, libraries: list[str], wanted: Set[str]) -> dict[str, Material]:
    """The `wanted` materials, from the libraries that an OBJ file names. Those that are missing are one warning."""
    wanted = wanted - _UNNAMED
    found: dict[str, Material] = {}
    if not wanted:
        return found
    for path in dict.fromkeys(_locate(owner, libraries)):
        pictures = Pictures(path)
        with reading(path):
            for name, statements in _split(read_text(path)).items():
                if name in wanted and name not in found:
                    found[name] = _Description(statements, pictures).material(name)
    if libraries and (missing := sorted(wanted - found.keys())):
        named = ", ".join(repr(library.strip()) for library in dict.fromkeys(libraries))
        warn(owner, f"found no library ({named}) that defines {', '.join(map(repr, missing[:5]))}; grey is used")
    return found


def _locate(owner: Path, libraries: list[str]) -> Iterator[Path]:
    """A statement may list several libraries, but a name may have spaces, and an OBJ is often renamed with its MTL."""
    for statement in dict.fromkeys(libraries):
        for name in dict.fromkeys([statement.strip(), *statement.split(), f"{owner.stem}.mtl"]):
            try:
                yield find_file(beside(owner, name.strip('"')))
            except (OSError, ValueError):
                continue


def _split(text: str) -> dict[str, _Statements]:
    library: dict[str, _Statements] = {}
    statements: _Statements = {}
    for number, line in enumerate(text.replace("\t", " ").split("\n"), 1):
        keyword, _, rest = line.strip().partition(" ")
        if keyword.lower() == "newmtl":
            statements = library[rest.strip()] = {}
        elif rest:
            statements[keyword.lower()] = (number, rest.strip())
    return library


class _Description:
    def __init__(self, statements: _Statements, pictures: Pictures) -> None:
        self._statements, self._pictures = statements, pictures

    def material(self, name: str) -> Material:
        texture, glow = self._texture("map_kd"), self._texture("map_ke")
        diffuse, emission = self._color("kd", LIGHT_GREY), self._color("ke", BLACK)
        if texture is not None and not np.ptp(diffuse):
            diffuse = WHITE  # the grey or black beside a texture is what the exporter's editor showed without it
        opacity = visible_opacity(self._number("d", 1 - self._number("tr", 0)))
        settings: dict[str, Any] = {
            setting: np.clip(self._number(keyword, 0), 0, 1)
            for keyword, setting in (("pr", "roughness"), ("pm", "metallic"))
            if keyword in self._statements
        }
        cut_out = self._texture("map_d")
        return Material.from_phong(
            BLACK,
            diffuse,
            self._color("ks", BLACK) if self._number("illum", 2) >= 2 else BLACK,
            max(self._number("ns", 0), 0),
            WHITE if glow is not None and not any(emission) else emission,
            texture=texture if cut_out is None else _with_alpha(texture, cut_out),
            emissive_texture=glow,
            normal_texture=self._texture("norm"),
            opacity=opacity,
            alpha_mode="opaque" if opacity == 1 and cut_out is None else None,
            double_sided=True,
            name=name,
            **settings,
        )

    def _words(self, keyword: str) -> tuple[str, list[str]]:
        line, text = self._statements.get(keyword, (0, ""))
        return f"line {line}: {keyword}", text.partition("#")[0].removeprefix("-halo").removeprefix("xyz").split()

    def _number(self, keyword: str, default: float) -> float:
        place, words = self._words(keyword)
        return float(vector(words[0], 1, place)[0]) if words else default

    def _color(self, keyword: str, default: tuple[float, ...]) -> tuple[float, ...]:
        place, words = self._words(keyword)
        if not words or words[0] == "spectral":
            return default
        return tuple(unit_colors(vector(" ".join(words * 3 if len(words) == 1 else words[:3]), 3, place)))

    def _texture(self, keyword: str) -> Texture | None:
        if keyword not in self._statements:
            return None
        line, text = self._statements[keyword]
        options = {}
        while option := _OPTION.match(text):
            options[option[1] or option[3]] = (option[2] or option[4]).split()
            text = text[option.end() :]
        image = self._pictures.get(text.strip('"'))
        if image is None:
            return None
        width, height = vector(" ".join([*options.get("s", []), "1", "1"][:2]), 2, f"line {line}: -s")
        left, bottom = vector(" ".join([*options.get("o", []), "0", "0"][:2]), 2, f"line {line}: -o")
        transform = ((width, 0, left), (0, height, 1 - height - bottom))  # the file's v runs upward
        return Texture(image, wrap="clamp" if options.get("clamp") == ["on"] else "repeat", transform=transform)


def _with_alpha(texture: Texture | None, cut_out: Texture) -> Texture:
    """`texture`, or white, with the alpha of `cut_out`, or with its brightness if it has no alpha."""
    from PIL import Image

    if texture is not None and texture.image is cut_out.image:
        return texture
    alpha = Image.fromarray(cut_out.image.pixels).getchannel("A" if cut_out.image.has_alpha else "G")
    picture = (
        Image.new("RGB", alpha.size, "white") if texture is None else Image.fromarray(texture.image.pixels[..., :3])
    )
    picture.putalpha(alpha.resize(picture.size))
    placed = texture or cut_out
    return Texture(picture, wrap=placed.wrap, transform=placed.transform)
