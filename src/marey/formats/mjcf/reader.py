"""From an MJCF file, an `MjSpec` or an `MjModel` to a model's contents."""

import threading
from functools import partial
from pathlib import Path
from typing import Any

from marey import extras, forks
from marey.formats.contents import Contents
from marey.formats.errors import LoadError, note
from marey.formats.mjcf.bodies import Bodies
from marey.formats.mjcf.cameras import add_cameras
from marey.formats.mjcf.deformables import Rods, add_flexes, add_skins, add_tendons
from marey.formats.mjcf.geoms import add_geoms, add_sites
from marey.formats.mjcf.materials import Materials
from marey.formats.mjcf.sources import check_sources
from marey.formats.options import LoadOptions
from marey.formats.resources import found_nowhere

_COMPILING = threading.Lock()


def read(source: Any, options: LoadOptions) -> Contents:
    model = _compiled(source)
    bodies, materials = Bodies(model), Materials(model)
    rods = Rods(bodies)
    # Where names clash, what is added first keeps its own.
    tracking = add_cameras(bodies)
    add_sites(bodies, materials, drawn=not options.collision)
    add_geoms(bodies, materials, collision=options.collision)
    add_flexes(bodies, materials, rods)
    if not options.collision:
        add_skins(bodies, materials)
        add_tendons(bodies, materials, rods)
    return Contents(
        [bodies.world],
        bodies.joints,
        bodies.keyframes(),
        default_clip=bodies.all_keyframes(),
        constraints=tracking + rods.constraints(),
        column_layout=bodies.qpos_labels(),
    )


def _compiled(source: Any) -> Any:
    mujoco = _import_mujoco()
    if isinstance(source, mujoco.MjModel):
        return source
    if not isinstance(source, Path | mujoco.MjSpec):
        raise TypeError(f"load takes MuJoCo's MjModel or MjSpec, not its {type(source).__name__}")
    missing = {}
    if isinstance(source, Path):
        missing = check_sources(source)
        build = partial(mujoco.MjModel.from_xml_path, str(source.absolute()))
    else:
        build = source.copy().compile
    remarks: list[str] = []
    with forks.put_off(), _COMPILING:
        if hasattr(mujoco, "mj_clearCache"):  # On Windows and in version 3, it misses two edits in one second.
            mujoco.mj_clearCache(mujoco.mj_getCache())
        # Left to itself, MuJoCo prints its warnings and writes them to a file in the working folder.
        handler = mujoco.get_mju_user_warning()
        mujoco.set_mju_user_warning(remarks.append)
        try:
            model = build()
        except (ValueError, mujoco.FatalError, mujoco.UnexpectedError) as error:
            raise LoadError(_cause(str(error), missing)) from None
        finally:
            mujoco.set_mju_user_warning(handler)
    for remark in remarks:
        if "deprecated" not in remark:
            note(None, f"MuJoCo says: {remark}")
    return model


def _cause(message: str, missing: dict[str, list[Path]]) -> str:
    """MuJoCo's error, unless that is of a missing asset: for one of those it can name a path without the `meshdir`."""
    for name, places in missing.items():
        if "opening file" in message and f"{places[0].name}'" in message:
            return f"{name!r}: {found_nowhere(places)}"
    return "; ".join(filter(None, map(str.strip, message.removeprefix("Error: ").splitlines())))


def _import_mujoco() -> Any:
    extras.require("mujoco", "mujoco", purpose="Reading MJCF", otherwise="convert the file to URDF or glTF")
    try:
        import mujoco
    except (RuntimeError, AttributeError, OSError) as error:  # It opens the GL library that the variable names.
        raise ValueError(f"MuJoCo cannot be imported ({error}); marey needs no MUJOCO_GL, so unset that") from error
    return mujoco
