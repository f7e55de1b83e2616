import json

import numpy as np
import pytest
from motion_files.samples import NAMES, TIMES, VALUES, npy, npz, played
from numpy.testing import assert_allclose

import marey

ROWS, STAMPS = VALUES.tolist(), TIMES.tolist()
RECORDS = [{"time": time, **dict(zip(NAMES, row, strict=True))} for time, row in zip(STAMPS, ROWS, strict=True)]
BY_COLUMN = {key: [record[key] for record in RECORDS] for key in RECORDS[0]}
TRAJECTORY = {
    "header": {"stamp": {"sec": 7, "nanosec": 0}, "frame_id": "base"},
    "joint_names": NAMES,
    "points": [
        {"positions": row, "velocities": [], "time_from_start": {"sec": int(time), "nanosec": int(time % 1 * 1e9)}}
        for time, row in zip(STAMPS, ROWS, strict=True)
    ],
}
TIMED = {
    "names.npz": npz(joint_names=NAMES[::-1], joint_pos=VALUES[:, ::-1], joint_vel=VALUES, time=TIMES + 5),
    "bytes.npz": npz(names=np.array(NAMES, "S"), q=np.asfortranarray(VALUES.astype(">f4")), time_ms=TIMES * 1000),
    "degrees.npz": npz(angles_deg=VALUES * [180 / np.pi, 180 / np.pi, 1], t=TIMES),
    "each.npz": npz(**BY_COLUMN),
    "pickled extras.npz": npz(qpos=VALUES, times=TIMES, notes=np.array({"by": None})),
    "dictionary.npy": npy(np.array({"q": VALUES, "t": TIMES, "names": np.array(NAMES, object)})),
    "fields.npy": npy(np.rec.fromarrays(list(BY_COLUMN.values()), names=list(BY_COLUMN))),
    "columns.json": json.dumps(BY_COLUMN),
    "records.json": json.dumps(RECORDS),
    "nested.json": json.dumps(
        {"frames": [{"t": record.pop("time"), "joints": record} for record in map(dict, RECORDS)]}
    ),
    "pandas.json": json.dumps({key: dict(enumerate(column)) for key, column in BY_COLUMN.items()}),
    "split.json": json.dumps({"columns": list(BY_COLUMN), "data": [list(record.values()) for record in RECORDS]}),
    "quoted.json": json.dumps({"times": TIMES.astype(str).tolist(), "joints": VALUES.astype(str).tolist()}),
    "ros.json": json.dumps(TRAJECTORY),
    "windows.JSON": "\ufeff" + json.dumps(RECORDS, indent=1).replace("\n", "\r\n"),
}


@pytest.mark.parametrize("name", TIMED)
def test_every_layout_gives_the_same_motion(save, arm, name):
    clip = marey.load_motion(save(name, TIMED[name]), arm)
    assert clip.duration == pytest.approx(1.25)
    assert_allclose(played(arm, clip, TIMES), VALUES)


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.npy", npy(VALUES), {"fps": 4}),
        ("a.json", json.dumps(ROWS), {"fps": 4}),
        ("a.npz", npz(arr_0=VALUES), {"fps": 4}),
        ("a.npz", npz(dof_pos=VALUES, fps=[4]), {}),
        ("a.npz", npz(commanded=VALUES * 2, measured=VALUES, dt=0.25), {"key": "measured"}),
    ],
    ids=range(5),
)
def test_a_bare_array_follows_the_models_order_and_says_so(save, arm, name, content, options):
    said = []
    clip = marey.load_motion(save(name, content), arm, report=said.append, **options)
    assert_allclose(played(arm, clip, [0, 0.25, 0.5]), VALUES)
    assert len(said) == 1
    assert said[0].endswith("shoulder, elbow, slide")


HALF = 0.5**0.5
PLACE, WXYZ = [(1, 2, 3)], [(HALF, HALF, 0, 0)]


@pytest.mark.parametrize(
    ("arrays", "options"),
    [
        ({"base_pos": PLACE, "base_quat_wxyz": WXYZ, "q": [(0, 0, 0)]}, {}),
        ({"root_pos": PLACE, "root_rot": [(HALF, 0, 0, HALF)], "dof_pos": [(0, 0, 0)]}, {"quaternion_order": "xyzw"}),
        ({"qpos": [(*PLACE[0], *WXYZ[0], 0, 0, 0)], "quaternion_order": "wxyz"}, {}),
        (
            {"body_pos_w": [PLACE * 2], "body_quat_w": [WXYZ * 2], "joint_pos": [(0, 0, 0)]},
            {"quaternion_order": "wxyz"},
        ),
    ],
)
def test_the_base_moves(save, arm, arrays, options):
    arm.pose(marey.load_motion(save("a.npz", npz(**arrays)), arm, **options), 0)
    assert_allclose(arm.find("a").world_position, (1, 1, 3))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.npy", b"", "empty"),
        ("a.npy", npy(VALUES)[:-1], "cut short"),
        ("a.npy", npy(VALUES).replace(b"(3, 3), }" + b" " * 12, b"(3000000000000, 3), }"), "cut short"),
        ("a.npy", npy(VALUES).replace(b" 'shape'", b"b'shape'"), "damaged"),
        ("a.npy", npy(np.array({"q": slice(1)})), "can run code"),
        ("a.npy", npy(np.zeros((5, 4))), "4 columns without names"),
        ("a.npy", npy(np.zeros((5, 3, 3))), "loaded as a model"),
        ("a.npy", npy(VALUES * [1, np.inf, 1]), r"\[0, 1\] is not a finite"),
        ("a.npz", npz(q=VALUES)[:-30], "cut short"),
        ("a.npz", npz(first=VALUES, second=VALUES), "key=.*'first', 'second'"),
        ("a.npz", npz(q=VALUES, names=NAMES[:2]), "names 2 joints"),
        ("a.npz", npz(q=VALUES, time=[0, 1]), "'time' has shape"),
        ("a.npz", npz(q=VALUES, fps=0), "'fps' must be one positive"),
        ("a.npz", npz(q=VALUES, root_rot=WXYZ * 3), "order is not named"),
        ("a.npz", npz(shoulder=TIMES, elbw=TIMES), "did you mean 'elbow'"),
        ("a.json", '{"q":\n[[1, 2, 3],', "line 2"),
        ("a.json", "[[1, 2, 3], [1, 2]]", "row 1 has 2 values"),
        ("a.json", '[[1, "up", 3]]', "not a finite"),
        ("a.json", '[{"elbow": 1, "slide": 1}, {"elbow": 2}]', "'slide': record 1"),
        ("a.json", "[" * 100_000, "nested too deeply"),
    ],
    ids=range(20),
)
def test_a_fault_is_reported_with_its_file_and_place(save, arm, name, content, message):
    with pytest.raises(marey.LoadError, match=f"{name}: .*{message}"):
        marey.load_motion(save(name, content), arm)
