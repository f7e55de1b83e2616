import numpy as np
import pytest
from numpy.testing import assert_allclose

import marey
from marey import Mesh, Model, Node, Track, sphere
from marey.motion.skeleton import add_bones

PARENTS = [2, 0, -1, 2, 3]


def wandering(seed=0):
    return np.random.default_rng(seed).normal(size=(6, len(PARENTS), 3))


def bones(joint):
    return [child for child in joint.children if isinstance(child, Mesh) and len(set(child.scale.round(12))) > 1]


def test_a_skeleton_plays_its_positions_and_its_bones_follow():
    points = wandering()
    model = Model.from_joint_positions(points, PARENTS, fps=5, names="abcde")
    assert model.link_names == list("abcde")
    assert_allclose(model.joint_positions(), points, atol=1e-12)
    for frame, places in enumerate(points):
        model.pose(0, frame / 5)
        for parent, child in ("ab", "de"):
            (bone,) = bones(model.find(parent))
            ends = places[["abcde".index(parent), "abcde".index(child)]]
            assert_allclose(bone.to_world([(0, 0, 0), (0, 0, 1)]), ends, atol=1e-12)


@pytest.mark.parametrize("unit", [1e-3, 100])
def test_a_skeleton_looks_the_same_in_any_unit(unit):
    one, other = (Model.from_joint_positions(wandering() * each, PARENTS, fps=5) for each in (1, unit))
    assert_allclose(other.bounds(), one.bounds() * unit)


@pytest.mark.parametrize("parents", [[None, 0], [0, 0], [-1, -1]])
@pytest.mark.parametrize("points", [np.zeros((2, 2, 3)), np.arange(12).reshape(2, 2, 3)])
def test_bare_or_coincident_joints_are_still_drawn(points, parents):
    assert np.ptp(Model.from_joint_positions(points, parents, fps=1).bounds(), axis=0).min() > 0


def test_sides_are_told_from_names():
    lefts, rights = (
        ["LeftArm", "l_knee", "arm.L", "lShldr", "LHipJoint"],
        ["RightArm", "hip_r", "rThigh", "Bip01 R Hand"],
    )
    root, colors = Node("root"), {}
    for name in [*lefts, *rights, "LowerBack", "Ribs", "ROLL"]:
        root.add(Node(name, position=(0, 0, 1)))
    names = [child.name for child in root.children]
    add_bones(list(root.walk()))
    for name, bone in zip(names, bones(root), strict=True):
        colors.setdefault(bone.material, []).append(name)
    assert list(colors.values()) == [lefts, rights, ["LowerBack", "Ribs", "ROLL"]]


def test_no_bone_ties_a_walker_to_a_mark_on_the_ground():
    mark, hips = Node("reference"), Node("hips", position=(0, 0, 1))
    mark.add(hips)
    hips.add(Node(position=(0, 0.1, -1)), Node(position=(0, -0.1, -1)))
    add_bones(list(mark.walk()), [[Track(hips, "position", [0, 1], [(0, 0, 1), (5, 0, 1)])]])
    assert mark.children == (hips,)


@pytest.mark.parametrize(
    ("parents", "message"), [([-1, 0], "2 parents for 5"), ([-1, 0, 1, 2, 7], "parent 7"), ([1, 0, 1, 2, 3], "cycle")]
)
def test_bad_parents_say_why(parents, message):
    with pytest.raises(ValueError, match=message):
        Model.from_joint_positions(wandering(), parents, fps=1)


def test_vertices_play_and_a_copy_has_its_own():
    ball = sphere(1, segments=8)
    model = Model.from_vertices([ball.positions, 3 * ball.positions], ball.faces, times=[7, 8])
    model.pose(0, 0.5)
    twin = model.copy()
    model.pose(0, 1)
    assert (model.bounds()[1, 2], twin.bounds()[1, 2]) == (3, 2)
    twin.pose(model.clips[0], 0.25)
    model.rest()
    assert (model.bounds()[1, 2], twin.bounds()[1, 2]) == (1, 1.5)


def test_a_head_gets_a_skull():
    spine = [[(0, 0, 0), (0, 0, 0.8), (0, 0, 0.9), (0, 0, 1)]]
    bare, headed = (
        Model.from_joint_positions(spine, [-1, 0, 1, 2], fps=1, names=["hips", "neck", name, "end"])
        for name in ("mast", "Head")
    )
    assert headed.bounds()[1, 0] > 2 * bare.bounds()[1, 0]


def test_y_up_arrays_are_stood_upright():
    points = np.array([[(0, 0, 0), (0, 2, 0), (1, 0, 3)]] * 2)
    skeleton = marey.Model.from_joint_positions(points, [-1, 0, 0], fps=1, up="y")
    np.testing.assert_allclose(skeleton.joint_positions()[1], [(0, 0, 0), (0, 0, 2), (1, -3, 0)], atol=1e-12)
    surface = marey.Model.from_vertices(points, [(0, 1, 2)], fps=1, up="+Y")
    np.testing.assert_allclose(surface.bounds(), [(0, -3, 0), (1, 0, 2)], atol=1e-12)
    with pytest.raises(ValueError, match="up must be"):
        marey.Model.from_vertices(points, [(0, 1, 2)], fps=1, up="w")
