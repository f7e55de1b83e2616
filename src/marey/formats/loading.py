"""`load`: from a file of any format to a model."""

import os
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from marey import limits
from marey.files import StrPath, expanded
from marey.formats.contents import Contents
from marey.formats.errors import reading, warning_at_the_end
from marey.motion.model import Model
from marey.scene.edits import positive
from marey.scene.upright import as_up_axis

_READERS = {
    ".gltf": "gltf.reader",
    ".glb": "gltf.reader",
    ".bvh": "bvh.reader",
    ".obj": "meshes.obj",
    ".stl": "meshes.stl",
    ".ply": "meshes.ply",
    ".dae": "collada.reader",
    **dict.fromkeys((".npz", ".npy", ".json", ".csv", ".tsv"), "recordings.sequences"),
}
_ROBOT_SUFFIXES = (".urdf", ".xacro")
SUFFIXES = (*_ROBOT_SUFFIXES, *_READERS)
"""The suffixes of the files that `load` reads, in any letter case."""


def load(
    path: StrPath | Any,
    *,
    up: str | None = None,
    scale: float = 1.0,
    packages: Mapping[str, StrPath] | None = None,
    arguments: Mapping[str, object] | None = None,
    collision: bool = False,
    mesh_up: str | None = None,
) -> Model:
    """Load a robot, a character, a motion capture or a mesh, and stand it upright. A bad file raises `LoadError`.

    Args:
        path: A URDF, xacro, glTF, GLB, BVH, OBJ, STL, PLY or DAE file, or joint positions or vertices over
            time in an NPZ, NPY, JSON, CSV or TSV file. Also a trimesh `Scene`, `Trimesh`, `PointCloud` or `Path`.
        up: The file's up axis, such as "y" or "-z", in place of its format's. "z" keeps the file's coordinates.
        scale: Metres in one of the file's units: 0.001 for millimetres.
        packages: ROS package name to folder, for those that are not found around the file.
        arguments: Values for a xacro file's `<xacro:arg>` elements.
        collision: Show a robot's collision shapes in place of its visuals.
        mesh_up: The up axis of a robot's glTF and DAE meshes, if it was not made for RViz: "z" for SAPIEN's.
    """
    up = None if up is None else as_up_axis(up)
    mesh_up = None if mesh_up is None else as_up_axis(mesh_up, "mesh_up")
    scale = positive(scale, "scale")
    for name, given in ("packages", packages), ("arguments", arguments):
        if not isinstance(given, Mapping | None):
            raise TypeError(f"{name} must be a dictionary by name, not {given!r}")
    if not isinstance(path, str | os.PathLike):
        from marey.formats.meshes import from_trimesh

        return Model(*from_trimesh.convert(path).upright(up, scale))
    file = expanded(path)
    with warning_at_the_end(path), reading(path):
        if file.suffix.lower() in _ROBOT_SUFFIXES:
            from marey.formats.robots import urdf

            contents = urdf.read(file, _read_mesh, packages or {}, arguments or {}, collision, mesh_up)
        else:
            contents = _read(file)
        model = Model(*contents.upright(up, scale), name=file.stem, joints=contents.joints, clips=contents.clips)
        limits.check("triangles", model.triangle_count, limits.TRIANGLES)  # instances multiply them
        return model


def _read(path: Path) -> Contents:
    """Read any file but a robot's, with the reader that its suffix names."""
    reader = _READERS.get(path.suffix.lower())
    if reader is None:
        raise ValueError(f"marey reads {', '.join(SUFFIXES)} files, not {path.suffix or 'one without a suffix'}")
    contents: Contents = import_module(f"marey.formats.{reader}").read(path)
    return contents


def _read_mesh(path: Path) -> Contents:
    if path.suffix.lower() in _ROBOT_SUFFIXES:
        raise ValueError("a robot cannot be a part of another; join them with <xacro:include>")
    return _read(path)
