"""Small files and models whose answers can be calculated."""

import io
from itertools import pairwise

import numpy as np
from scipy.spatial.transform import Rotation

import marey

NAMES = ["shoulder", "elbow", "slide"]
TIMES = np.array([0, 0.5, 1.25])
VALUES = np.array([[0.25, -1.5, 0.125], [0.5, 7.75, 0.25], [1, 2, -0.375]])
TABLE = "time,shoulder,elbow,slide\n0,0.25,-1.5,0.125\n0.5,0.5,7.75,0.25\n1.25,1,2,-0.375\n"

# name, parent, offset: a person 170 high, with Y up, whose soles are at 0 when the hips are at 90.
PERSON = [
    ("Hips", -1, (0, 0, 0)),
    ("LeftUpLeg", 0, (9, 0, 0)),
    ("LeftLeg", 1, (0, -44, 0)),
    ("LeftFoot", 2, (0, -44, 0)),
    ("RightUpLeg", 0, (-9, 0, 0)),
    ("RightLeg", 4, (0, -44, 0)),
    ("RightFoot", 5, (0, -44, 0)),
    ("Chest", 0, (0, 45, 0)),
    ("Head", 7, (0, 30, 0)),
    ("LeftHand", 7, (80, 0, 0)),
    ("RightHand", 7, (-80, 0, 0)),
]
POSITION = "Xposition Yposition Zposition"
ROTATION = "Zrotation Xrotation Yrotation"


def arm():
    """A base, two joints that turn and one that slides, and a tool that is fixed."""
    links = [marey.Node(name, position=(0, 0, index > 0)) for index, name in enumerate(["base", "a", "b", "c", "tip"])]
    for parent, child in pairwise(links):
        parent.add(child)
    joints = [
        marey.Joint("shoulder", links[1], axis=(0, 0, 1)),
        marey.Joint("elbow", links[2], axis=(0, 1, 0), lower=-2, upper=2),
        marey.Joint("slide", links[3], "prismatic"),
        marey.Joint("mount", links[4], "fixed"),
    ]
    return marey.Model(links[0], joints=joints)


def robot(*joints):
    """Each joint is a name, or a name, its parent's name and more keywords. Links are 0.3 apart, and named for them."""
    links, made = {None: marey.Node("base")}, []
    rows = [
        (each, joints[at - 1] if at else None, {}) if isinstance(each, str) else each for at, each in enumerate(joints)
    ]
    for index, (name, _, _) in enumerate(rows):
        links[name] = marey.Node(f"{name}_link", position=(0.1 * index, 0, 0.3))
    for name, parent, options in rows:
        links[parent].add(links[name])
        made.append(marey.Joint(name, links[name], **{"axis": (0, 1, 0), "lower": -2, "upper": 2} | options))
    return marey.Model(links[None], joints=made)


def played(model, clip, times):
    """The model's joint values at each time."""
    rows = []
    for time in times:
        model.pose(clip, time)
        rows.append(np.array(model.joint_values))
    return np.array(rows)


def npz(**arrays):
    stream = io.BytesIO()
    np.savez(stream, **arrays)
    return stream.getvalue()


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def bvh(joints, channels, rows, frame_time=0.5):
    """A file's text. `joints` are (name, parent, offset), parents first, and `channels` has a string for each."""

    def block(index):
        name, parent, offset = joints[index]
        children = [block(child) for child in range(len(joints)) if joints[child][1] == index]
        inside = "".join(children) or "End Site\n{\nOFFSET 0 0 0\n}\n"
        return (
            f"{'ROOT' if parent < 0 else 'JOINT'} {name}\n{{\nOFFSET {' '.join(map(str, offset))}\n"
            f"CHANNELS {len(channels[index].split())} {channels[index]}\n{inside}}}\n"
        )

    roots = "".join(block(index) for index, joint in enumerate(joints) if joint[1] < 0)
    motion = "".join(" ".join(map(str, row)) + "\n" for row in rows)
    return f"HIERARCHY\n{roots}MOTION\nFrames: {len(rows)}\nFrame Time: {frame_time}\n{motion}"


def bvh_positions(joints, channels, row):
    """Every joint's world position in one frame, by the textbook: one channel after another, with SciPy."""
    values, worlds = iter(row), []
    for (_, parent, offset), own in zip(joints, channels, strict=True):
        local, scale = np.eye(4), np.ones(4)
        local[:3, 3] = offset
        for channel in own.split():
            axis, value = "XYZ".index(channel[0]), next(values)
            if channel.endswith("position"):
                local[axis, 3] = value
            elif channel.endswith("scale"):
                scale[axis] = value
            else:
                local[:3, :3] = local[:3, :3] @ Rotation.from_euler(channel[0], value, degrees=True).as_matrix()
        worlds.append((worlds[parent] if parent >= 0 else np.eye(4)) @ (local * scale))
    return np.array(worlds)[:, :3, 3]
