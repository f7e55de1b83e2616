"""Files, kinematics and deformation."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np
from scenes import HD, Sources, ellipsoid
from timing import Entrant, Row, Step, same_numbers, versus

import marey

WALK = "cmu_12_01_walk.bvh"
PANDA = "panda.urdf"
POSES = 10_000


def marey_bvh(sources: Sources) -> Step:
    path = sources.file(WALK)
    joints = re.findall(r"(?:ROOT|JOINT)\s+(\S+)", path.read_text())
    columns = [*map(marey.load(path).link_names.index, joints)]  # bvhio leaves out the end sites.
    return lambda: marey.load(path, up="z").joint_positions()[:, columns]


def bvhio_bvh(sources: Sources) -> Step:
    import bvhio

    path = sources.file(WALK)

    def step() -> list:
        root = bvhio.readAsHierarchy(str(path))
        joints, positions = [joint for joint, _, _ in root.layout()], []
        for frame in range(root.getKeyframeRange()[1] + 1):
            root.loadPose(frame)
            positions.append([joint.PositionWorld for joint in joints])
        return positions

    return step


def _posed_panda(sources: Sources) -> tuple[marey.Model, np.ndarray]:
    robot = marey.load(sources.file(PANDA))
    return robot, np.random.default_rng(sources.seed).uniform(*robot.joint_limits.T, (POSES, len(robot.joint_names)))


def marey_kinematics(sources: Sources) -> Step:
    robot, poses = _posed_panda(sources)
    return partial(robot.forward_kinematics, poses)


def pinocchio_kinematics(sources: Sources) -> Step:
    import pinocchio

    robot, poses = _posed_panda(sources)
    poses = np.c_[poses, poses[:, -1]]  # The second finger mimics the first.
    model = pinocchio.buildModelFromUrdf(str(sources.file(PANDA)))
    data = model.createData()
    links = [data.oMf[model.getFrameId(name)] for name in robot.link_names]

    def step() -> list:
        matrices = []
        for pose in poses:
            pinocchio.framesForwardKinematics(model, data, pose)
            matrices.append([link.homogeneous for link in links])
        return matrices

    return step


def in_package(urdf: Path, fname: str) -> str:
    """The file that a `package://` address names, for a URDF in its package's `urdf` folder."""
    return str(urdf.parents[1] / re.sub(r"package://[^/]*/", "", fname))


def marey_urdf(sources: Sources) -> Step:
    path = sources.file(PANDA)
    return partial(marey.load, path)


def yourdfpy_urdf(sources: Sources) -> Step:
    import yourdfpy

    path = sources.file(PANDA)
    return lambda: yourdfpy.URDF.load(str(path), filename_handler=partial(in_package, path))


def body(deforms: bool) -> Step:
    """As many vertices and triangles as a body model has, drawn with the default settings."""
    shape = ellipsoid(np.array([0.25, 0.2, 0.85]), 13_800)
    mesh, renderer = marey.Mesh(marey.Geometry(shape.positions, shape.faces)), marey.Renderer(HD)
    camera, heights = marey.Camera.looking_at(mesh, size=HD), shape.positions[:, 2:]
    waves = cycle([shape.positions + np.sin(6 * heights + phase) * (0.03, 0.03, 0) for phase in np.arange(16) / 2])
    mesh.geometry.positions = next(waves)

    def step() -> np.ndarray:
        if deforms:
            mesh.geometry.positions = next(waves)
        return renderer.render(mesh, camera).rgb

    return step


def motion(sources: Sources) -> Iterator[Row]:
    for case, ours, name, theirs, target, agree in (
        ("Load a BVH walk and give all joint positions", marey_bvh, "bvhio", bvhio_bvh, 20, same_numbers),
        (f"Link poses of {POSES:,} Panda poses", marey_kinematics, "Pinocchio", pinocchio_kinematics, 2, same_numbers),
        ("Load the Panda", marey_urdf, "yourdfpy", yourdfpy_urdf, 1, None),
    ):
        entrants = Entrant("marey", partial(ours, sources)), Entrant(name, partial(theirs, sources))
        yield versus(case, *entrants, target=target, agree=agree)
    bodies = Entrant("marey", partial(body, deforms=True)), Entrant("standing still", partial(body, deforms=False))
    yield versus("Draw a deforming body of 7,000 vertices", *bodies, target=1 / 1.3)
