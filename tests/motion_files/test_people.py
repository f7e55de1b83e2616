"""Generated motion, keypoints and markers."""

import random
import struct
import warnings
from contextlib import suppress

import numpy as np
import pytest
from click.testing import CliRunner
from fuzzing import CASES, SEED
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

import marey
from marey.cli.main import commands
from marey.motion.named_skeletons import SKELETONS

pytestmark = pytest.mark.filterwarnings("ignore::marey.formats.errors.LoadNote")
UPRIGHT = np.array([(1, 0, 0), (0, 0, 1), (0, -1, 0)])
"""Multiplies rows that have Y up."""
PLACES = {
    **{"pelvis": (0, 95, 0), "spine": (0, 110, 0), "spine1": (0, 105, 0), "spine2": (0, 118, 0), "spine3": (0, 128, 0)},
    **{"thorax": (0, 140, 0), "neck": (0, 148, 0), "head": (0, 160, 0), "nose": (0, 160, 10), "eye": (3, 164, 8)},
    **{
        "ear": (7, 162, 0),
        "collar": (7, 140, 0),
        "shoulder": (18, 142, 0),
        "elbow": (25, 115, 0),
        "wrist": (27, 90, 8),
    },
    **{"hip": (9, 90, 0), "knee": (10, 50, 3), "ankle": (10, 8, 0), "foot": (10, 1, 12), "toe": (10, 1, 18)},
}


def walker(skeleton, frames=6):
    """Someone who goes along Z, with Y up and X to the left."""
    parts = [name.rpartition("_") for name in SKELETONS[skeleton].joints]
    pose = np.array([np.multiply(PLACES[part], (-1 if side == "right" else 1, 1, 1)) for side, _, part in parts]) / 100
    return pose + np.arange(frames)[:, None, None] * (0, 0, 0.1)


def load(folder, array, **options):
    np.save(folder / "a.npy", array)
    return marey.load(folder / "a.npy", **options)


def drawn(model, time):
    model.pose(0, time)
    return sum(isinstance(node, marey.Mesh) and node.world_matrix[:3, :3].any() for node in model.walk())


@pytest.mark.parametrize(
    ("skeleton", "unit", "fps"), [("humanml3d", 1, 20), ("kit", 1000, 12.5), ("coco", 1, 30), ("h36m", 1000, 30)]
)
@pytest.mark.parametrize("turn", [np.eye(3), UPRIGHT, np.diag([1, -1, -1])], ids=["y", "z", "-y"])
def test_bare_joints_show_their_skeleton_unit_and_up_axis(tmp_path, skeleton, unit, fps, turn):
    model = load(tmp_path, walker(skeleton) @ turn * unit)
    assert (model.link_names, model.clips[0].fps) == (list(SKELETONS[skeleton].joints), fps)
    assert_allclose(model.joint_positions(), walker(skeleton) @ UPRIGHT, atol=1e-9)
    assert model.find("left_knee").parent.parent.name == "pelvis"


@pytest.mark.parametrize("skeleton", ["coco", "h36m"])
@pytest.mark.parametrize("axes", [(300, -300), (1, -1), (1, 1)], ids=["pixels", "y down", "y up"])
def test_keypoints_in_a_picture_stand_upright(tmp_path, skeleton, axes):
    flat = walker(skeleton)[..., :2]
    model = load(tmp_path, flat[None] * axes)
    assert model.link_names == list(SKELETONS[skeleton].joints)
    assert_allclose(model.joint_positions()[..., ::2], flat * axes[0], atol=1e-9)


def test_a_file_may_name_its_skeleton_as_videopose3d_does(tmp_path):
    points = [np.random.default_rng(0).uniform(0, 480, (4, 17, 2))]
    np.savez(tmp_path / "a.npz", positions_2d={"a.mp4": {"custom": points}}, metadata={"layout_name": "coco"})
    assert marey.load(tmp_path / "a.npz").link_names == list(SKELETONS["coco"].joints)


def test_someone_who_reclines_before_a_camera_has_its_up_axis(tmp_path):
    seen = Rotation.from_euler("x", 180 + 48, degrees=True).as_matrix()
    points = walker("h36m", 1) @ seen.T + (0, 0, 4)
    assert_allclose(load(tmp_path, points).joint_positions()[..., 2], -points[..., 1], atol=1e-9)


def test_times_under_an_unknown_key_are_not_passed_over(tmp_path):
    saved = {"joints": walker("coco"), "zeit": np.arange(6) / 100}
    with pytest.raises(marey.LoadError, match=r"'zeit' may say when.*--source-fps"):
        load(tmp_path, saved)
    assert load(tmp_path, saved, fps=100).clips[0].duration == 0.05


def test_smpl_has_its_published_parents(tmp_path):
    links = load(tmp_path, np.random.default_rng(0).random((2, 24, 3)), skeleton="SMPL").links
    parents = [0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 9, 9, 12, 13, 14, 16, 17, 18, 19, 20, 21]
    assert [links.index(link.parent) for link in links[1:]] == parents


def test_someone_who_lies_on_the_floor_stays_there(tmp_path):
    lying = walker("humanml3d", 1) @ UPRIGHT * (1, -1, 1) + (0, 0.1, -0.95)
    assert_allclose(load(tmp_path, lying).joint_positions(), lying @ UPRIGHT, atol=1e-9)


def test_options_and_their_errors(tmp_path):
    thin, thick = (load(tmp_path, walker("coco"), fps=5, bone_size=size) for size in (1, 2))
    assert (thin.clips[0].fps, thin.clips[0].duration) == (5, 1)
    assert_allclose(thick.find("left_wrist").children[0].scale, 2 * np.array(thin.find("left_wrist").children[0].scale))
    result = CliRunner().invoke(
        commands, ["info", str(tmp_path / "a.npy"), "--source-fps", "4", "--skeleton", "coco", "--bone-size", "2"]
    )
    assert "1.25" in result.output
    with pytest.raises(marey.LoadError, match="'smpl' has 24 joints, but there are 17, as 'coco' or 'h36m'"):
        load(tmp_path, walker("coco"), skeleton="smpl")
    with pytest.warns(marey.LoadWarning, match="skeleton="):
        load(tmp_path, np.random.default_rng(0).random((9, 22, 3)))


@pytest.mark.parametrize(("skeleton", "width"), [("humanml3d", 263), ("kit", 251)])
def test_vectors_turn_by_twice_their_first_value(tmp_path, skeleton, width):
    pose = walker(skeleton, 1)[0]
    vectors = np.zeros((3, width))
    vectors[:, :4], vectors[:, 4 : 1 + pose.size] = (np.pi / 4, 0, 1, 0.95), pose[1:].ravel()
    places = (0, 0, 0), (-1, 0, 0), (-1, 0, -1)
    expected = [Rotation.from_euler("y", -90 * frame, degrees=True).apply(pose) + places[frame] for frame in range(3)]
    assert_allclose(load(tmp_path, vectors).joint_positions(), expected @ UPRIGHT, atol=1e-9)
    with pytest.raises(marey.LoadError, match="normalised"):
        load(tmp_path, np.random.default_rng(0).normal(size=(20, width)))


def test_each_of_mdms_samples_is_a_clip_with_its_caption(tmp_path):
    motion = np.stack([walker("humanml3d")] * 3).transpose(0, 2, 3, 1)
    model = load(tmp_path, {"motion": motion, "text": ["walks", "strolls", "walks"], "lengths": np.array([6, 3, 6])})
    assert [(clip.name, clip.duration) for clip in model.clips] == [
        ("walks", 0.25),
        ("strolls", 0.1),
        ("walks #2", 0.25),
    ]
    pictures = []
    for clip in model.clips:
        model.pose(clip, 0)
        pictures.append(np.array(marey.render(model, size=(96, 64)).rgb))
    assert (pictures[0] == pictures[2]).all()
    assert (pictures[0] != pictures[1]).any()


@pytest.mark.parametrize("mark", ["nan", "column", "key"])
def test_a_missing_joint_hides_its_ball_and_its_two_bones(tmp_path, mark):
    points, scores = walker("coco"), np.ones((6, 17))
    points[2, 13], scores[2, 13] = np.nan if mark == "nan" else 0, 0
    saved = {"nan": points, "column": np.dstack([points, scores]), "key": {"keypoints": points, "scores": scores}}
    model = load(tmp_path, saved[mark], fps=1)
    assert [drawn(model, time) - drawn(model, 0) for time in (1, 1.6, 2, 2.4, 3)] == [0, -3, -3, -3, 0]
    assert_allclose(model.joint_positions(), walker("coco") @ UPRIGHT, atol=1e-9)


LABELS = ["LTOE", "RTOE", "HEAD", "HEAD"]
MARKERS = (
    np.array([(500, 30, 900), (300, 30, 900), (400, 1700, 850), (400, 1700, 950)]) + 10.0 * np.arange(3)[:, None, None]
)
"""Millimetres, with Y up. The files lack the first marker in the second frame."""


def trc(points, separator="\t"):
    rows = [[frame + 1, round(frame / 120, 3), *row.ravel()] for frame, row in enumerate(points)]
    rows[1][2:5] = [""] * 3
    head = [
        ["PathFileType", 4, "(X/Y/Z)", "a.trc"],
        ["DataRate", "CameraRate", "NumFrames", "NumMarkers", "Units"],
        [120, 120, 3, 4, "mm"],
        ["Frame#", "Time", *(cell for label in LABELS for cell in (label, "", ""))],
        ["", "", *(f"{axis}{marker}" for marker in "1234" for axis in "XYZ")],
        [],
    ]
    return "\r\n".join(separator.join(map(str, row)) for row in head + rows).encode()


def c3d(points, processor=84, scale=-1.0):
    order = ">" if processor == 86 else "<"

    def reals(values):
        if processor == 85:
            return (np.ravel(values) * 4).astype("<f4").view("<u2").reshape(-1, 2)[:, ::-1].tobytes()
        return np.ravel(values).astype(order + "f4").tobytes()

    def entry(name, group, body):
        return struct.pack("bb", len(name), group) + name + struct.pack(order + "h", len(body) + 3) + body + b"\0"

    header = (
        struct.pack(order + "BB5H", 2, 0x50, 4, 2, 1, 3, 0)
        + reals(scale)
        + struct.pack(order + "2H", 3, 1)
        + reals(120)
    )
    labels = entry(b"LABELS", 1, b"\xff\2\4\4" + "".join(LABELS).encode())
    parameters = bytes([1, 0x50, 1, processor]) + entry(b"POINT", -1, b"") + labels + entry(b"UNITS", 1, b"\xff\1\2mm")
    words = np.dstack([points / abs(scale), np.zeros((3, 4))])
    words[1, 0, 3] = -1
    words = np.hstack([words.reshape(3, -1), np.full((3, 2), 7)])
    return (
        header.ljust(512, b"\0")
        + parameters.ljust(512, b"\0")
        + (reals(words) if scale < 0 else words.astype(order + "i2").tobytes())
    )


WRITERS = {
    "tabs.trc": trc,
    "commas.trc": lambda points: trc(points, ","),
    "intel.c3d": c3d,
    "dec.c3d": lambda points: c3d(points, 85),
    "mips.c3d": lambda points: c3d(points, 86, 0.5),
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("turn", [np.eye(3), UPRIGHT], ids=["y", "z"])
def test_markers_stand_upright_in_metres_with_their_gaps(tmp_path, name, turn):
    (tmp_path / name).write_bytes(WRITERS[name](MARKERS @ turn))
    model = marey.load(tmp_path / name)
    assert (model.link_names, model.clips[0].fps) == (["LTOE", "RTOE", "HEAD", "HEAD_2"], 120)
    assert_allclose(model.joint_positions(), MARKERS @ UPRIGHT / 1000, atol=1e-9)
    assert [drawn(model, frame / 120) for frame in range(3)] == [4, 3, 4]


def test_a_word_among_markers_is_refused_with_its_line(tmp_path):
    (tmp_path / "a.trc").write_bytes(trc(MARKERS).replace(b"1720.0", b"oops", 1))
    with pytest.raises(marey.LoadError, match="line 9: column 10 holds 'oops'"):
        marey.load(tmp_path / "a.trc")


@pytest.mark.parametrize("name", ["tabs.trc", "intel.c3d"])
def test_damaged_markers_load_or_raise_load_error(tmp_path, name):
    whole, chance = WRITERS[name](MARKERS), random.Random(SEED)
    for _ in range(CASES):
        at = chance.choice([index for index, byte in enumerate(whole) if byte])
        (tmp_path / name).write_bytes(whole[:at] + chance.randbytes(1) + whole[at + 1 :] * (chance.random() < 0.9))
        with warnings.catch_warnings(), suppress(marey.LoadError):
            warnings.simplefilter("ignore", marey.LoadWarning)
            assert np.isfinite(marey.load(tmp_path / name).joint_positions(0, [0])).all()
