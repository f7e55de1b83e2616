import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import CubicHermiteSpline
from scipy.spatial.transform import Rotation, Slerp

from marey import Clip, Model, Node, Quaternion, Track


def turns(*degrees):
    return Quaternion.from_axis_angle((0, 0, 1), np.radians(degrees))


def test_step_and_linear_keys_hold_their_ends():
    times, at = [1, 2, 4], [0, 1, 1.5, 2, 3, 4, 9]
    assert_allclose(Track("j", "joint", times, [5, 7, 3]).sample(at), [5, 5, 6, 7, 5, 3, 3])
    assert_allclose(Track("j", "joint", times, [5, 7, 3], interpolation="step").sample(at), [5, 5, 5, 7, 7, 3, 3])


@pytest.mark.parametrize("interpolation", ["step", "linear", "cubic"])
def test_one_key_holds_and_a_repeated_time_jumps(interpolation):
    assert_allclose(Track("j", "joint", [1], [4], interpolation=interpolation).sample([0, 1, 2]), 4)
    jump = Track("j", "joint", [1, 1, 2, 2, 3], [9, 0, 0, 5, 5], interpolation=interpolation)
    assert_allclose(jump.sample([0, 1, 1.9, 2, 2.5]), [9, 0, 0, 5, 5])


def test_rotations_match_scipy():
    rng = np.random.default_rng(0)
    times, keys, at = np.cumsum(rng.uniform(0.1, 1, 9)), Rotation.random(9, random_state=rng), rng.uniform(1, 3, 40)
    assert_allclose(Track(None, "rotation", times, keys).sample(at).as_matrix(), Slerp(times, keys)(at).as_matrix())


@pytest.mark.parametrize("interpolation", ["linear", "cubic"])
def test_rotations_take_the_short_way(interpolation):
    negated = Quaternion.from_xyzw(-turns(2).as_xyzw()[0])
    track = Track(None, "rotation", [0, 1], [Quaternion.identity(), negated], interpolation=interpolation)
    assert np.degrees(track.sample(0.5).angle) == pytest.approx(1)
    same = Track(None, "rotation", [0, 1], turns(30, 30), interpolation=interpolation)
    assert np.degrees(same.sample(0.3).angle) == pytest.approx(30)


def test_cubic_keys_match_a_hermite_spline():
    rng = np.random.default_rng(1)
    times, (values, slopes), at = [0, 0.5, 2, 3], rng.normal(size=(2, 4, 3)), rng.uniform(0, 3, 40)
    track = Track(None, "position", times, values, interpolation="cubic", tangents=(slopes, slopes))
    assert_allclose(track.sample(at), CubicHermiteSpline(times, values, slopes)(at))


def test_a_span_uses_the_leaving_tangent_and_the_next_arriving_one():
    track = Track("j", "joint", [0, 2], [0, 0], interpolation="cubic", tangents=([99, -1], [3, 99]))
    assert track.sample(1) == pytest.approx(2 * (3 + 1) / 8)


def test_cubic_keys_without_tangents_keep_a_steady_speed():
    assert_allclose(Track("j", "joint", [0, 1, 4], [0, 2, 8], interpolation="cubic").sample([0.3, 2.5]), [0.6, 5])


@pytest.mark.parametrize(
    ("easing", "quarter"), [("ease-in", 1 / 16), ("ease-out", 7 / 16), ("ease-in-out", 5 / 32), (np.sqrt, 1 / 2)]
)
def test_easing_reshapes_each_span(easing, quarter):
    track = Track("j", "joint", [0, 4, 8], [0, 1, 2], easing=easing)
    assert_allclose(track.sample([1, 4, 5, 9]), [quarter, 1, 1 + quarter, 2])


@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_a_clip_of_many_tracks_equals_each_track_alone(seed, shared):
    rng = np.random.default_rng(seed)
    nodes, tracks, common = [Node(f"n{index}") for index in range(12)], [], np.sort(rng.uniform(0, 3, 5))
    for node in nodes:
        for channel in rng.choice(["position", "rotation", "scale"], 2, replace=False):
            times = common if shared else np.sort(rng.integers(0, 7, rng.integers(1, 6))) / 2
            values = rng.uniform(0.5, 2, (len(times), 3))
            values = Quaternion.from_rotvec(values * 3) if channel == "rotation" else values
            tracks.append(Track(node, channel, times, values, interpolation=rng.choice(["step", "linear", "cubic"])))
    model, clip, at = Model(*nodes), Clip(tracks), np.arange(0, 3.5, 0.25)
    together = model.forward_kinematics(clip, times=at)
    for time, matrices in zip(at, together, strict=True):
        alone = {node: Node() for node in nodes}
        for track in tracks:
            setattr(alone[track.target], track.channel, track.sample(time))
        model.pose(clip, time)
        assert_allclose([node.matrix for node in nodes], [node.matrix for node in alone.values()], atol=1e-12)
        assert_allclose(matrices, [node.matrix for node in nodes], atol=1e-12)


def test_a_track_keeps_its_own_keys():
    times, values = np.array([0.0, 1.0]), np.array([0.0, 2.0])
    track = Track("j", "joint", times, values)
    times[1] = values[1] = 7
    assert track.sample(1) == 2


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (("position", [0, 1], [(0, 0, 0)]), {}, r"shape \(2, 3\)"),
        (("position", [1, 0], np.zeros((2, 3))), {}, "never fall"),
        (("position", [], []), {}, "one or more"),
        (("position", [0], [(0, np.inf, 0)]), {}, "finite"),
        (("colour", [0], [0]), {}, "channel must be one of"),
        (("rotation", [0], [(0, 0, 0, 1)]), {}, "from_xyzw"),
        (("joint", [0], [0]), {"easing": "bouncy"}, "easing must be one of"),
        (("joint", [0], [0]), {"tangents": ([0], [0])}, "cubic"),
    ],
)
def test_bad_keys_say_why(arguments, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Track("part", *arguments, **options)
