"""The material libraries of OBJ files, with their PBR extension."""

import re
from collections.abc import Iterable, Iterator, Set
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from marey.formats.errors import note, reading, warn
from marey.formats.meshes import texture_maps
from marey.formats.meshes.images import ImageLoader, beside
from marey.formats.meshes.materials import unit_colors, visible_opacity
from marey.formats.numerals import vector
from marey.formats.resources import find_file
from marey.formats.text import read_text
from marey.scene.color import BLACK, LIGHT_GREY, WHITE
from marey.scene.material import Material
from marey.scene.texture import Texture

_UNNAMED = {"", "None", "(null)"}
"""What Blender calls the material of faces that have none."""
_OPTION = re.compile(r"-(?:(o|s|t|mm)((?: +[-+]?[\d.]+(?:e[-+]?\d+)?(?= )){1,3})|([a-z]+) +(\S+)) +")
_LATE_OPTION = re.compile(r" -bm +(\S+)$")
_UNDRAWN_MAPS = ("map_Ks", "map_Ns", "map_Pc", "map_Pcr", "disp", "map_disp", "decal", "refl", "map_refl")
_UNDRAWN_AMOUNTS = ("aniso",)
_Statements = dict[str, tuple[int, str]]
"""One material's statements, by keyword: the line's number and the rest of the line."""


def materials(owner: Path, libraries: list[str], wanted: Set[str]) -> dict[str, Material]:
    """The `wanted` materials, from the libraries that an OBJ file names. Those that are missing are one warning."""
    wanted = wanted - _UNNAMED
    found: dict[str, Material] = {}
    if not wanted:
        return found
    for path in _locate(owner, libraries):
        images = ImageLoader(path)
        with reading(path):
            library = {name: _Description(path, each, images) for name, each in _split(read_text(path)).items()}
            for name, description in library.items():
                if name in wanted and name not in found:
                    found[name] = description.material(name, library.values())
        if len(found) == len(wanted):
            break
    if libraries and (missing := sorted(wanted - found.keys())):
        named = ", ".join(repr(library.strip()) for library in dict.fromkeys(libraries))
        warn(owner, f"found no library ({named}) that defines {', '.join(map(repr, missing[:5]))}; grey is used")
    return found


def _locate(owner: Path, libraries: list[str]) -> Iterator[Path]:
    """A statement may list several libraries, but a name may have spaces, and an OBJ is often renamed with its MTL."""
    names = (name for statement in libraries for name in (statement.strip(), *statement.split()))
    for name in dict.fromkeys([*names, f"{owner.stem}.mtl"] if libraries else []):
        with suppress(OSError, ValueError):
            yield find_file(beside(owner, name.strip('"')))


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
    def __init__(self, path: Path, statements: _Statements, images: ImageLoader) -> None:
        self._path, self._statements, self._images = path, statements, images

    def material(self, name: str, library: Iterable["_Description"]) -> Material:
        texture, glow = self._texture(self._first("map_kd", "map_ka")), self._texture("map_ke")
        diffuse, emission = self._color("kd", LIGHT_GREY), self._color("ke", BLACK)
        if texture is not None and not np.ptp(diffuse):
            diffuse = WHITE  # the grey or black beside a texture is what the exporter's editor showed without it
        texture, is_cut_out = self._with_alpha(texture)
        opacity = self._opacity(library)
        model = self._number("illum", 2)
        self._report_the_rest()
        return Material.from_phong(
            BLACK,
            diffuse,
            self._color("ks", BLACK) if model >= 2 else BLACK,
            max(self._number("ns", 0), 0),
            WHITE if glow is not None and not any(emission) else emission,
            texture=texture,
            emissive_texture=glow,
            opacity=opacity,
            alpha_mode="opaque" if opacity == 1 and not is_cut_out else None,
            unlit=model == 0 and texture is not None,  # without a picture it would be a bare silhouette
            double_sided=True,
            name=name,
            **self._metallic_roughness() | self._layers() | self._relief(),
        )

    def _opacity(self, library: Iterable["_Description"]) -> float:
        """`d` is the standard. `Tr` is its complement, and Maya writes only the filter `Tf`, with 1 for solid."""
        keyword = self._first("d", "tr", "tf")
        if not keyword:
            return 1.0
        others = (each._opacity_by(keyword) for each in library if keyword in each._statements and keyword != "tf")
        return visible_opacity(self._opacity_by(keyword), others)

    def _opacity_by(self, keyword: str) -> float:
        if keyword == "tf":
            return float(np.mean(self._color("tf", WHITE)))
        return self._number("d", 1) if keyword == "d" else 1 - self._number("tr", 0)

    def _with_alpha(self, texture: Texture | None) -> tuple[Texture | None, bool]:
        """The colour texture, with the alpha of `map_d` or else its own, and whether that alpha counts."""
        keyword = self._first("map_d", "map_opacity", "map_tr")
        if (mask := self._texture(keyword)) is None:
            # Some programs fill the fourth channel with zeros.
            return texture, texture is not None and texture.image.has_alpha and bool(texture.image.pixels[..., 3].any())
        alpha = texture_maps.channel(mask, self._map(keyword)[1].get("imfchan", [""])[0].replace("m", "a"))
        inverted = keyword == "map_tr" and not mask.image.has_alpha
        return texture_maps.with_alpha(texture, mask, 255 - alpha if inverted else alpha), True

    def _metallic_roughness(self) -> dict[str, Any]:
        """A map replaces its number."""
        settings: dict[str, Any] = {}
        maps = {"metallic": self._texture("map_pm"), "roughness": self._texture("map_pr")}
        for setting, keyword in (("metallic", "pm"), ("roughness", "pr")):
            if maps[setting] is not None:
                settings[setting] = 1.0
            elif keyword in self._statements:
                settings[setting] = np.clip(self._number(keyword, 0), 0, 1)
        return settings | {"metallic_roughness_texture": texture_maps.metallic_roughness(**maps)}

    def _layers(self) -> dict[str, Any]:
        """Blender writes these for every material, with 0 for a layer that it does not have."""
        amounts = {"sheen": "ps", "clearcoat": "pc", "clearcoat_roughness": "pcr"}
        settings: dict[str, Any] = {name: np.clip(self._number(key, 0), 0, 1) for name, key in amounts.items()}
        sheen = self._texture("map_ps")
        return settings if sheen is None else settings | {"sheen": WHITE, "sheen_texture": sheen}

    def _relief(self) -> dict[str, Any]:
        keyword = self._first("norm", "map_kn", "map_bump", "bump")
        if (texture := self._texture(keyword)) is None:
            return {}
        return {
            "normal_texture": texture_maps.normal_map(texture) if "bump" in keyword else texture,
            "normal_scale": self._option(keyword, "bm", (1,))[0],
        }

    def _report_the_rest(self) -> None:
        skipped = [keyword for keyword in _UNDRAWN_MAPS if keyword.lower() in self._statements]
        skipped += [keyword for keyword in _UNDRAWN_AMOUNTS if self._number(keyword.lower(), 0)]
        skipped += ["spectral" for keyword in ("kd", "ks", "ke") if self._words(keyword)[1][:1] == ["spectral"]]
        if "map_kd" in self._statements and self._option("map_kd", "mm", (0, 1)) != [0, 1]:
            skipped.append("-mm")
        for keyword in skipped:
            note(self._path, f"marey does not draw its {keyword!r}")

    def _first(self, *keywords: str) -> str:
        """The first of these that the material has, or ""."""
        return next((keyword for keyword in keywords if keyword in self._statements), "")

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

    def _map(self, keyword: str) -> tuple[str, dict[str, list[str]]]:
        """The file that a statement names, and its options."""
        text, options = self._statements[keyword][1], {}
        while option := _OPTION.match(text):
            options[option[1] or option[3]] = (option[2] or option[4]).split()
            text = text[option.end() :]
        if late := _LATE_OPTION.search(text):
            text, options["bm"] = text[: late.start()], [late[1]]
        return text.strip().strip('"'), options

    def _option(self, keyword: str, name: str, defaults: tuple[float, ...]) -> list[float]:
        given = self._map(keyword)[1].get(name, [])[: len(defaults)]
        place = f"line {self._statements[keyword][0]}: -{name}"
        return [*vector(" ".join(given), len(given), place).tolist(), *defaults[len(given) :]]

    def _texture(self, keyword: str) -> Texture | None:
        if keyword not in self._statements:
            return None
        name, options = self._map(keyword)
        image = self._images.get(name, is_bump="bump" in keyword)
        if image is None:
            return None
        (width, height), (left, bottom) = self._option(keyword, "s", (1, 1)), self._option(keyword, "o", (0, 0))
        transform = ((width, 0, left), (0, height, 1 - height - bottom))  # the file's v runs upward
        return Texture(image, wrap="clamp" if options.get("clamp") == ["on"] else "repeat", transform=transform)
