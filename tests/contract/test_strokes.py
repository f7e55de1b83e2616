"""Lines, points, the styles that use them, and helpers."""

from itertools import combinations, product

import numpy as np
import pytest
from contract.props import (
    EVERYTHING,
    SENSORS,
    SIZE,
    aimed,
    assert_levels,
    assert_same,
    centroid,
    levels,
    linear,
    on_black,
    pinhole,
    pixel_camera,
    pixels_of,
    sheet,
)

import marey

LENS = {"distortion": [-0.25, 0.05, 0, 0]}
BIG = (160, 160)


def ink(frame):
    return linear(frame.rgb[..., 0])


@pytest.mark.parametrize("width", [0.5, 1, 2.5, 9])
@pytest.mark.parametrize("depth", [0.01, 500])
def test_a_line_is_as_wide_in_pixels_at_any_distance(render, width, depth):
    ends = pinhole().unproject([(-20, 5), (100, 41)], depth)
    frame = render(on_black(marey.Lines(ends, color="white", width=width)), pinhole(), samples=8)
    assert ink(frame).sum() == pytest.approx(width * np.hypot(80, 24), rel=0.04)
    x, y = centroid(ink(frame))
    assert y == pytest.approx(11 + 0.3 * x, abs=0.05)


@pytest.mark.parametrize("size", [3, 8, 40])
@pytest.mark.parametrize("lens", [{}, LENS], ids=["pinhole", "bent"])
def test_a_point_is_a_disc_about_its_projection(render, size, lens):
    camera = pinhole(focal=200, **lens)
    frame = render(on_black(marey.Points([camera.unproject((55.3, 26.6), 4)], color="white", size=size)), camera)
    assert ink(frame).sum() == pytest.approx(np.pi * size**2 / 4, rel=0.08)
    np.testing.assert_allclose(centroid(ink(frame)), (55.3, 26.6), atol=max(0.15, size / 100))
    assert_levels(frame.depth[frame.ids > 0], 4, 1e-4)


def test_a_point_just_outside_the_picture_reaches_into_it(render):
    frame = render(on_black(marey.Points([(-3, 20, 1)], size=12)), pixel_camera(), size=SIZE)
    assert frame.ids[20].nonzero()[0].tolist() == [0, 1, 2]


def test_a_cloud_with_a_point_for_each_pixel_gives_its_colours_depths_and_numbers_back(render):
    chance = np.random.default_rng(0)
    colors, depth = chance.integers(0, 256, (48, 80, 3), np.uint8), chance.uniform(1, 9, (48, 80))
    cloud = marey.Points(
        pinhole().unproject(pixels_of(SIZE), depth).reshape(-1, 3), colors=colors.reshape(-1, 3), size=1
    )
    frame = render(on_black(cloud), pinhole(), outputs=EVERYTHING, samples=1)
    assert_levels(frame.rgb, colors)
    np.testing.assert_allclose(frame.depth, depth, rtol=1e-4)
    np.testing.assert_array_equal(frame.faces.ravel(), np.arange(48 * 80))
    assert not frame.normals.any()


def test_a_line_from_behind_the_eye_has_true_depth_and_colours(render):
    line = marey.Lines([(1, 0, -2), (1, 0, 8)], colors=[(0, 0, 0), (1.0, 1, 1)], width=3)
    frame = render(on_black(line), pinhole((81, 49), 40), samples=1, outputs=EVERYTHING)
    depth = 40 / np.arange(6, 41)
    np.testing.assert_allclose(frame.depth[24, 46:], depth, rtol=1e-3)
    assert_levels(frame.rgb[24, 46:, 0], levels((depth + 2) / 10), 2)
    assert_levels(frame.barycentrics[24, 46:, 1], (depth + 2) / 10, 0.01)
    assert not frame.ids[:, :43].any()


def test_near_and_far_cut_lines_and_points(render):
    line, dots = marey.Lines([(0, 10, 0), (80, 10, 8)]), marey.Points([(x, 30, x / 10) for x in (10, 40, 70)])
    frame = render(on_black(line, dots), pixel_camera(near=2.05, far=6.05), size=SIZE)
    assert frame.ids[10].nonzero()[0].tolist() == list(range(21, 61))
    assert frame.ids[30].nonzero()[0].tolist() == [39, 40, 41]


@pytest.mark.parametrize("size", [3, 40])
def test_points_just_past_the_near_plane_show_in_their_order(render, size):
    for camera, (x, y) in [(pinhole(focal=30, near=0.99), (0, 0)), (pixel_camera(near=0.99), (39.5, 23.5))]:
        layers = {"blue": 1.02, "red": 1, "lime": 0.98}
        dots = [marey.Points([(x, y, depth)], color=color, size=size) for color, depth in layers.items()]
        assert_levels(render(on_black(*dots), camera, size=SIZE).rgb[24, 40, 1:], 0)
        assert render(on_black(*dots), camera, size=SIZE).rgb[24, 40, 0] > 200


def test_a_lens_bends_a_single_segment(render):
    camera, ends = pinhole(**LENS), np.array([(-1.2, -0.7, 2), (1.2, -0.7, 2)])
    frame = render(on_black(marey.Lines(ends, width=2)), camera)
    x, y = camera.project(np.linspace(*ends, 30)).round().astype(int).T
    assert np.ptp(y) >= 2
    assert frame.ids[y, x].all()


def test_a_line_keeps_its_width_out_to_a_fisheyes_rim(render):
    camera = pinhole((400, 32), 140, distortion=[0, 0, 0, 0], fisheye=True)
    frame = render(on_black(marey.Lines([(-99, 0, 1), (99, 0, 1)], color="white", width=4)), camera, samples=8)
    assert_levels(ink(frame).sum(axis=0), 4, 0.5)


def test_surfaces_hide_lines_behind_them_and_not_lines_on_them(render):
    wall = sheet((20, -1, 60, 48), (10, 50, 50, 10), color="blue")
    on, behind = ([(20, y, 10 + back), (60, y, 50 + back)] for y, back in [(10, 0), (30, 9)])
    lines = [marey.Lines(ends, color="red", width=3) for ends in (on, behind)]
    rgb = render(on_black(wall, *lines), pixel_camera(), size=SIZE).rgb
    assert_levels(rgb[10, 22:58], (255, 0, 0))
    assert_levels(rgb[30, 22:58], (0, 0, 255))


def test_a_see_through_polyline_does_not_darken_at_its_joints(render):
    line = marey.Lines([(x, 24, 5) for x in range(-10, 91, 10)], color=(1, 1, 1, 0.5), width=5)
    assert_levels(render(on_black(line), pixel_camera(), size=SIZE).rgb[23:26], levels(0.5))


@pytest.mark.parametrize(("style", "edges_drawn"), [("wireframe", 12), ("hidden-line", 9), ("edges", 9), ("flat", 0)])
def test_a_box_shows_the_edges_that_its_style_says(render, style, edges_drawn):
    box, camera = marey.Mesh(marey.box(2), marey.Material(color="white", unlit=True)), aimed((6, -4, 3), fov=0.5)
    frame = render(marey.Scene(box, background="white"), camera, size=BIG, style=style)
    inked = {1: 0, 2: 0}
    for a, b in combinations(np.array(list(product((-1, 1), repeat=3))), 2):
        if (apart := (a != b).sum()) in inked:
            x, y = camera.project(np.linspace(a, b, 20), BIG).round().astype(int).T
            inked[apart] += (frame.rgb[y, x, 0] < 235).mean() > 0.85
    assert inked == {1: edges_drawn, 2: 0}


@pytest.mark.parametrize("style", ["flat", "hidden-line", "edges"])
def test_styles_that_hide_things_give_the_solids_depth(render, style):
    frames = [render(marey.Mesh(marey.torus(segments=8)), size=SIZE, style=each) for each in (style, "solid")]
    assert_same(*frames, ["depth", "ids"])


def test_the_flat_style_has_one_normal_for_each_triangle(render):
    ball = marey.Mesh(marey.sphere(segments=8), style="flat", scale=(1, -2, 1))
    frame = render(ball, size=SIZE, outputs=SENSORS, style="wireframe")
    a, b, c = ball.to_world(ball.geometry.positions)[ball.geometry.faces[frame.faces[frame.ids > 0]]].swapaxes(0, 1)
    normals = np.cross(c - a, b - a)
    assert_levels(frame.normals[frame.ids > 0], normals / np.linalg.norm(normals, axis=1, keepdims=True), 1e-3)


@pytest.mark.parametrize("style", ["wireframe", "hidden-line", "edges"])
def test_a_material_that_hides_a_solid_hides_it_in_every_style_and_no_other_does(render, style):
    def picture(*meshes):
        return render(marey.Scene(*meshes), pixel_camera(), size=SIZE, style=style)

    box = (9, 9, 30, 30)
    for hidden in (sheet(box, opacity=0), sheet(box, opacity=0.3, alpha_mode="mask")):
        assert_same(picture(hidden), picture(), ["color", "depth"])
    opaque = sheet(box, colors=[(1, 1, 1, 0.0)] * 4, alpha_mode="opaque")
    assert_same(picture(opaque), picture(sheet(box)), ["color", "depth"])


@pytest.mark.parametrize("background", ["white", "black", "transparent"])
def test_wires_stand_out_from_the_background(render, background):
    frame = render(marey.Mesh(marey.box()), size=BIG, style="wireframe", background=background, floor=False)
    on_wires = frame.rgb[frame.ids > 0].mean()
    assert on_wires > 150 if background == "black" else on_wires < 140


HELPERS = {
    "floor": lambda: marey.Floor(color="red", position=(0, 0, 0.2)),
    "grid": lambda: marey.Grid(position=(0, 0, 0.2)),
    "axes": lambda: marey.Axes(2),
    "arrow": lambda: marey.Arrow((1, -1, 0), (0, 0, 1), radius=0.1),
    "frustum": lambda: marey.Frustum(aimed((1, 0, 1)), 1),
    "trail": lambda: marey.Trail([(1, -1, 0), (1, 1, 1), (0, 0, 0)], fade=True),
    "label": lambda: marey.Label("here"),
    "caption": lambda: marey.Caption("now"),
}


@pytest.mark.parametrize("helper", HELPERS.values(), ids=HELPERS)
@pytest.mark.parametrize("samples", [1, 4])
def test_helpers_show_in_colour_only(render, helper, samples):
    scene, camera = marey.Scene(marey.Mesh(marey.box())), aimed((3, -2, 2))
    without = render(scene, camera, size=BIG, outputs=EVERYTHING, samples=samples)
    scene.add(helper())
    frame = render(scene, camera, size=BIG, outputs=EVERYTHING, samples=samples)
    assert_same(frame, without, SENSORS)
    assert (abs(frame.rgb.astype(int) - without.rgb) > 15).sum() > 30


def test_any_node_can_be_a_helper_with_all_below_it(render):
    holder = marey.Node()
    holder.add(sheet(depth=2, color="red"))
    holder.helper = True
    frame = render(on_black(holder, wall := sheet(depth=5)), pixel_camera(), size=SIZE, samples=1)
    assert_levels(frame.rgb, (255, 0, 0), 0)
    assert frame.mask(wall).all()
    assert frame.pick(9, 9).node is wall
