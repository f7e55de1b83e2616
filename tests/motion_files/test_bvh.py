import re

import numpy as np
import pytest
from motion_files.samples import PERSON, POSITION, ROTATION, bvh, bvh_positions
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

import marey
from marey.formats.errors import LoadWarning

BONE = [("root", -1, (0, 0, 0)), ("child", 0, (0, 10, 0))]
SIX = f"{POSITION} {ROTATION}"
CHANNELS = [SIX] + [ROTATION] * (len(PERSON) - 1)
ROWS = np.random.default_rng(0).uniform(-20, 20, (3, 36)).round(3)
WALK = bvh(PERSON, CHANNELS, ROWS)


def positions(model, joints, time=None):
    if time is not None:
        model.pose(model.clips[0], time)
    return np.array([model.find(name).world_position for name, _, _ in joints])


def test_each_joint_multiplies_in_its_own_channel_order(save):
    text = bvh([("root", -1, (0, 0, 0)), ("child", 0, (0, 1, 0))], [ROTATION, ""], [(90, 90, 0)])
    assert_allclose(positions(marey.load(save("a.bvh", text), up="z"), BONE, 0)[1], (0, 0, 1), atol=1e-9)


def test_position_channels_replace_the_offset(save):
    model = marey.load(save("a.bvh", bvh(BONE, [SIX, SIX], [(0,) * 6 + (0, 10, 0, 0, 0, 0)])), up="z")
    model.pose(model.clips[0], 0)
    assert_allclose(model.find("child").position, (0, 10, 0))


def test_negligible_position_channels_add_to_every_offset(save):
    joints = [("root", -1, (0, 0, 6)), ("child", 0, (0, 10, 0)), ("tip", 1, (3, 0, 0))]
    row = (1, 2, 3, 0, 0, 0, 0, 1e-6, 0, 0, 0, 0, 0, 0, 0.01, 0, 0, 0)
    model = marey.load(save("a.bvh", bvh(joints, [SIX] * 3, [row])), up="z")
    assert_allclose(positions(model, joints, 0), [(1, 2, 9), (1, 12, 9), (4, 12, 9.01)], atol=1e-5)


def test_one_resting_helper_does_not_double_the_other_bones(save):
    joints = [*BONE, ("tip", 1, (3, 0, 0)), ("prop", 0, (5, 0, 0))]
    model = marey.load(save("a.bvh", bvh(joints, ["", *[POSITION] * 3], [(0, 10, 0, 3, 0, 0, 0, 0, 0)])), up="z")
    assert_allclose(positions(model, joints, 0)[2], (3, 10, 0))


@pytest.mark.parametrize("seed", range(12))
def test_any_mix_of_channels_agrees_with_the_textbook(save, seed):
    rng = np.random.default_rng(seed)
    joints, channels, open_joints = [], [], []
    for index in range(12):
        del open_joints[rng.integers(len(open_joints) + 1) :]
        joints.append((f"j{index}", open_joints[-1] if open_joints else -1, rng.uniform(-2, 2, 3).round(3)))
        open_joints.append(index)
        channels.append(" ".join(rng.permutation(f"{SIX} Xscale Yscale Zscale".split())[: rng.integers(10)]))
    kinds = np.array([word[1:] for word in " ".join(channels).split()])
    rows = np.where(kinds == "rotation", rng.uniform(-400, 400, (4, len(kinds))), rng.uniform(1, 2, (4, len(kinds))))
    model = marey.load(save("a.bvh", bvh(joints, channels, rows)), up="z")
    assert_allclose(positions(model, joints), bvh_positions(joints, channels, rows[0]), atol=1e-4)
    for frame, row in enumerate(rows):
        assert_allclose(positions(model, joints, frame * 0.5), bvh_positions(joints, channels, row), atol=1e-4)
    assert model.clips[0].duration == 1.5


def wrapped(text):
    head, motion = text.split("Frame Time: 0.5\n")
    return f"{head}Frame Time: 0.5\n" + re.sub(r"((?:\S+\s+){5})", "\\1\n", motion.replace("\n", " "))


DIALECTS = {
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n") + "\x1a",
    "old mac": lambda text: text.replace("\n", "\r"),
    "utf-16": lambda text: text.encode("utf-16"),
    "tabs and blank lines": lambda text: text.replace(" ", "\t").replace("\n", " \n\n"),
    "braces on the same line": lambda text: text.replace("\n{\n", "{ "),
    "other letter case": lambda text: text.replace("End Site", "END SITE").replace("rotation", "Rotation"),
    "named end sites": lambda text: text.replace("End Site", "End Site Nub"),
    "spaces round colons": lambda text: text.replace(":", " : "),
    "no space after colons": lambda text: text.replace(": ", ":"),
    "decimal commas": lambda text: text.replace(".", ","),
    "a note first": lambda text: "# Exported by hand\n" + text,
    "no end sites": lambda text: text.replace("End Site\n{\nOFFSET 0 0 0\n}\n", ""),
    "one frame more than declared": lambda text: text.replace("Frames: 3", "Frames: 2"),
    "wrapped rows": wrapped,
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_gives_the_same_motion(save, dialect):
    model = marey.load(save("A.BVH", DIALECTS[dialect](WALK)), up="z")
    assert_allclose(positions(model, PERSON, 1), bvh_positions(PERSON, CHANNELS, ROWS[2]), atol=1e-4)


def test_names_keep_their_spaces_and_prefixes(save):
    model = marey.load(save("a.bvh", WALK.replace("LeftHand", "rig:Bip01 L Hand")))
    assert model.find("rig:Bip01 L Hand").parent.name == "Chest"


def test_joints_with_one_name_each_keep_their_own_motion(save):
    joints = [("root", -1, (0, 0, 0)), ("twin", 0, (1, 0, 0)), ("a", 1, (1, 0, 0)), ("twin", 0, (-1, 0, 0))]
    joints.append(("b", 3, (1, 0, 0)))
    model = marey.load(save("a.bvh", bvh(joints, ["", "Zrotation", "", "Zrotation", ""], [(0, 0), (90, -90)])), up="z")
    assert_allclose(positions(model, [joints[2], joints[4]], 0.5), [(1, 1, 0), (-1, -1, 0)], atol=1e-6)


def test_frames_past_the_declared_count_are_kept_with_a_warning(save):
    with pytest.warns(LoadWarning, match="declares 0 frames but holds 3"):
        assert marey.load(save("a.bvh", WALK.replace("Frames: 3", "Frames: 0"))).clips[0].duration == 1


def test_a_skeleton_without_frames_stands_by_its_offsets(save):
    model = marey.load(save("a.bvh", bvh(PERSON, CHANNELS, [])))
    assert not model.clips
    assert_allclose(model.find("Head").world_position, (0, 0, 75), atol=1e-9)


def turned_person(offsets_turn, root_turn, hips, unit=1.0, names=True):
    """A Y-up person, with offsets and the root each turned about X by some degrees."""
    turn = Rotation.from_euler("x", offsets_turn, degrees=True)
    joints = [
        (name if names else f"j{index}", parent, turn.apply(offset).round(9) * unit)
        for index, (name, parent, offset) in enumerate(PERSON)
    ]
    return bvh(joints, CHANNELS, [(*np.multiply(hips, unit), 0, root_turn, 0, *[0] * 30)] * 2)


@pytest.mark.parametrize("unit", [0.01, 1, 10])
@pytest.mark.parametrize(
    ("offsets_turn", "root_turn", "hips", "names", "up"),
    [
        (0, 0, (30, 90, 40), True, "y"),
        (0, 0, (0, 0, 0), True, "y"),
        (90, 0, (30, 40, 90), True, "z"),
        (90, 0, (0, 0, 0), True, "z"),
        (0, 90, (30, 40, 90), True, "z"),  # defined along Y, and turned to Z in every frame
        (90, -90, (30, 90, 40), True, "y"),
        (0, 90, (30, 8, 200), True, "y"),  # lying on the floor
        (0, 180, (30, 75, 40), True, "y"),  # standing on its head
        (180, 0, (30, -90, 40), True, "-y"),  # in a camera's axes
        (0, 0, (30, 90, 40), False, "y"),
        (90, 0, (30, 40, 90), False, "z"),
    ],
)
def test_the_skeleton_shows_the_up_axis(save, unit, offsets_turn, root_turn, hips, names, up):
    path = save("a.bvh", turned_person(offsets_turn, root_turn, hips, unit, names))
    assert_allclose(marey.load(path).bounds(), marey.load(path, up=up).bounds())


@pytest.mark.parametrize(("yaw", "heading"), [(0, -90), (8, -90), (40, -50), (90, 0), (180, 90)])
@pytest.mark.parametrize("z_up", [False, True])
def test_the_front_is_the_way_that_the_body_faces(save, z_up, yaw, heading):
    angles = Rotation.from_euler("yx", (yaw, 90 * z_up), degrees=True)
    joints = [(name, parent, angles.apply(offset).round(9)) for name, parent, offset in PERSON]
    model = marey.load(save("a.bvh", bvh(joints, CHANNELS, [[0] * 36])))
    camera = marey.Camera.looking_at(model, view="front")
    assert_allclose(-camera.forward, (np.cos(np.radians(heading)), np.sin(np.radians(heading)), 0), atol=1e-6)


def test_an_animal_stands_on_its_legs_rather_than_along_its_spine(save):
    joints = [("Hips", -1, (0, 0, 0)), ("L_foot", 0, (1, -4, 0)), ("R_foot", 0, (-1, -4, 0)), ("Head", 0, (0, 1, 12))]
    model = marey.load(save("a.bvh", bvh(joints, [SIX, "", "", ""], [(0,) * 6])))
    assert model.find("L_foot").world_position[2] == pytest.approx(-4)


def line_of(text, needle):
    return text[: text.index(needle)].count("\n") + 1


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("OFFSET 9 0 0", "OFFSET 9 zero 0", "OFFSET needs 3 numbers"),
        ("OFFSET 9 0 0", "OFFSET 9 0", "OFFSET needs 3 numbers"),
        ("CHANNELS 6 Xposition", "CHANNELS 6 Wposition", "wposition"),
        ("CHANNELS 6 Xposition", "CHANNELS 6 Yposition", "repeat"),
        ("CHANNELS 6", "CHANNELS 2147483647", "count"),
        ("JOINT Chest", "BONE Chest", "'BONE'"),
        ("Frames: 3", "Frames: 99999999999", "limit"),
        ("Frames: 3", "Frames: -3", "Frames"),
        ("Frame Time: 0.5", "Frame Time: 0", "Frame Time"),
        ("Frame Time: 0.5", "Frame Time: fast", "Frame Time"),
        (f" {ROWS[1, 4]} ", " nan ", "'nan' is not a finite number"),
        (f" {ROWS[1, 4]} ", " -1.#IND00 ", "not a finite number"),
        (f" {ROWS[1, 4]} ", " ", "35 values, but the hierarchy has 36 channels"),
        (f" {ROWS[0, 4]} ", " 1 2 ", "37 values, but the hierarchy has 36 channels"),
    ],
)
def test_a_fault_is_reported_with_its_file_and_line(save, old, new, cause):
    with pytest.raises(marey.LoadError, match=rf"bad\.bvh: line {line_of(WALK, old)}: .*{cause}"):
        marey.load(save("bad.bvh", WALK.replace(old, new, 1)))


def test_a_file_cut_anywhere_before_its_last_number_is_refused(save):
    for length in range(0, WALK.rindex(" "), 7):
        with pytest.raises(marey.LoadError, match=r"cut\.bvh: line \d+"):
            marey.load(save("cut.bvh", WALK[:length]))


def test_a_long_chain_needs_no_recursion(save):
    text = "HIERARCHY\nROOT r\n{\nOFFSET 0 0 0\nCHANNELS 1 Xposition\n"
    text += "".join(f"JOINT j{index}\n{{\nOFFSET 0 1 0\n" for index in range(1500)) + "}\n" * 1501
    model = marey.load(save("a.bvh", text + "MOTION\nFrames: 1\nFrame Time: 1\n2\n"), up="z")
    assert_allclose(model.find("j1499").world_position, (2, 1500, 0))
