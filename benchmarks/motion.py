"""Files, kinematics and deformation."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import cycle
from pathlib import Path

import logs
import numpy as np
from scenes import HD, Sources, ellipsoid
from timing import Entrant, Row, Step, same_numbers, versus

import marey

WALK = "cmu_12_01_walk.bvh"
PANDA = "panda.urdf"
POSES = 10_000
HAND, GOALS, REACHED = "panda_hand", 1000, 1e-4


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


def _goals(sources: Sources) -> tuple[marey.Model, np.ndarray]:
    robot, poses = _posed_panda(sources)
    return robot, robot.forward_kinematics(poses[:GOALS], links=[HAND])[:, 0]


def marey_reach(sources: Sources) -> Step:
    """Each goal is sought by a call of its own, from the middle of the limits. Gives the share that is reached."""
    robot, goals = _goals(sources)
    rotations, middle = [*marey.Quaternion.from_matrix(goals[:, :3, :3])], robot.joint_limits.mean(axis=1)

    def step() -> np.ndarray:
        solutions = []
        for goal, rotation in zip(goals, rotations, strict=True):
            robot.set_joints(middle)
            solutions.append(robot.reach(HAND, goal[:3, 3], rotation, nearest=True))
        reached = robot.forward_kinematics(solutions, links=[HAND])[:, 0]
        return np.array((np.linalg.norm(reached - goals, axis=1).max(axis=1) < REACHED).mean())

    robot.reach(HAND, goals[0, :3, 3])
    return step


def mink_reach(sources: Sources) -> Step:
    """Full steps of differential IK, begun again from a random pose after every 30."""
    import mink
    import mujoco

    (_, goals), urdf = _goals(sources), sources.file(PANDA).read_text()
    spec = mujoco.MjSpec.from_string(re.sub(r"<(visual|collision)\b.*?</\1>", "", urdf, flags=re.DOTALL))
    spec.compiler.fusestatic, spec.compiler.boundmass, spec.compiler.boundinertia = False, 1, 1
    model, rng = spec.compile(), np.random.default_rng(sources.seed + 1)
    arm, limits = mink.Configuration(model), [mink.ConfigurationLimit(model)]
    task = mink.FrameTask(HAND, "body", position_cost=1, orientation_cost=0.3, lm_damping=0.1)

    def reaches(goal: np.ndarray) -> bool:
        task.set_target(mink.SE3.from_matrix(goal))
        for start in model.jnt_range.mean(axis=1), *rng.uniform(*model.jnt_range.T, (30, model.nq)):
            arm.update(start)
            for _ in range(30):
                arm.integrate_inplace(mink.solve_ik(arm, [task], 1, "daqp", 1e-9, limits=limits), 1)
                if np.linalg.norm(task.compute_error(arm).reshape(2, 3), axis=1).max() < REACHED:
                    return True
        return False

    return lambda: np.array(np.mean(list(map(reaches, goals))))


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
        (f"Reach {GOALS:,} Panda poses", marey_reach, "mink", mink_reach, 5, lambda ours, _: ours >= 0.99),
        ("Load the Panda", marey_urdf, "yourdfpy", yourdfpy_urdf, 1, None),
    ):
        entrants = Entrant("marey", partial(ours, sources)), Entrant(name, partial(theirs, sources))
        yield versus(case, *entrants, target=target, agree=agree)
    bodies = Entrant("marey", partial(body, deforms=True)), Entrant("standing still", partial(body, deforms=False))
    yield versus("Draw a deforming body of 7,000 vertices", *bodies, target=1 / 1.3)
    yield from logs.bags(sources)
