"""Retargeting between rigs that are built here in the ways that real ones are, and the mannequin."""

from itertools import pairwise

import numpy as np
import pytest
from click.testing import CliRunner

import marey
from marey import Quaternion
from marey.cli.main import commands

PARTS = ["pelvis", "spine", "chest", "neck", "head", "collar", "arm", "elbow", "wrist", "hip", "knee", "ankle", "toe"]
NAMES = {
    "mixamo": "Hips Spine Spine2 Neck Head {S}Shoulder {S}Arm {S}ForeArm {S}Hand {S}UpLeg {S}Leg {S}Foot {S}ToeBase",
    "smpl": "pelvis spine1 spine3 neck head {s}_collar {s}_shoulder {s}_elbow {s}_wrist {s}_hip {s}_knee {s}_ankle "
    "{s}_foot",
    "unreal": "pelvis spine_01 spine_03 neck_01 head clavicle_{l} upperarm_{l} lowerarm_{l} hand_{l} thigh_{l} "
    "calf_{l} foot_{l} ball_{l}",
    "rigify": "spine spine.001 spine.003 spine.004 spine.006 shoulder.{L} upper_arm.{L} forearm.{L} hand.{L} "
    "thigh.{L} shin.{L} foot.{L} toe.{L}",
    "vrm": "C_Hips C_Spine C_UpperChest C_Neck C_Head {L}_Shoulder {L}_UpperArm {L}_LowerArm {L}_Hand {L}_UpperLeg "
    "{L}_LowerLeg {L}_Foot {L}_ToeBase",
    "biped": "Pelvis Spine Spine2 Neck Head {L}~Clavicle {L}~UpperArm {L}~Forearm {L}~Hand {L}~Thigh {L}~Calf {L}~Foot "
    "{L}~Toe0",
    "unnamed": " ".join(f"bone{index}{{n}}" for index in range(13)),
}
PREFIXES = {"mixamo": "mixamorig:", "rigify": "DEF-", "vrm": "J_Bip_", "biped": "Bip01 "}
PARENTS = {
    part: above
    for chain in (PARTS[:5], ["chest", *PARTS[5:9]], ["pelvis", *PARTS[9:]])
    for above, part in pairwise(chain)
}
REHUNG = {"biped": {"hip": "spine", "collar": "neck"}, "rigify": {"hip": None, "collar": None, "arm": None}}
LIMBS = ("arm", "elbow", "wrist"), ("hip", "knee", "ankle")


def rig(style, seed=0, *, size=1.0, droop=0.0, thigh=0.42, width=0.09, turned=True):
    """A model and its bones by part and side. Each bone has axes at random, and the whole faces any way."""
    rng, down = np.random.default_rng(seed), np.array([0, np.cos(droop), -np.sin(droop)])
    shoulder = np.array([0, 0.18, 1.42])
    places = [(0, 0, 0.98), (0, 0, 1.1), (0, 0, 1.3), (0, 0, 1.5), (0, 0, 1.6), (0, 0.05, 1.42), shoulder]
    places += shoulder + 0.28 * down, shoulder + 0.53 * down
    places += (0, width, 0.92), (0, width, 0.92 - thigh), (0, width, 0.08), (0.13, width, 0.02)
    heading = Quaternion.from_axis_angle((0, 0, 1), rng.uniform(-3, 3) * turned)
    root, bones = marey.Node("root", rotation=heading, scale=0.01), {}
    for part, name, place in zip(PARTS, NAMES[style].split(), places, strict=True):
        for side, word in [(0, "")] if PARTS.index(part) < 5 else [(1, "left"), (-1, "right")]:
            spelt = name.format(s=word, S=word.title(), l=word[:1], L=word[:1].upper(), n=side + 1).replace("~", " ")
            bone = bones[part, side] = marey.Node(PREFIXES.get(style, "") + spelt)
            above = (PARENTS | REHUNG.get(style, {})).get(part)
            (bones.get((above, side)) or bones.get((above, 0)) or root).add(bone)
            bone.world_position = heading.apply(size * np.multiply(place, (1, side, 1)))
            if turned:
                bone.rotation = Quaternion.from_xyzw(rng.normal(size=4))
    return marey.Model(root, name=style), bones


def places(model, bones, clip, parts):
    """(frames, side, part, 3)."""
    links = [bones[part, side] for side in (1, -1) for part in parts]
    return model.forward_kinematics(clip, links=links)[..., :3, 3].reshape(-1, 2, len(parts), 3)


def degrees_apart(one, other):
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(one, other), axis=-1), np.sum(one * other, axis=-1)))


def limb_errors(source, target):
    """For the arms and for the legs. Each argument is a model, its bones and a clip."""
    return [degrees_apart(*(np.diff(places(*each, limb), axis=2) for each in (source, target))).max() for limb in LIMBS]


@pytest.fixture(scope="module")
def walker():
    robot = marey.figure()
    names = ["upper_arm", "lower_arm", "hand", "upper_leg", "lower_leg", "ankle"]
    bones = {
        (part, side): robot.find(f"{word}_{name}")
        for part, name in zip(LIMBS[0] + LIMBS[1], names, strict=True)
        for side, word in ((1, "left"), (-1, "right"))
    }
    return robot, bones, robot.clips["walk"].trim(0, 2)


@pytest.mark.parametrize("style", NAMES)
def test_limbs_point_as_the_sources_do_onto_and_from_every_kind_of_rig(walker, style):
    seed = list(NAMES).index(style)
    model, bones = rig(style, seed, size=0.5 + seed, droop=0.8 * (seed % 2), thigh=0.38 + 0.01 * seed)
    before = marey.NodeGroup(model.walk()).matrices.copy()
    clip = marey.retarget(walker[0], model, walker[2])
    assert np.array_equal(marey.NodeGroup(model.walk()).matrices, before)
    other, its_bones = rig("mixamo", 9, droop=0.3)
    again = marey.retarget(model, other, clip)
    for pair in (walker, (model, bones, clip)), ((model, bones, clip), (other, its_bones, again)):
        arms, legs = limb_errors(*pair)
        assert arms < 1e-3 and legs < 4.01
    for limb in LIMBS:
        lengths = np.linalg.norm(np.diff(places(model, bones, clip, limb), axis=2), axis=-1)
        assert np.ptp(lengths, axis=0).max() < 1e-6


def test_the_path_is_scaled_by_the_legs_and_planted_feet_stay_planted(walker):
    model, bones = rig("unreal", size=3.0, thigh=0.33, width=0.16)
    model.position = (5, 6, 7)  # Where a model is placed does not count.
    clip = marey.retarget(walker[0], model, walker[2])
    theirs, ours = places(*walker, LIMBS[1]), places(model, bones, clip, LIMBS[1]) - model.position
    scale = 3 * 0.84 / np.linalg.norm(np.diff(theirs[0, 0], axis=0), axis=1).sum()
    assert np.ptp(ours[:, 0, 0, 0]) == pytest.approx(scale * np.ptp(theirs[:, 0, 0, 0]), rel=0.05)
    still = np.linalg.norm(np.diff(theirs[:, :, 2], axis=0), axis=-1) < 1e-4
    steady = still[:-2] & still[1:-1] & still[2:]
    assert steady.sum() > 10
    assert np.linalg.norm(np.diff(ours[:, :, 2], axis=0), axis=-1)[1:-1][steady].max() < 0.003
    assert np.allclose(ours[1:-2, :, 2, 2][steady], 3 * 0.08, atol=0.01)


def test_the_twist_of_limbs_hands_and_head_is_kept_between_a_t_and_an_a():
    (source, theirs), (target, ours) = rig("mixamo", turned=False), rig("smpl", droop=0.7, turned=False)
    rng = np.random.default_rng(1)
    parts = [(part, side) for part, side in theirs if part not in ("hip", "knee", "ankle", "toe", "pelvis")]
    clip = marey.Clip(
        marey.Track(theirs[part], "rotation", [0, 1], Quaternion.from_rotvec(rng.normal(0, 0.4, (2, 3))))
        for part in parts
    )
    source.pose(clip, 1), target.pose(marey.retarget(source, target, clip), 1)
    for part, side in parts:
        raised = Quaternion.from_axis_angle((1, 0, 0), 0.7 * side * (part in LIMBS[0]))
        assert ours[part, side].world_rotation.angle_to(theirs[part, side].world_rotation @ raised) < 1e-6, part


@pytest.mark.parametrize("named", [True, False])
def test_bare_joint_positions_wear_the_mannequin(tmp_path, walker, named):
    figure = marey.mannequin()
    points = figure.joint_positions(marey.retarget(walker[0], figure, walker[2]))
    parents = [figure.links.index(link.parent) if link.name != "pelvis" else -1 for link in figure.links]
    np.savez(tmp_path / "a.npz", joints=100 * points, parents=parents, **{"names": figure.link_names} if named else {})
    body = marey.load(tmp_path / "a.npz", body="mannequin")
    assert np.abs(body.joint_positions() - points).max() < 0.05
    played = marey.load_motion(tmp_path / "a.npz", figure)
    assert np.allclose(figure.joint_positions(played), body.joint_positions())


def bvh(path):
    """A Y-up capture whose first frame is no neutral pose: the head is turned, and the left knee and elbow are bent."""
    _, bones = rig("mixamo", turned=False)
    order = list(bones["pelvis", 0].walk())

    def block(node):
        offset = " ".join(map(str, node.position[[1, 2, 0]]))
        inner = "".join(f"JOINT {block(child)}" for child in node.children) or "End Site\n{\nOFFSET 0 0 0\n}\n"
        return f"{node.name}\n{{\nOFFSET {offset}\nCHANNELS 3 Zrotation Xrotation Yrotation\n{inner}}}\n"

    angles = np.zeros((3, len(order), 3))
    for part, axis, degrees in (("head", 0), 2, 40), (("knee", 1), 1, 60), (("elbow", 1), 2, -80):
        angles[:, order.index(bones[part]), axis] = degrees
    rows = "\n".join(" ".join(map(str, row.ravel())) for row in angles)
    path.write_text(f"HIERARCHY\nROOT {block(order[0])}MOTION\nFrames: 3\nFrame Time: 0.05\n{rows}\n")
    return path


def test_load_motion_puts_a_bvh_on_a_character(tmp_path):
    figure = marey.mannequin()
    clip = marey.load_motion(bvh(tmp_path / "a.bvh"), figure)
    figure.pose(clip, 0)
    assert clip.fps == 20
    for name, degrees in ("head", 40), ("left_knee", 60), ("left_elbow", 80), ("right_wrist", 0):
        assert np.degrees(figure.find(name).rotation.angle) == pytest.approx(degrees, abs=6), (
            name
        )  # It rests bent by 4.
    with pytest.raises(marey.LoadError, match=r"a.bvh: the option 'degrees' is for a log"):
        marey.load_motion(tmp_path / "a.bvh", figure, degrees=True)


def test_the_command_takes_a_body_and_a_capture(tmp_path):
    path = str(bvh(tmp_path / "a.bvh"))
    arguments = ["render", path, "--body", "mannequin", "--motion", path, "--size", "64x64", "-o", tmp_path / "a.png"]
    assert CliRunner().invoke(commands, list(map(str, arguments))).exit_code == 0
    assert (tmp_path / "a.png").exists()


def test_what_is_not_a_humanoid_is_refused(walker):
    animal, bones = rig("mixamo", turned=False)
    for bone in bones["spine", 0].walk():
        bone.position = Quaternion.from_axis_angle((0, 1, 0), np.pi / 2).apply(bone.position)
    chain = [marey.Node(f"link{index}", position=(0, 0, 1)) for index in range(8)]
    for parent, child in pairwise(chain):
        parent.add(child)
    for target, message in [
        (marey.Model(marey.Mesh(marey.box()), name="crate"), "'crate' is not a humanoid: it has no skeleton"),
        (marey.Model(chain[0]), r"link0, link1.* two arms and two legs"),
        (animal, "its legs are not in line with its trunk"),
        (marey.figure(), "is a robot"),
        (marey.Model(rig("smpl", 1)[0].base, rig("smpl", 2, size=2)[0].base), "several people"),
    ]:
        with pytest.raises(ValueError, match=message):
            marey.retarget(walker[0], target)


@pytest.mark.parametrize(
    ("build", "message"),
    [({"seed": 1}, "axes that are turned"), ({"size": 100.0}, "long in all"), ({"style": "smpl"}, "no node named")],
)
def test_another_rigs_clip_is_refused_and_not_scattered(walker, build, message):
    source, _ = rig("mixamo")
    clip = marey.retarget(walker[0], source, walker[2])
    with pytest.raises(ValueError, match=rf"{message}.*marey.retarget"):
        rig(**{"style": "mixamo"} | build)[0].check(clip)
    for fitting in source.copy(), rig("mixamo", thigh=0.45)[0]:
        assert fitting.check(clip) is clip


def test_a_clip_that_is_keyed_under_another_up_axis_is_refused(walker):
    (source, _), (target, bones) = rig("mixamo", turned=False), rig("mixamo", turned=False)
    standing = bones["pelvis", 0].world_matrix.copy()
    target.base.rotation = Quaternion.from_axis_angle((1, 0, 0), np.pi / 2)
    bones["pelvis", 0].world_matrix = standing
    with pytest.raises(ValueError, match="another axis up"):
        target.check(marey.retarget(walker[0], source, walker[2]))


def test_the_mannequin_is_closed_alike_on_both_sides_and_has_smpls_joints():
    figure = marey.mannequin()
    parents = [figure.links.index(link.parent) for link in figure.links[1:]]
    assert parents == [0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 9, 9, 12, 13, 14, 16, 17, 18, 19, 20, 21]
    surface = figure.find("surface")
    points, faces = surface.world_rotation.apply(surface.shape.positions), surface.geometry.faces
    assert np.allclose([points[:, 2].min(), points[:, 2].max()], (0, 1.74), atol=0.005)
    assert np.allclose(np.sort(points[:, 1]), -np.sort(points[:, 1])[::-1], atol=1e-6)
    edges = {tuple(edge) for edge in np.stack([faces, np.roll(faces, 1, axis=1)], axis=-1).reshape(-1, 2).tolist()}
    assert edges == {edge[::-1] for edge in edges}
    assert 0.05 < np.linalg.det(points[faces]).sum() / 6 < 0.08  # cubic metres, as of a person, with its faces outward
    assert figure.find("left_foot").world_position[0] > 0 < figure.find("left_hand").world_position[1]
