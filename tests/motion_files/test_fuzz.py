"""Damaged files either load and play with finite poses, or raise `LoadError` with a cause that a reader wrote."""

import json
import random
import re

import numpy as np
import pytest
from fuzzing import CASES, SEED
from motion_files.samples import NAMES, PERSON, POSITION, ROTATION, TABLE, TIMES, VALUES, bvh, npy, npz

import marey

WORDS = b'nan inf -1 0 1e308 -1e308 1e-320 99999999999 null true [] {} "" { } [ ] , ; " # \0 \xff JOINT time qw'.split()
WORDS += [b"", b" ", b"\n", b"\t"]
POINTS = np.arange(24.0).reshape(2, 4, 3) % 5
SKELETON = {"joints": POINTS.tolist(), "parents": [-1, 0, 1, 0], "fps": 30}
MODELS = {
    "a.bvh": bvh(PERSON[:4], [f"{POSITION} {ROTATION}", POSITION, "Xscale", ROTATION], np.arange(26).reshape(2, 13)),
    "skeleton.json": json.dumps(SKELETON),
    "surface.json": json.dumps({"vertices": POINTS.tolist(), "faces": [[0, 1, 2]], "time": [0, 1]}),
    "skeleton.npz": npz(**SKELETON),
    "points.csv": "time,a_x,a_y,a_z\n0,1,2,3\n1,2,3,4\n",
}
MOTIONS = {
    "a.csv": TABLE,
    "base.csv": "Title\n;x;qx;qy;qz;qw;elbow (deg)\n0;1,5;0;0;0;1;5\n1;2;0;1;0;0;6\n",
    "bare.txt": "1 2.5 3\n4 5 6\n",
    "a.json": json.dumps({"names": NAMES, "q": VALUES.tolist(), "t": TIMES.tolist(), "base_pos": VALUES.tolist()}),
    "records.json": json.dumps([{"t": 0, "joints": {"elbow": 1}}, {"t": 1, "joints": {"elbow": 2}}]),
    "a.npy": npy(VALUES),
    "a.npz": npz(q=VALUES, names=NAMES, fps=30),
}


def damaged(content, rng):
    parts = re.findall(rb"[\w.-]+|.", content if isinstance(content, bytes) else content.encode(), re.DOTALL)
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(parts) + 1)
        stop = start + rng.choice([0, 1, 1, 1, 1, 2, 8, 10**6])
        parts[start:stop] = rng.choice(
            [[rng.choice(WORDS)], [rng.choice(WORDS)], parts[start:stop] * 2, [rng.randbytes(1)]]
        )
    return b"".join(parts)


@pytest.mark.filterwarnings("ignore::marey.formats.errors.LoadWarning", "error::RuntimeWarning")
@pytest.mark.parametrize("name", [*MODELS, *MOTIONS])
def test_damaged_files_play_or_are_refused(save, arm, name):
    rng = random.Random(f"{SEED} {name}")
    for _ in range(CASES):
        content = damaged((MODELS | MOTIONS)[name], rng)
        path = save(name, content)
        try:
            model = marey.load(path) if name in MODELS else arm
            clips = model.clips if name in MODELS else [marey.load_motion(path, arm)]
        except marey.LoadError as error:
            assert not re.search(r"(Type|Index|Key|Attribute|Division|Overflow)Error", str(error)), content
            continue
        for clip in clips:
            model.pose(clip, rng.random() * clip.duration)
        assert np.isfinite([node.world_matrix for node in model.walk()]).all(), content
