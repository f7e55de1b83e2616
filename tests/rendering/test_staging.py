"""What `record` and `chronophotograph` work out before they draw."""

import numpy as np
import pytest

import marey
from marey.motion.track import Track
from marey.rendering.aiming import Aim
from marey.rendering.playback import Playback
from marey.scene.graph.hull import Hull, bounds_of, outermost
from marey.video.recording import Recording


@pytest.mark.parametrize("seed", range(4))
def test_outermost_points_reach_nearly_as_far_as_all(seed):
    rng = np.random.default_rng(seed)
    ball = rng.normal(size=(20_000, 3))
    ball /= np.linalg.norm(ball, axis=1, keepdims=True)
    points = ball + rng.normal(size=3) * 1e4
    few = outermost(points[:7], points[7:])
    directions = ball[:500].T
    assert len(few) <= 98
    np.testing.assert_allclose(bounds_of(few), bounds_of(points), atol=1e-6, rtol=0)
    assert ((points @ directions).max(0) - (few @ directions).max(0)).max() < 0.06


def test_a_hull_follows_poses_vertices_and_structure():
    robot, extra = marey.figure(), marey.Mesh(marey.box(1), position=(9, 0, 0))
    hull = Hull(robot)
    edits = [
        lambda: robot.pose("wave", 1.0),
        lambda: robot.add(extra),
        lambda: setattr(extra.geometry, "positions", extra.geometry.positions * 3),
        lambda: setattr(extra, "visible", False),
        lambda: robot.add(marey.Axes(50)),
    ]
    for edit in edits:
        edit()
        np.testing.assert_allclose(bounds_of(hull.points()), robot.bounds(), atol=5e-3)


def test_each_model_plays_its_first_clip_and_is_put_back():
    first, second = marey.figure(), marey.figure()
    second.clips = [second.clips["wave"]]
    first.pose("wave", 1.0)
    first.set_joints({first.joint_names[0]: 0.3})
    scene = marey.Scene(first, second)
    nodes = marey.NodeGroup(scene.walk())
    before, values = nodes.world_matrices, first.joint_values
    playback = Playback(scene)
    with playback.keeping_poses():
        playback.pose(2.0)
        assert first.bounds()[0, 0] > 1 > second.bounds()[1, 0]
    assert [clip.name for clip in playback.clips] == ["walk", "wave"]
    np.testing.assert_allclose(nodes.world_matrices, before, atol=1e-12)
    np.testing.assert_array_equal(first.joint_values, values)


def test_a_named_clip_goes_to_the_models_that_have_it():
    robot = marey.figure()
    scene = marey.Scene(marey.Model(marey.Mesh(marey.box(1))), robot)
    assert Playback(scene, "wave").movers == [robot]
    with pytest.raises(LookupError, match="did you mean 'wave'"):
        Playback(robot, "wav")
    with pytest.raises(TypeError, match="side_by_side"):
        Playback([robot])


@pytest.mark.parametrize("by_name", [False, True])
def test_a_clip_moves_plain_nodes_beside_a_model(by_name):
    ball = marey.Mesh(marey.sphere(0.1), name="ball", position=(5, 5, 5))
    clip = marey.Clip([Track("ball" if by_name else ball, "position", [0, 2], [(0, 0, 0), (4, 0, 0)])])
    playback = Playback(marey.Scene(ball, marey.figure()), clip)
    with playback.keeping_poses():
        playback.pose(0.5)
        assert ball.position.tolist() == [1, 0, 0]
    assert (playback.movers, ball.position.tolist()) == ([ball], [5, 5, 5])


@pytest.mark.parametrize("view", [None, "front", "left"])
def test_models_side_by_side_stand_on_one_floor_in_order_and_never_touch(view):
    walker, waver = marey.figure(), marey.figure()
    waver.clips = [waver.clips["wave"]]
    crate = marey.Mesh(marey.box(0.5), position=(40, -7, 3))
    playback = Playback(marey.side_by_side(walker, crate, waver, view=view))
    right = Aim(view=view).rotation().apply((1, 0, 0))
    gaps = []
    for time in np.linspace(0, playback.duration, 17):
        playback.pose(time)
        edges = np.concatenate([bounds_of(Hull(each).points() @ right) for each in (walker, crate, waver)])
        gaps.append(np.diff(edges)[1::2])
        assert [each.bounds()[0, 2] for each in (walker, crate, waver)] == pytest.approx([0, 0, 0], abs=0.03)
    assert 0.1 < np.min(gaps) <= np.min(gaps, axis=0).max() < 0.4


def test_one_model_cannot_stand_beside_itself():
    robot = marey.figure()
    with pytest.raises(ValueError, match="copy"):
        marey.side_by_side(robot, robot)


def test_a_camera_with_a_view_lends_only_its_lens():
    lens = marey.Camera.perspective(1.2, position=(9, 9, 9))
    cube = marey.Mesh(marey.box(1))
    placed = Aim(lens, view="front").camera_for(cube, (100, 100))
    assert (placed.fov_y, lens.position.tolist()) == (1.2, [9, 9, 9])
    np.testing.assert_allclose(placed.project((0.5, 0.5, 0.5), (100, 100)), (92.5, 6.5), atol=0.1)
    assert Aim(lens).camera_for(cube, (100, 100)) is lens
    with pytest.raises(ValueError, match="zoom"):
        Aim(lens, zoom=2)


def test_equal_models_in_a_row_look_alike():
    row = marey.side_by_side([marey.figure(), marey.figure()], clip={})
    still = marey.render(row, size=(320, 180))
    filmed = next(Recording(row, clip={}, duration=1, size=(320, 180)).frames())
    for frame in still, filmed:
        eye = np.linalg.inv(frame.camera_from_world)[:3, 3]
        left, right = (stand.world_position - eye for stand in row.children)
        assert left @ right / np.linalg.norm(left) / np.linalg.norm(right) > np.cos(np.radians(4))


def test_a_refused_row_leaves_models_where_they_were():
    first, second, loose = marey.figure(), marey.Node(), marey.figure()
    scene = marey.Scene(first, second)
    with pytest.raises(KeyError, match="dance"):
        marey.side_by_side(first, loose, clip="dance")
    assert (list(scene.children), loose.parent) == ([first, second], None)
