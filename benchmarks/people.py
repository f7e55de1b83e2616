"""Posing SMPL on one core, beside smplx, exporting a GLB, and loading an FBX, beside Blender. All are made here."""

import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from itertools import cycle
from operator import attrgetter, eq
from pathlib import Path

import numpy as np
from scenes import Sources
from timing import Entrant, Row, Step, Unavailable, same_numbers, versus

import marey

VERTICES, JOINTS, FRAMES = 6890, 24, 120


@contextmanager
def smpl_files(seed: int) -> Iterator[tuple[Path, Path]]:
    """A motion and a model. As in SMPL, four joints carry each vertex. Its pose blends are dense."""
    chance, links = np.random.default_rng(seed), marey.mannequin().links
    weights = np.zeros((VERTICES, JOINTS))
    np.put_along_axis(weights, chance.random(weights.shape).argsort()[:, :4], chance.dirichlet([1] * 4, VERTICES), 1)
    model = {
        "v_template": chance.normal(0, 0.3, (VERTICES, 3)),
        "f": (np.arange(2 * VERTICES - 4)[:, None] // 2 + (0, 1, 2)) % VERTICES,
        "kintree_table": np.array([[-1, *(links.index(link.parent) for link in links[1:])], range(JOINTS)]),
        "J_regressor": chance.dirichlet([0.01] * VERTICES, JOINTS),
        "weights": weights,
        "shapedirs": chance.normal(0, 0.01, (VERTICES, 3, 10)),
        "posedirs": chance.normal(0, 0.002, (VERTICES, 3, 9 * (JOINTS - 1))),
    }
    sizes = {"global_orient": (FRAMES, 3), "body_pose": (FRAMES, 69), "transl": (FRAMES, 3), "betas": (1, 10)}
    with tempfile.TemporaryDirectory() as folder:
        motion, body = Path(folder, "motion.npz"), Path(folder, "model.pkl")
        np.savez(motion, **{key: chance.normal(0, 0.4, size) for key, size in sizes.items()})
        body.write_bytes(pickle.dumps(model))
        yield motion, body


def marey_poses(seed: int, count: int) -> Step:
    with smpl_files(seed) as (motion, body):
        model = marey.load(motion, body=body, up="z")
    surface, runs = model.find("surface"), cycle(model.clips[0].frame_times().reshape(-1, count))

    def vertices(time: float) -> np.ndarray:
        model.pose(0, time)
        return surface.shape.positions

    return lambda: np.array([vertices(time) for time in next(runs)])


def smplx_poses(seed: int, count: int) -> Step:
    import smplx
    import torch

    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    with smpl_files(seed) as (motion, body):
        model = smplx.SMPL(str(body), batch_size=count)
        given = {key: torch.tensor(rows, dtype=torch.float32) for key, rows in np.load(motion).items()}
    betas = given.pop("betas")
    runs = cycle([{key: rows[at : at + count] for key, rows in given.items()} for at in range(0, FRAMES, count)])
    return lambda: model(betas=betas, **next(runs)).vertices.numpy()


_TO_FBX = """
import sys, bpy
bpy.ops.wm.read_factory_settings(use_empty=True)
bpy.ops.import_scene.gltf(filepath=sys.argv[1], disable_bone_shape=True)
bpy.ops.export_scene.fbx(filepath=sys.argv[2], bake_anim_use_nla_strips=False, bake_anim_simplify_factor=0)
"""


def loading_fbx(load: Callable[[str], int]) -> Step:
    """`load` gives the triangles of a walking mannequin, which Blender has exported."""
    if not find_spec("bpy"):
        raise Unavailable("bpy is not installed")
    folder, body = tempfile.TemporaryDirectory(), marey.mannequin()
    glb, fbx = (str(Path(folder.name, f"walk.{suffix}")) for suffix in ("glb", "fbx"))
    marey.export(body, glb, clip=marey.retarget(marey.figure(), body, "walk"))
    subprocess.run([sys.executable, "-c", _TO_FBX, glb, fbx], check=True, capture_output=True)
    return lambda _kept=folder: load(fbx)


def marey_loads(path: str) -> int:
    return marey.load(path).triangle_count


def blender_loads(operator: str, path: str) -> int:
    import bpy

    data = bpy.data
    data.batch_remove([*data.objects, *data.meshes, *data.armatures, *data.actions, *data.materials])
    attrgetter(operator)(bpy.ops)(filepath=path)
    return sum(len(mesh.polygons) for mesh in data.meshes)


def long_walk(exported: bool) -> Step:
    """A minute of it, exported, or else only posed on each frame."""
    folder, body = tempfile.TemporaryDirectory(), marey.mannequin()
    clip = marey.retarget(marey.figure(), body, "walk").loop(duration=60)
    if exported:
        return lambda: marey.export(body, Path(folder.name, "walk.glb"), clip=clip)
    return lambda: [body.pose(clip, time) for time in clip.frame_times()]


def people(sources: Sources) -> Iterator[Row]:
    for case, count in ("One pose of SMPL", 1), (f"{FRAMES} poses of SMPL, which smplx takes as one batch", FRAMES):
        ours, theirs = (partial(poses, sources.seed, count) for poses in (marey_poses, smplx_poses))
        yield versus(case, Entrant("marey", ours), Entrant("smplx", theirs), target=2, agree=same_numbers)
    exporting, posing = Entrant("marey", partial(long_walk, True)), Entrant("Posing alone", partial(long_walk, False))
    yield versus("Export a minute of walking as GLB", exporting, posing, target=1 / 6, rounds=3)
    for importer, operator in ("add-on", "import_scene.fbx"), ("native importer", "wm.fbx_import"):
        peer = Entrant(f"Blender's {importer}", partial(loading_fbx, partial(blender_loads, operator)))
        ours_loading = Entrant("marey", partial(loading_fbx, marey_loads))
        yield versus(f"Load a skinned FBX, beside Blender's {importer}", ours_loading, peer, target=5, agree=eq)
