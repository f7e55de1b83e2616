import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from marey import Clip, Joint, Mesh, Model, Node, Quaternion, Scene, Track, box
from marey.scene.geometry.deformation import Morphs


@pytest.fixture
def cart():
    """A base with a slide and a wheel."""
    base, slide, wheel = Node("base"), Node("carriage"), Node("rim")
    base.add(slide, wheel)
    return Model(base, joints=[Joint("slide", slide, "prismatic"), Joint("wheel", wheel, "continuous")])


def ramp(start=0.0, stop=2.0, duration=2.0, joint="slide"):
    return Clip.from_joints([joint], [start, stop], times=[0, duration])


def played(model, clip, times, column=0):
    """One joint's values, after checking that posing time by time gives the same as all times at once."""
    together = model.joint_trajectory(clip, times)
    for time, values in zip(times, together, strict=True):
        model.pose(clip, time)
        assert_allclose(model.joint_values, values, atol=1e-12)
    return together[:, column]


def test_a_table_starts_at_zero_and_holds_its_ends(cart):
    clip = Clip.from_joints(["wheel", "slide"], [(0, 1), (0, 3)], times=[100, 102])
    assert (clip.duration, clip.fps) == (2, None)
    assert_allclose(played(cart, clip, [-1, 1, 5]), [1, 2, 3])


def test_rows_at_their_own_rate_give_as_many_frames(cart):
    values = np.random.default_rng(0).normal(size=(31, 2))
    assert_allclose(cart.joint_trajectory(Clip.from_joints(cart.joint_names, values, fps=29.97)), values)
    assert Clip.from_joints(cart.joint_names, values, times=(np.arange(31) / 30).round(3)).fps == 30


def test_degrees_leave_sliding_joints_in_metres(cart):
    cart.pose(Clip.from_joints(["slide", "wheel"], [(2, 180)], fps=1, degrees=True), 0)
    assert_allclose(cart.joint_values, (2, np.pi))


def test_a_moving_base_moves_within_the_model(cart):
    turns = Quaternion.from_axis_angle((0, 0, 1), [0, np.pi / 2])
    clip = Clip.from_joints(["slide"], [1, 1], fps=1, base_positions=[(0, 0, 0), (0, 0, 2)], base_rotations=turns)
    cart.position = (10, 0, 0)
    cart.pose(clip, 1)
    assert_allclose(cart.find("carriage").world_position, (10, 1, 2))


def test_what_a_clip_leaves_out_goes_to_rest(cart):
    cart.set_joints({"wheel": 1})
    cart.pose(Clip([Track("base", "scale", [0], [2])]), 0)
    assert not cart.joint_values.any()
    assert_allclose(cart.joint_positions(ramp(), [1])[0, 1], (1, 0, 0))
    cart.pose(ramp(), 1)
    assert_array_equal(cart.base.matrix, np.eye(4))


def test_a_track_on_a_joints_node_starts_from_the_joints_origin(cart):
    cart.set_joints({"slide": 5})
    swell = Track("carriage", "scale", [0], [2])
    cart.pose(Clip([swell]), 0)
    assert_allclose(cart.find("carriage").matrix, np.diag([2, 2, 2, 1]))
    with pytest.raises(ValueError, match="both by joint 'slide'"):
        cart.check(Clip([swell, *ramp().tracks]))


def test_a_mirrored_node_keeps_its_scale_while_it_turns():
    node = Node("part", scale=(1, 1, -2), position=(1, 2, 3))
    turn = Quaternion.from_rotvec((0.3, 2, 1))
    model = Model(node, clips=[Clip([Track(node, "rotation", [0], [turn])])])
    model.pose(0, 0)
    assert_allclose(node.matrix, Node(scale=(1, 1, -2), position=(1, 2, 3), rotation=turn).matrix, atol=1e-14)
    model.rest()
    assert_allclose(node.scale, (1, 1, -2))


def test_apply_sets_only_what_is_keyed():
    ball, lamp = Node("ball"), Node("lamp")
    clip = Clip([Track(ball, "scale", [0, 1], [1, 3]), Track("lamp", "position", [0, 1], [(0, 0, 0), (4, 0, 0)])])
    scene = Scene(ball, lamp)
    for height in 1, 2:
        ball.position = (0, 0, height)
        clip.apply(0.5, scene)
        assert_allclose([ball.position, ball.scale, lamp.position], [(0, 0, height), (2, 2, 2), (2, 0, 0)])
    with pytest.raises(ValueError, match="root"):
        clip.apply(0.5)
    with pytest.raises(ValueError, match=r"model\.pose"):
        ramp().apply(0)


def morphing():
    cube = box()
    mesh = Mesh(cube, morphs=Morphs([cube.positions]), weights=[0.25])
    tracks = [Track(mesh, "weights", [0, 1], [0, 2]), Track(mesh, "position", [0, 1], [(0, 0, 0), (2, 0, 0)])]
    return Model(mesh, clips=[Clip(tracks, name="swell")])


def test_morph_weights_play_and_go_back_to_rest():
    model = morphing()
    model.pose("swell", 0.5)
    assert_allclose(model.bounds(), [(0, -1, -1), (2, 1, 1)])
    model.pose(Clip([]), 0)
    assert_allclose(model.base.weights, [0.25])
    with pytest.raises(ValueError, match="has 2 weights, but its mesh has 1"):
        model.check(Clip([Track(None, "weights", [0], [(1, 1)])]))


@pytest.mark.parametrize("other", [Model.copy, lambda model: pickle.loads(pickle.dumps(model)), lambda _: morphing()])
def test_a_models_clip_plays_on_its_like_and_leaves_it_alone(other):
    model = morphing()
    twin = other(model)
    twin.pose(model.clips[0], 1)
    assert_allclose([twin.base.position[0], *twin.base.weights], [2, 2])
    assert_allclose([model.base.position[0], *model.base.weights], [0, 0.25])


def test_a_clip_finds_its_nodes_namesakes_in_another_tree(cart):
    cart.pose(Clip([Track(Node("base"), "position", [0], [(1, 2, 3)])]), 0)
    assert_array_equal(cart.base.position, (1, 2, 3))
    with pytest.raises(ValueError, match="did you mean 'base'"):
        cart.check(Clip([Track("bass", "scale", [0], [1])]))


def test_keeping_pose_undoes_everything(cart):
    model = morphing()
    model.pose(0, 0.5)
    cart.set_joints([1, 2])
    before = model.bounds(), cart.find("rim").world_matrix
    with pytest.raises(ZeroDivisionError), model.keeping_pose(), cart.keeping_pose():
        model.pose(0, 1)
        cart.pose(Clip([Track(None, "scale", [0], [3])]), 0)
        raise ZeroDivisionError
    assert_array_equal(model.bounds(), before[0])
    assert_array_equal(cart.find("rim").world_matrix, before[1])
    assert_array_equal(cart.joint_values, [1, 2])
    model.rest()
    assert_allclose(model.base.weights, [0.25])


def test_clips_are_found_by_name_or_index():
    model = morphing()
    assert "swell" in model.clips
    assert model.clips["swell"] is model.clips[0] is model.clip(-1)
    with pytest.raises(KeyError, match="did you mean 'swell'"):
        model.pose("swel", 0)
    with pytest.raises(IndexError, match="the model has 1"):
        model.pose(1, 0)


def test_trim_and_speed(cart):
    part = ramp().trim(0.5, 1.5)
    assert (part.duration, part.speed(2).duration) == (1, 0.5)
    assert_allclose(played(cart, part, [-1, 0.5, 2]), [0.5, 1, 1.5])
    assert_allclose(played(cart, part.speed(-2), [-1, 0.125, 0.5]), [1.5, 1.25, 0.5])
    assert_allclose(played(cart, ramp().trim(1, 1), [0, 1]), 1)


def test_a_loop_starts_again_and_ends_on_the_last_key(cart):
    assert_allclose(played(cart, ramp().loop(3), [1, 2, 5, 6, 7]), [1, 0, 1, 2, 2])
    assert_allclose(played(cart, ramp().loop(duration=4.5), [4.5, 9]), 0.5)
    for count in range(1, 30):
        clip = ramp(duration=0.1).loop(count)
        assert_allclose(played(cart, clip, [clip.duration]), 2)


def test_resampling_keeps_frames_and_goes_straight_between(cart):
    clip = Clip([Track("slide", "joint", [0, 2], [0, 4], easing="ease-in")]).resample(1)
    assert (clip.fps, clip.duration) == (1, 2)
    assert_allclose(played(cart, clip, [0, 0.5, 1, 1.5, 2, 3]), [0, 0.5, 1, 2.5, 4, 4])


def test_clips_follow_one_another(cart):
    clip = ramp().then(ramp(5, 7, joint="wheel"), ramp(9, 9))
    assert clip.duration == 6
    assert_allclose(played(cart, clip, [1, 2, 3, 7]), [1, 0, 0, 9])
    assert_allclose(played(cart, clip, [1, 2, 3, 7], column=1), [0, 5, 6, 0])


def test_a_long_chain_of_clips_does_not_nest(cart):
    clip = step = ramp()
    for _ in range(1200):
        clip = clip.then(step)
    assert_allclose(played(cart, clip, [2401]), 1)


def test_a_cross_fade_blends_joints_and_rotations(cart):
    def held(value, angle):
        turns = Quaternion.from_axis_angle((0, 0, 1), np.radians([angle, angle]))
        return Clip.from_joints(["slide"], [value, value], times=[0, 2], base_rotations=turns)

    clip = held(0, 170).then(held(4, -150), fade=1)
    assert clip.duration == 3
    assert_allclose(played(cart, clip, [1, 1.25, 1.5, 2]), [0, 4 * 5 / 32, 2, 4])
    cart.pose(clip, 1.5)
    assert cart.base.rotation.angle_to(Quaternion.from_axis_angle((0, 0, 1), np.radians(190))) < 1e-12


def test_travel_goes_on_along_the_ground_whatever_the_files_up_axis():
    stand, hips = Node(rotation=Quaternion.from_axis_angle((1, 0, 0), np.pi / 2), scale=0.5), Node("hips")
    stand.add(hips)
    model, step = Model(stand), Clip([Track(hips, "position", [0, 1], [(0, 2, 0), (2, 3, 4)])])
    for clip in step.loop(3, travel=True), step.then(step, step, travel=True):
        assert_allclose(model.joint_positions(clip, [2.5])[0, 0], (2.5, -5, 1.25))
        model.pose(clip, 2.5)
        assert_allclose(hips.world_position, (2.5, -5, 1.25))
        clip.apply(1.5)
        assert_allclose(hips.world_position, (1.5, -3, 1.25))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ramp().trim(3), "runs from 0 to 2"),
        (lambda: ramp().speed(0), "never end"),
        (lambda: ramp().loop(), "count or a duration"),
        (lambda: ramp().then(ramp(), fade=3), "from 0 to 2 s"),
        (lambda: Clip(ramp().tracks * 2), "twice"),
        (lambda: Clip.from_joints(["a"], [0, 1]), "fps or times"),
        (lambda: Clip.from_joints(["a"], [0, 1], times=[0]), "1 times for 2 frames"),
        (lambda: Clip.from_joints(["a", "b"], [[0]], fps=1), r"\(frames, 2\)"),
        (lambda: Clip.from_joints(["a"], [0, np.nan], fps=1), "'a' must be finite"),
    ],
)
def test_bad_clips_say_why(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()


def test_edited_clips_play_together_as_edited(cart):
    both = Clip([ramp().speed(2), ramp(0, 1, 1, "wheel").loop(3)])
    times = [0.25, 0.5, 1.5, 2.75]
    assert both.duration == 3
    assert_allclose(played(cart, both, times), [0.5, 1, 2, 2])
    assert_allclose(played(cart, both, times, column=1), [0.25, 0.5, 0.5, 0.75])
    assert_allclose(played(cart, both.trim(0.25).speed(0.5), [0.5]), [1])


def test_the_later_layer_wins_only_where_it_has_keys(cart):
    under = Clip.from_joints(["slide", "wheel"], [(5, 0), (5, 4)], times=[0, 2])
    rise = Track(cart.find("base"), "position", [0, 2], [(0, 0, 0), (0, 0, 2)])
    cart.clips = [Clip([under, ramp().speed(-1), rise])]
    twin = pickle.loads(pickle.dumps(cart)).copy()
    twin.pose(0, 0.5)
    assert_allclose([*twin.joint_values, twin.base.position[2]], [1.5, 1, 0.5])


def test_an_edited_clip_never_hands_out_its_unedited_keys():
    edited = ramp().speed(2)
    assert edited.channels == [("slide", "joint")]
    with pytest.raises(ValueError, match=r"use Clip\(\[clip, other\]\)"):
        Clip([*edited.tracks])


def test_apply_finds_a_node_that_has_replaced_its_namesake():
    old, new = Node("door"), Node("door")
    scene, clip = Scene(old), Clip([Track("door", "position", [0, 1], [(0, 0, 0), (4, 0, 0)])])
    clip.apply(0.25, scene)
    scene.remove(old)
    scene.add(new)
    clip.apply(0.5, scene)
    assert (old.position[0], new.position[0]) == (1, 2)


def test_pose_finds_a_part_that_has_replaced_its_namesake(cart):
    old, new = Node("lamp"), Node("lamp")
    clip = Clip([Track("lamp", "position", [0, 1], [(0, 0, 0), (4, 0, 0)])])
    cart.base.add(old)
    cart.pose(clip, 0.25)
    cart.base.remove(old)
    cart.base.add(new)
    cart.pose(clip, 0.5)
    assert new.position[0] == 2
