"""Which samples a triangle covers."""

import numpy as np
import pytest
from contract.props import (
    EVERYTHING,
    SENSORS,
    SIZE,
    aimed,
    assert_levels,
    assert_matches_rays,
    assert_same,
    levels,
    linear,
    on_black,
    pinhole,
    pixel_camera,
    pixels_of,
    sheet,
    soup,
    still_life,
)
from scipy.spatial import ConvexHull, Delaunay

import marey

LENS = {"distortion": [-0.2, 0.05, 0.001, 0.002]}


def scattered(kind, chance):
    """Pixel positions that reach past the picture on every side."""
    inner = {
        "dense": chance.uniform(-5, 85, (4000, 2)),
        "tiny": chance.normal((40, 24), 0.6, (3000, 2)),
        "slivers": np.column_stack([chance.uniform(-5, 85, 600), chance.choice([-300, 20, 20.001, 400], 600)]),
        "on-centres": np.unique(chance.integers(-4, 170, (1500, 2)), axis=0) / 2,
        "big": chance.normal(0, 1, (60, 2)) * 10 ** chance.uniform(1, 6, (60, 1)),
    }[kind]
    return np.vstack([inner, [(-900, -800), (1000, -700), (900, 1100), (-1000, 900)]])


@pytest.mark.parametrize("kind", ["dense", "tiny", "slivers", "on-centres", "big"])
@pytest.mark.parametrize("lens", [{}, LENS], ids=["pinhole", "bent"])
def test_a_random_triangulation_has_no_crack(render, kind, lens):
    chance = np.random.default_rng(1)
    pixels = scattered(kind, chance)
    depth = chance.uniform(2, 3, (len(pixels), 1))
    points = np.hstack([(pixels - (39.5, 23.5)) / 60 * depth, depth])
    frame = render(on_black(soup(points[Delaunay(pixels).simplices])), pinhole(**lens), samples=8)
    assert frame.depth.min() >= 2 - 1e-3
    assert frame.depth.max() <= 3 + 1e-3
    assert_levels(frame.rgb, 255, 0)


@pytest.mark.parametrize("count", [6, 40, 3000])
@pytest.mark.parametrize("lens", [{}, LENS], ids=["pinhole", "bent"])
def test_a_closed_surface_around_the_eye_has_no_crack(render, count, lens):
    chance = np.random.default_rng(count)
    directions = np.vstack([np.eye(3), -np.eye(3), chance.normal(size=(count - 6, 3))])
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    cave = on_black(soup((directions * chance.uniform(1, 4, (count, 1)))[ConvexHull(directions).simplices]))
    for turn in [(0, 0, 0), *chance.normal(size=(3, 3))]:
        frame = render(cave, pinhole(focal=40, camera_from_world=(turn, (0, 0, 0)), **lens))
        assert frame.depth.all()
        assert_levels(frame.rgb, 255, 0)


@pytest.mark.parametrize("step", [1, 3, 16])
@pytest.mark.parametrize("samples", [1, 4])
def test_shared_edges_through_samples_are_covered_once(render, step, samples):
    grid = pixels_of((96 // step + 1, 64 // step + 1)).reshape(-1, 2) * step - step
    triangles = np.pad(grid[Delaunay(grid).simplices], ((0, 0), (0, 0), (0, 1)))
    triangles[..., 2] = np.random.default_rng(0).uniform(1, 9, (len(triangles), 1))
    frame = render(on_black(soup(triangles, opacity=0.5)), pixel_camera(), size=SIZE, samples=samples)
    assert_levels(frame.rgb, levels(0.5))


@pytest.mark.parametrize("box", [(3, 2, 5, 4), (10, 4, 70, 40)], ids=["small", "large"])
def test_an_edge_through_centres_belongs_to_the_top_left(render, box):
    left, top, right, bottom = box
    expected = np.zeros(SIZE[::-1], bool)
    expected[top:bottom, left:right] = True
    np.testing.assert_array_equal(render(sheet(box), pixel_camera(), size=SIZE).ids > 0, expected)


@pytest.mark.parametrize("seed", range(3))
def test_triangles_that_pass_the_eye_agree_with_a_ray_caster(render, seed):
    chance = np.random.default_rng(seed)
    sided = [soup(chance.normal(0, 3, (8, 3, 3)), double_sided=both) for both in (True, False)]
    scene, camera = on_black(*sided), pinhole(focal=30)
    assert_matches_rays(render(scene, camera, outputs=SENSORS), scene, camera)


@pytest.mark.parametrize("samples", [4, 8])
def test_an_edges_brightness_is_the_share_of_the_pixel_that_it_covers(render, samples):
    for covered in range(samples + 1):
        scene = on_black(sheet((-1, -1, 9.5 + covered / samples, 19.5 + covered / samples)))
        rgb = render(scene, pixel_camera(), size=SIZE, samples=samples).rgb
        assert_levels([rgb[5, 10], rgb[20, 5]], levels(covered / samples))


def test_triangles_smaller_than_a_pixel_add_up_to_their_area(render):
    places = np.random.default_rng(0).permutation(pixels_of((240, 144)).reshape(-1, 2))[:12000] / 3 - 0.5
    specks = np.pad(places[:, None] + np.array([(0, 0), (1, 0), (0, 1)]) / 3, ((0, 0), (0, 0), (0, 1)), "constant")
    frame = render(on_black(soup(specks + np.array([0, 0, 5]))), pixel_camera(), size=SIZE, samples=8)
    assert linear(frame.rgb[..., 0]).sum() == pytest.approx(12000 / 18, rel=0.3)


@pytest.mark.parametrize("scale", [(1, 1, 1), (-1, 1, 1), (1, -1, -1), (-1, -1, -1)], ids=str)
def test_a_mirrored_solid_looks_the_same(render, scale):
    frames = [
        render(marey.Mesh(marey.box(), scale=factors), aimed((2, -1, 1.5)), size=SIZE, outputs=EVERYTHING)
        for factors in ((1, 1, 1), scale)
    ]
    assert_levels(frames[1].rgb, frames[0].rgb, 2)
    np.testing.assert_allclose(frames[1].normals, frames[0].normals, atol=1e-3)


def test_normals_stay_square_to_a_sheared_surface(render):
    ball = marey.Mesh(marey.sphere(1))
    ball.matrix = [[1, 0.7, 0, 0], [0, -0.6, 0.3, 0], [0.2, 0, 1.4, 0], [0, 0, 0, 1]]
    frame = render(ball, size=SIZE, outputs=("depth", "normals"))
    gradients = ball.to_local(frame.point_cloud()) @ np.linalg.inv(ball.matrix[:3, :3])
    gradients /= np.linalg.norm(gradients, axis=1, keepdims=True)
    np.testing.assert_allclose(frame.normals[frame.depth > 0], gradients, atol=0.01)
    assert not frame.normals[frame.depth == 0].any()


def test_a_solid_flattened_by_a_zero_scale_is_still_drawn(render):
    frame = render(marey.Mesh(marey.box(), scale=(1, 1, 0)), aimed((0, -1, 3)), size=SIZE, outputs=EVERYTHING)
    np.testing.assert_allclose(frame.normals[24, 40], (0, 0, 1), atol=1e-3)
    assert frame.rgb[24, 40].min() > 150


@pytest.mark.parametrize("orthographic", [False, True])
def test_back_faces_show_only_if_double_sided_and_are_lit_as_fronts(render, orthographic):
    plane = marey.Mesh(marey.plane(), rotation=marey.Quaternion.from_axis_angle((1, 0, 0), np.pi))
    camera = marey.Camera.looking_at(plane, size=SIZE, elevation_degrees=50, orthographic=orthographic)
    assert not render(plane, camera, size=SIZE).ids.any()
    plane.material.double_sided = True
    back, front = (
        render(mesh, camera, size=SIZE, outputs=EVERYTHING, floor=False) for mesh in (plane, marey.Mesh(marey.plane()))
    )
    assert_levels(back.rgb, front.rgb)
    np.testing.assert_allclose(back.normals[24, 40], (0, 0, 1), atol=1e-3)


@pytest.mark.parametrize("size", [(1, 1), (1, 37), (67, 1), (2, 3), (15, 17), (63, 33), (65, 31), (129, 65)], ids=str)
def test_a_picture_of_any_size_is_a_crop_of_a_larger_one(render, size):
    def seen_at(size):
        camera = marey.Camera.from_opencv([[70, 0, 20], [0, 70, 8], [0, 0, 1]], size)
        camera.position = (3, -1, 1.5)
        camera.look_at((0, 0, 0))
        return render(still_life(), camera, outputs=EVERYTHING, shadows=False, background="transparent")

    part, whole, crop = seen_at(size), seen_at((144, 80)), np.s_[: size[1], : size[0]]
    assert part.rgba.shape == (size[1], size[0], 4)
    assert_levels(part.rgba, whole.rgba[crop], 2)
    np.testing.assert_array_equal(part.faces, whole.faces[crop])
    for name in SENSORS:
        np.testing.assert_allclose(getattr(part, name), getattr(whole, name)[crop], atol=2e-3)


@pytest.mark.parametrize("size", [(8192, 3), (3, 8192)], ids=str)
def test_the_longest_picture_is_exact_at_its_far_end(render, size):
    right, bottom = size[0] - 1.5, size[1] - 1.5
    frame = render(on_black(sheet((0.5, 0.5, right, bottom))), pixel_camera(size), size=size)
    expected = np.pad(np.ones((size[1] - 2, size[0] - 2), int), 1)
    np.testing.assert_array_equal(frame.ids, expected)
    np.testing.assert_array_equal(frame.rgb[..., 0], 255 * expected)


def test_an_output_is_the_same_alone_or_with_others_at_any_samples(render):
    scene, camera = still_life(), aimed((3, -1, 1.5))
    whole = render(scene, camera, size=SIZE, outputs=EVERYTHING)
    assert_same(render(scene, camera, size=SIZE, outputs="color"), whole, ["color"])
    for name in SENSORS:
        alone = render(scene, camera, size=SIZE, outputs=name)
        np.testing.assert_allclose(getattr(alone, name), getattr(whole, name), atol=1e-4, err_msg=name)
    for samples in (1, 8):
        assert_same(render(scene, camera, size=SIZE, outputs=EVERYTHING, samples=samples), whole, SENSORS)
    assert [whole.rgb.dtype, whole.depth.dtype, whole.ids.dtype] == [np.uint8, np.float32, np.int32]
