"""The table of the formats that `load` reads. A new format is a reader's module and one row here."""

import os
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol

from marey.formats.contents import Contents
from marey.formats.options import LoadOptions
from marey.formats.signatures import Head, Signature, binary_stl, c3d, magic, opening, xml


class Reader(Protocol):
    """A module that reads one format. It raises `ValueError` with the place and the cause, and `load` adds the file."""

    def read(self, source: Any, options: LoadOptions, /) -> Contents:
        """`source` is a `Path`, or an object of the format's `library`. `load` itself applies `up` and `scale`."""


@dataclass(frozen=True, eq=False)
class Format:
    name: str
    reader: str | None
    """The `Reader` within `marey.formats`, which is imported on first use. None if the format is only recognised."""
    suffixes: tuple[str, ...] = ()
    """Those that are its own. A shared one, such as ".xml", is left to the signatures."""
    signatures: tuple[Signature, ...] = ()
    options: tuple[str, ...] = ()
    """The fields of `LoadOptions` that it takes, besides those that all take."""
    library: str | None = None
    """The package whose objects it takes in place of a path."""

    def takes(self, option: str) -> bool:
        return option in ("up", "scale", "as_part", *self.options)

    def read(self, source: Any, options: LoadOptions) -> Contents:
        if self.reader is None:
            raise ValueError(f"it is {self.name}, which marey does not read; convert it to URDF or glTF")
        for option in options.given():
            if not self.takes(option):
                takers = " and ".join(each.name for each in FORMATS if each.takes(option))
                raise ValueError(f"the option {option!r} is for {takers}, and this is {self.name}")
        reader: Reader = import_module(f"marey.formats.{self.reader}")
        return reader.read(source, options)


_GLTF_JSON = opening(r'\{[\s\S]*"(asset"\s*:\s*\{|componentType"\s*:)')
_OBJ_STATEMENTS = opening(r"((#|mtllib |usemtl |[ogs]\b)[^\n]*\n\s*)*v([ \t]+[-+.\d]\S*){3}")
_FBX = magic(b"Kaydara FBX Binary"), opening(r"(;.*\n\s*)*FBXHeaderExtension:")
_NUMPY = magic(rb"\x93NUMPY|PK\x03\x04.{26}[^\0]{1,255}\.npy")
_RIG = ("body", "bone_size")
_POINTS = (*_RIG, "fps", "skeleton")

URDF = Format(
    "URDF", "robots.urdf", (".urdf", ".xacro"), (xml("robot"),), ("packages", "arguments", "collision", "mesh_up")
)
GLTF = Format("glTF", "gltf.reader", (".gltf", ".glb", ".vrm"), (magic(b"glTF[\1\2]\0\0\0"), _GLTF_JSON), _RIG)
COLLADA = Format("COLLADA", "collada.reader", (".dae",), (xml("COLLADA"),), ("body",))
STL = Format("STL", "meshes.stl", (".stl",), (binary_stl, opening(r"solid\b.*\s+facet\s")))
FORMATS = (
    URDF,
    Format("MJCF", "mjcf.reader", (".mjcf",), (xml("mujoco"),), ("collision",), library="mujoco"),
    Format("SDFormat", None, (), (xml("sdf"),)),
    GLTF,
    COLLADA,
    Format("FBX", "fbx.reader", (".fbx",), _FBX, _RIG),
    Format("BVH", "bvh.reader", (".bvh",), (opening(r"hierarchy\s+root\s"),), _RIG),
    Format("C3D", "markers.c3d", (".c3d",), (c3d,), _POINTS),
    Format("TRC", "markers.trc", (".trc",), (opening(r"PathFileType\s"),), _POINTS),
    Format("OBJ", "meshes.obj", (".obj",), (_OBJ_STATEMENTS,)),
    Format("PLY", "meshes.ply", (".ply",), (opening(r"ply\s+(format|comment)\s"),)),
    STL,
    Format(
        "a sequence of points",
        "sequences.reader",
        (".npz", ".npy", ".json", ".pkl", ".csv", ".tsv"),
        (_NUMPY,),
        _POINTS,
    ),
    Format("an object of trimesh's", "meshes.from_trimesh", library="trimesh"),
)
SUFFIXES = tuple(suffix for each in FORMATS for suffix in each.suffixes)
"""The suffixes by which a folder's models are known, in any letter case."""


def identify(source: Any) -> Format:
    """The format of a file or an object. A file's contents decide, and its suffix where they do not."""
    if not isinstance(source, str | os.PathLike):
        return _of_object(source)
    head, suffix = Head(Path(source)), Path(source).suffix.lower()
    named = [each for each in FORMATS if suffix in each.suffixes]
    for candidate in (*named, *FORMATS):
        if any(signature(head) for signature in candidate.signatures):
            return candidate
    if named:  # its reader can say what is wrong with it
        return named[0]
    known = f"marey reads {', '.join(SUFFIXES)} files"
    if head.xml_root:
        raise ValueError(f"{known}, and not XML whose root element is <{head.xml_root}>")
    raise ValueError(f"{known}, not {suffix or 'one without a suffix'}, and its contents are none of those")


def _of_object(source: object) -> Format:
    libraries = {kind.__module__.partition(".")[0] for kind in type(source).__mro__}
    for each in FORMATS:
        if each.library in libraries:
            return each
    known = " or ".join(each.library for each in FORMATS if each.library)
    raise TypeError(f"load needs a path, or an object from {known}, not {type(source).__name__}")
