"""`load`: from a file of any format to a model."""

import os
from collections.abc import Mapping
from typing import Any

from marey import limits
from marey.files import StrPath, expanded
from marey.formats.contents import Contents
from marey.formats.errors import reading, warning_at_the_end
from marey.formats.logs.opening import refuse_as_model
from marey.formats.meshes.materials import average_unmapped_textures
from marey.formats.options import LoadOptions
from marey.formats.registry import identify
from marey.keywords import spell_checked
from marey.motion.model import Model
from marey.motion.named_skeletons import as_skeleton_name
from marey.scene.edits import positive
from marey.scene.upright import as_up_axis


@spell_checked
def load(
    path: StrPath | Any,
    *,
    up: str | None = None,
    scale: float = 1.0,
    packages: Mapping[str, StrPath] | None = None,
    arguments: Mapping[str, object] | None = None,
    collision: bool = False,
    mesh_up: str | None = None,
    body: StrPath | None = None,
    fps: float | None = None,
    skeleton: str | None = None,
    bone_size: float = 1.0,
) -> Model:
    """Load a robot, a character, a motion capture or a mesh, and stand it upright. A bad file raises `LoadError`.

    The file's contents tell its format, whatever it is called. An option that the format does not take is refused.

    Args:
        path: A URDF, xacro, MJCF, glTF, GLB, VRM, FBX, BVH, C3D, TRC, OBJ, STL, PLY or DAE file, or joint positions,
            vertices or SMPL parameters over time in an NPZ, NPY, JSON, pickle, CSV or TSV file. Also a trimesh
            `Scene`, `Trimesh`, `PointCloud` or `Path`, or MuJoCo's `MjModel` or `MjSpec`.
        up: The file's up axis, such as "y" or "-z", in place of its format's. "z" keeps the file's coordinates.
        scale: Metres in one of the file's units: 0.001 for millimetres.
        packages: ROS package name to folder, for those that are not found around the file.
        arguments: Values for a xacro file's `<xacro:arg>` elements.
        collision: Show a robot's collision shapes in place of its visuals.
        mesh_up: The up axis of a robot's glTF and DAE meshes, if it was not made for RViz: "z" for SAPIEN's.
        body: What plays a human motion: "mannequin", or your own SMPL, SMPL-H or SMPL-X file, or a folder of them.
        fps: The frames a second of joint positions, markers, vertices or SMPL parameters, in place of the file's own.
        skeleton: Whose joints the positions are: "smpl", "smplh", "smplx", "humanml3d", "kit", "coco", "h36m",
            "body25" or "mediapipe". It supplies their names and parents.
        bone_size: Multiplies the thickness of a skeleton's bones, and the size of markers.
    """
    for name, given in ("packages", packages), ("arguments", arguments):
        if not isinstance(given, Mapping | None):
            raise TypeError(f"{name} must be a dictionary by name, not {given!r}")
    if not isinstance(body, str | os.PathLike | None):
        raise TypeError(f'body must be "mannequin" or a path, not {type(body).__name__}; retarget takes any model')
    options = LoadOptions(
        up=None if up is None else as_up_axis(up),
        scale=positive(scale, "scale"),
        packages=packages or {},
        arguments=arguments or {},
        collision=bool(collision),
        mesh_up=None if mesh_up is None else as_up_axis(mesh_up, "mesh_up"),
        body=body,
        fps=None if fps is None else positive(fps, "fps"),
        skeleton=None if skeleton is None else as_skeleton_name(skeleton),
        bone_size=positive(bone_size, "bone_size"),
    )
    if isinstance(path, str | os.PathLike):
        file = expanded(path)
        with warning_at_the_end(path), reading(path):
            refuse_as_model(file)
            return _model(identify(file).read(file, options), options, file.stem)
    with warning_at_the_end(type(path).__name__):
        return _model(identify(path).read(path, options), options, None)


def _model(contents: Contents, options: LoadOptions, name: str | None) -> Model:
    nodes = contents.upright(options.up, options.scale)
    model = Model(
        *nodes,
        name=name,
        joints=contents.joints,
        clips=contents.clips,
        constraints=contents.constraints,
        links=contents.links,
    )
    average_unmapped_textures(model)
    model.column_layout = contents.column_layout
    if front := contents.front(options.up):
        model.front = front
    if contents.default_clip:
        model.default_clip = contents.default_clip
    limits.check("triangles", model.triangle_count, limits.TRIANGLES)  # instances multiply them
    if options.body is not None and not contents.has_body:
        from marey.formats.smpl.reader import embodied

        return embodied(model, options.body)
    return model
