import json

import numpy as np
import pytest
from motion_files.samples import TABLE, npy, npz
from numpy.testing import assert_allclose

import marey
from marey.formats.errors import LoadWarning

POINTS = np.random.default_rng(1).uniform(-1, 1, (3, 4, 3)).round(3)
NAMES = ["hip", "knee", "ankle", "head"]
PARENTS = [-1, 0, 1, 0]
FACES = [(0, 1, 2), (0, 2, 3)]
HEADER = ",".join(f"{name}_{axis}" for name in NAMES for axis in "xyz")
ROWS = "".join(f"{index / 4},{','.join(map(str, frame.ravel()))}\n" for index, frame in enumerate(POINTS))

SKELETONS = {
    "a.npz": npz(joints=POINTS, parents=PARENTS, joint_names=NAMES, fps=4),
    "smpl.npz": npz(Jtr=POINTS[None], kintree_table=np.uint32([[2**32 - 1, 0, 1, 0], range(4)]), names=NAMES, dt=0.25),
    "a.json": json.dumps({"joints": NAMES, "parents": [None, "hip", "knee", "hip"], "xyz": POINTS.tolist(), "fps": 4}),
    "a.csv": f"time,{HEADER}\n{ROWS}",
    "a.tsv": f"Take 1\nTime,{HEADER}\n{ROWS}".replace(",", "\t").replace(".", ","),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", SKELETONS)
def test_joint_positions_play_as_a_skeleton(save, name):
    save("parents.json", json.dumps(PARENTS))
    model = marey.load(save(name, SKELETONS[name]))
    assert model.triangle_count > 0
    for frame, points in enumerate(POINTS):
        model.pose(model.clips[0], frame / 4)
        assert_allclose([model.find(joint).world_position for joint in NAMES], points, atol=1e-6)


def test_a_table_keeps_the_spelling_of_its_joints(save):
    with pytest.warns(LoadWarning, match="no parents"):
        model = marey.load(save("a.csv", "Left Hand.X (mm),Left Hand.Y (mm),Left Hand.Z (mm)\n10,20,30\n"))
    assert_allclose(model.find("Left Hand").world_position, (0.01, 0.02, 0.03))


@pytest.mark.parametrize(
    "files",
    [
        {"a.npz": npz(vertices=POINTS, faces=FACES, joints=POINTS[:, :2])},
        {"a.json": json.dumps({"verts": POINTS.tolist(), "faces": FACES})},
        {"a.npy": npy(POINTS), "a.faces.npy": npy(FACES), "parents.npy": npy([-1, 0])},
    ],
    ids=["npz", "json", "npy"],
)
def test_vertex_sequences_play_as_a_surface(save, files):
    paths = [save(name, content) for name, content in files.items()]
    model = marey.load(paths[0])
    assert model.triangle_count == 2
    for frame, points in enumerate(POINTS):
        model.pose(model.clips[0], frame / 30)
        assert_allclose(model.bounds(), [points.min(axis=0), points.max(axis=0)], atol=1e-6)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.npz", npz(joints=POINTS, parents=[-1, 2, 1, 0]), "cycle|loop|own"),
        ("a.npz", npz(joints=POINTS, parents=[-1, 0, 9, 0]), "9"),
        ("a.npz", npz(joints=POINTS, parents=[-1, 0]), "parent"),
        ("a.npz", npz(joints=POINTS, parents=PARENTS, names=NAMES[:2]), "name"),
        ("a.npz", npz(joints=POINTS[..., :2], parents=PARENTS), "shape"),
        ("a.npz", npz(joints=POINTS * [1, 1, np.inf], parents=PARENTS), "not a finite"),
        ("a.npz", npz(vertices=POINTS, faces=[(0, 1, 4)]), "4"),
        ("a.npz", npz(vertices=POINTS, faces=[(0, 1, 1.5)]), "whole numbers"),
        ("a.npz", npz(vertices=POINTS), "need faces"),
        ("a.npz", npz(betas=np.zeros(16), trans=np.zeros((3, 3))), "body model"),
        ("a.npz", npz(q=np.zeros((3, 7))), "load_motion"),
        ("a.csv", TABLE, "load_motion"),
        ("a.csv", "hip_x,hip_y\n1,2\n", "'hip' needs"),
    ],
    ids=range(13),
)
def test_a_fault_is_reported_with_its_file_and_cause(save, name, content, message):
    with pytest.raises(marey.LoadError, match=f"{name}: .*({message})"):
        marey.load(save(name, content))
