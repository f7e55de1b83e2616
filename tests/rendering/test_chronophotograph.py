import numpy as np
import pytest

import marey
from marey.motion.track import Track

SIZE = (400, 120)
PLAIN = {"size": SIZE, "view": "right", "orthographic": True, "floor": False, "background": "white"}


def moving_cube(channel, values):
    cube = marey.Mesh(marey.box(1), marey.Material(color="black", unlit=True), name="cube")
    return marey.Model(cube, clips=[marey.Clip([Track(cube, channel, [0, 1], values)])])


def traveller():
    return moving_cube("position", [(0, 0, 0), (8, 0, 0)])


def middles(frame):
    """The middle column of each separate pose."""
    edges = np.flatnonzero(np.diff((frame.ids > 0).any(axis=0)))
    return (edges[::2] + edges[1::2] + 1) // 2


@pytest.mark.parametrize("outputs", [["linear"], ["color", "ids", "linear"]])
def test_linear_light_fades_in_too(outputs):
    columns = middles(marey.chronophotograph(traveller(), poses=3, **PLAIN))
    frame = marey.chronophotograph(traveller(), poses=3, outputs=outputs, **PLAIN)
    np.testing.assert_allclose(frame.linear[60, columns, 0], [1 - 0.36, 1 - 0.8, 0], atol=1e-3)


def test_poses_are_evenly_spaced_and_fade_in_to_a_solid_last_one():
    model = traveller()
    frame = marey.chronophotograph(model, model.clips[0], poses=5, **PLAIN)
    greys = frame.rgb[60, middles(frame), 0].astype(int)
    np.testing.assert_allclose(middles(frame), 199.5 + np.arange(-2, 3) * 2 * 400 * 0.86 / 9, atol=1)
    assert (np.diff(greys) < -15).all()
    assert (greys[0] < 220, greys[-1], frame.rgb[0, 0].tolist()) == (True, 0, [255, 255, 255])
    assert model.find("cube").position.tolist() == [0, 0, 0]
    assert len(list(model.walk())) == 2


def test_a_transparent_background_gives_alpha_and_true_colour():
    model = traveller()
    model.find("cube").material.color = "#ff8000"
    frame = marey.chronophotograph(model, poses=3, **PLAIN | {"background": None})
    pixels = frame.rgba[60, middles(frame)].astype(int)
    assert pixels[:, :3].tolist() == [[255, 128, 0]] * 3
    assert 0 == frame.rgba[0, 0, 3] < pixels[0, 3] < pixels[1, 3] < pixels[2, 3] == 255


@pytest.mark.parametrize(("spread", "groups"), [(None, 4), (False, 1)])
def test_a_motion_in_place_is_spread(spread, groups):
    model = moving_cube("scale", [(1, 1, 1), (1, 1, 2)])
    assert len(middles(marey.chronophotograph(model, poses=4, spread=spread, **PLAIN))) == groups


@pytest.mark.parametrize("end", [(8, 0, 0), (0, -8, 0), (-6, 6, 0)])
def test_travel_in_any_direction_runs_from_left_to_right(end):
    model = moving_cube("position", [(0, 0, 0), end])
    frame = marey.chronophotograph(model, poses=3, size=SIZE, floor=False, background="white")
    greys = frame.rgb[60, middles(frame), 0]
    assert greys[0] > greys[1] > greys[2] == 0


def test_a_trail_joins_the_poses_in_colour_only():
    frame = marey.chronophotograph(traveller(), poses=2, trail="cube", **PLAIN)
    red, _, blue = frame.rgb[60, 200].astype(int)
    assert (red - blue > 80, len(middles(frame))) == (True, 2)


def test_what_stands_still_in_a_scene_is_drawn_once_and_solid():
    wall = marey.Mesh(marey.box(1), marey.Material(color="blue", unlit=True), position=(4, 0, 0))
    frame = marey.chronophotograph(marey.Scene(traveller(), wall), poses=2, **PLAIN)
    assert frame.rgb[60, middles(frame)[1:]].tolist() == [[0, 0, 255], [0, 0, 0]]


def test_each_pose_of_a_vertex_sequence_has_its_own_vertices():
    cube = marey.box(1)
    model = marey.Model.from_vertices([cube.positions, cube.positions + np.array((8, 0, 0))], cube.faces, fps=1)
    assert len(middles(marey.chronophotograph(model, poses=4, **PLAIN))) == 4


def test_bad_arguments():
    with pytest.raises(ValueError, match="needs a motion"):
        marey.chronophotograph(marey.Mesh(marey.box(1)))
    with pytest.raises(ValueError, match="poses"):
        marey.chronophotograph(traveller(), poses=0)


def test_a_trail_keeps_poses_in_place_so_that_it_is_the_true_path():
    model = moving_cube("position", [(0, 0, 0), (0.5, 0, 0)])
    assert len(middles(marey.chronophotograph(model, poses=4, trail="cube", **PLAIN))) == 1


@pytest.mark.parametrize(("spread", "groups"), [(None, 6), (False, 1)])
def test_a_few_poses_that_hide_each_other_are_spread(spread, groups):
    model = moving_cube("position", [(0, 0, 0), (1.5, 0, 0)])
    assert len(middles(marey.chronophotograph(model, poses=6, spread=spread, **PLAIN))) == groups


def test_a_trail_has_no_beads():
    row = marey.chronophotograph(traveller(), poses=2, trail="cube", **PLAIN).rgb[60, 80:320, 2].astype(int)
    assert np.ptp(row) == 0


def test_one_wide_pose_does_not_touch_the_next():
    cube = marey.Mesh(marey.box(1))
    model = marey.Model(cube, clips=[marey.Clip([Track(cube, "scale", [0, 1, 8], [(5, 1, 1), (1, 1, 1), (1, 1, 1)])])])
    assert len(middles(marey.chronophotograph(model, poses=9, **PLAIN))) == 9


@pytest.mark.parametrize(("up", "front"), [("z", (1, 0, 0)), ("y", (0, -1, 0))])
def test_poses_that_are_spread_face_right(up, front):
    cube = marey.box(1)
    model = marey.Model.from_vertices([cube.positions] * 2, cube.faces, fps=1, up=up)
    assert marey.chronophotograph(model, poses=2, size=SIZE).camera_from_world[0, :3] @ front > 0.7


def test_a_trail_shows_through_the_part_that_follows_it():
    frame = marey.chronophotograph(traveller(), poses=2, trail="cube", **PLAIN)
    red, _, blue = frame.rgb[60, middles(frame)[-1] - 5].astype(int)
    assert red - blue > 80


def test_chosen_times_on_a_ramp_are_solid_and_coloured_by_time():
    model, light = traveller(), marey.AmbientLight(intensity=1)
    options = PLAIN | {"shadows": False}
    frame = marey.chronophotograph(marey.Scene(model, light), times=[1, 0, 0.25], ramp=["red", "blue"], **options)
    first, second, last = middles(frame)
    assert (second - first) / (last - first) == pytest.approx(0.25, abs=0.01)
    red, green, blue = frame.rgb[60, middles(frame)].astype(int).T
    assert red[0] == blue[2] == 255 and green.max() < 70
    assert (red[1], blue[1]) == pytest.approx((195, 85), abs=12)
    assert model.find("cube").material.unlit


def test_without_fading_poses_keep_their_own_colour():
    frame = marey.chronophotograph(traveller(), poses=4, fade=False, **PLAIN)
    assert not frame.rgb[60, middles(frame)].any()


def test_a_ground_path_lies_under_the_poses():
    frame = marey.chronophotograph(traveller(), poses=2, ground_path="cube", **PLAIN)
    rows = np.flatnonzero(frame.rgb[:, 200, 2] < 128)
    assert rows.mean() == pytest.approx(np.flatnonzero(frame.ids.any(axis=1))[-1], abs=1.5)


def test_strips_start_together_and_share_times_and_scale():
    slow = moving_cube("position", [(5, 3, 0), (9, 3, 0)])
    frame = marey.chronophotograph({"fast": traveller(), "slow": slow}, poses=2, fade=False, **PLAIN)
    assert frame.rgb.shape == (240, 400, 3)
    fast_edges, slow_edges = (np.flatnonzero(np.diff(frame.rgb[row, :, 0] < 128)) for row in (65, 185))
    assert fast_edges[:2].tolist() == slow_edges[:2].tolist()
    assert slow_edges[2] == pytest.approx((fast_edges[0] + fast_edges[2]) / 2, abs=1)


@pytest.mark.parametrize("options", [{"times": [0, 2]}, {"times": []}, {"times": [np.nan]}, {"ramp": "red"}], ids=str)
def test_bad_times_and_ramps_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        marey.chronophotograph(traveller(), **options, **PLAIN)
