"""Optical flow, against closed forms and against the next picture itself."""

from itertools import pairwise

import cv2
import numpy as np
import pytest
from rendering.test_deforming import sheet

import marey

SIZE = (160, 120)
K = [[150, 0, 79.5], [0, 150, 59.5], [0, 0, 1]]
PIXELS = np.dstack(np.meshgrid(np.arange(SIZE[0]), np.arange(SIZE[1]))).astype(np.float32)
CAMERAS = {
    "pinhole": lambda: marey.Camera.from_opencv(K, SIZE, near=0.5),
    "lens": lambda: marey.Camera.from_opencv(K, SIZE, distortion=[-0.3, 0.08, 0.002, 0.001]),
    "fisheye": lambda: marey.Camera.from_opencv(K, SIZE, distortion=[0.05, 0, 0, 0], fisheye=True),
    "orthographic": lambda: marey.Camera.orthographic(3),
}


def card(side, depth, **options):
    """It faces an OpenCV camera at the origin."""
    mesh = marey.Mesh(marey.plane(), position=(0, 0, depth), scale=side, **options)
    mesh.rotate((1, 0, 0), np.pi)
    return mesh


def painted(positions, faces, **options):
    """Its colour says which point of it is seen."""
    colors = (positions - positions.min(axis=0)) / np.ptp(positions, axis=0).max() * 0.8 + 0.2
    geometry = marey.Geometry(positions, faces, colors=colors)
    return marey.Mesh(geometry, marey.Material(color="white", unlit=True, double_sided=True), **options)


@pytest.mark.parametrize("kind", CAMERAS)
def test_warping_gives_the_next_frame(kind):
    positions, faces = sheet(20)
    joints, share = [marey.Node(), marey.Node()], (positions[:, :1] + 1) / 2
    skin = marey.Skin(joints, np.tile([0, 1], (400, 1)), np.hstack([share, 1 - share]))
    skinned, waving = painted(positions, faces, skin=skin), painted(positions, faces, position=(0, 0, -0.5), scale=1.4)
    morphed = painted(positions, faces, morphs=marey.Morphs([positions**2]), position=(0, -0.6, 0.4), scale=0.3)
    ball = painted(marey.sphere().positions, marey.sphere().faces, position=(0.3, 0.4, 0.6), scale=0.5)
    scene, camera = marey.Scene(*joints, skinned, waving, morphed, ball), CAMERAS[kind]()
    camera.position = (1, -1.5, 3)
    camera.look_at((0, 0, 0))
    first = marey.render(scene, camera, size=SIZE, samples=1)
    joints[1].rotate((0, 1, 0), 0.3)
    waving.geometry.positions, morphed.weights = sheet(20, 1)[0], [0.4]
    ball.translate((-0.3, 0, 0))
    ball.rotate((1, 1, 0), 0.5)
    camera.orbit((0, 0, 0), (0, 0, 1), 0.15)
    second = marey.render(scene, camera, size=SIZE, samples=1)

    offsets, visible = first.flow(second)
    warped = cv2.remap(second.rgb, PIXELS + offsets, None, cv2.INTER_LINEAR)
    error = abs(warped.astype(int) - first.rgb).max(axis=2)
    ids = [
        cv2.remap(each(np.uint8(second.ids), np.ones((3, 3))), PIXELS + offsets, None, 0)
        for each in (cv2.erode, cv2.dilate)
    ]
    inside = (ids[0] == ids[1]) & (ids[0] > 0)  # of an outline, where interpolation mixes two surfaces
    assert set(first.ids[visible & inside]) == {1, 2, 3, 4}
    assert np.quantile(error[visible & inside], 0.995) <= 2 < np.median(abs(offsets[visible]).max(axis=1))
    assert (ids[0] == first.ids)[visible & inside].all()
    hidden = inside & ~visible & (first.ids > 0)
    assert hidden.sum() > 100 and (error[hidden] > 2).mean() > 0.97
    assert not offsets[first.ids == 0].any() and not visible[first.ids == 0].any()


@pytest.mark.parametrize("away", [0, 1e5])
def test_a_sliding_card_hides_exactly_what_it_comes_to_cover(away):
    wall, front, camera = card(20, 3), card(0.41, 1.5), marey.Camera.from_opencv(K, SIZE)
    scene = marey.Scene(wall, front, camera, position=(away, away, 0))
    first = marey.render(scene, camera, outputs="ids")
    front.position += (0.103, 0, 0)
    camera.position += (0, 0.064, 0)
    offsets, visible = first.flow(marey.render(scene, camera, outputs="color"))
    assert np.allclose(offsets, np.where(first.mask(front)[..., None], (10.3, -6.4), (0, -3.2)), atol=1e-4)
    landed = PIXELS + offsets
    covered = (abs(landed - (79.5 + 10.3, 59.5 - 6.4)) < 20.5).all(axis=2) & first.mask(wall)
    assert np.array_equal(visible, ~covered & (landed[..., 1] > -0.5))


def test_a_still_scene_has_no_flow_and_stays_visible():
    frame = marey.render(marey.figure(), size=SIZE)
    offsets, visible = frame.flow(frame)
    assert not offsets.any() and offsets.dtype == np.float32
    assert (visible != (frame.ids > 0)).sum() <= 2


def test_surfaces_that_turn_away_go_or_pass_the_camera():
    cards = [card(0.3, 2) for _ in range(5)]
    for place, each in enumerate(cards):
        each.position += (0.4 * place - 0.8, 0, 0)
    cards[1].material.double_sided = True
    scene, camera = marey.Scene(*cards), marey.Camera.from_opencv(K, SIZE, far=5)
    first = marey.render(scene, camera)
    for each in cards[:2]:
        each.rotate((1, 0, 0), np.pi)
    scene.remove(cards[2])
    cards[3].position, cards[4].position = (0, 0, -1), (0, 0, 6)
    offsets, visible = first.flow(marey.render(scene, camera))
    assert np.array_equal(visible, first.mask(cards[1]))
    assert np.array_equal(np.isnan(offsets[..., 0]), first.mask(cards[2]) | first.mask(cards[3]))
    with pytest.raises(ValueError, match="share no mesh"):
        first.flow(marey.render(scene.copy(), camera))
    assert not marey.render(marey.Scene(), camera).flow(first).visible.any()


def test_lines_move_and_hide():
    wall, line = card(20, 3), marey.Lines([(0, -1, 1.5), (0, 1, 1.5)], width=4)
    scene, camera = marey.Scene(wall, line), marey.Camera.from_opencv(K, SIZE)
    first = marey.render(scene, camera)
    line.position = (0.2, 0, 0)
    offsets, visible = first.flow(second := marey.render(scene, camera))
    assert np.allclose(offsets[first.mask(line)], (20, 0), atol=1e-4)
    assert np.array_equal(~visible, second.mask(line))


@pytest.mark.parametrize("views", [1, 2])
def test_kept_frames_of_a_large_deforming_mesh_give_the_same_flow(views):
    mesh, cameras = marey.Mesh(marey.Geometry(*sheet(60))), [marey.Camera(position=(x, 0, 3)) for x in range(views)]
    runs, fresh = [[] for _ in cameras], []
    for phase in range(7):
        mesh.geometry.positions = sheet(60, phase / 2)[0]
        for run, camera in zip(runs, cameras, strict=True):
            run.append(marey.render(marey.Scene(mesh), camera, size=(32, 32)))
            fresh += [run[-2].flow(run[-1])] if phase else []
    kept = [first.flow(second) for pairs in zip(*map(pairwise, runs), strict=True) for first, second in pairs]
    for one, other in zip(kept, fresh, strict=True):
        assert np.array_equal(one.offsets, other.offsets) and np.array_equal(one.visible, other.visible)
        assert one.offsets.any()
    with pytest.raises(ValueError, match="flow to the next frame"):
        runs[0][1].flow(runs[0][5])


@pytest.mark.parametrize("kind", CAMERAS)
def test_a_silhouette_is_what_the_node_shows_alone(kind):
    robot, camera = marey.figure(), CAMERAS[kind]()
    camera.position = (2, -1, 1)
    camera.look_at((0, 0, 1.5))
    frame = marey.render(robot, camera, size=SIZE)
    for link in robot.links:
        alone = marey.render(link, camera, size=SIZE).mask(link, without=())
        assert (frame.silhouette(link).mask(SIZE) != alone).sum() <= 1
    assert frame.silhouette(marey.Node()).box is None


def test_a_silhouette_goes_on_outside_the_picture():
    hidden = card(1, 3)
    hidden.position += (-1.5, 0, 0)
    whole = marey.render(marey.Scene(card(9, 1), hidden), marey.Camera.from_opencv(K, SIZE)).silhouette(hidden)
    assert (whole.box, whole.area, whole.within(SIZE).box) == ((-20, 35, 29, 84), 2500, (0, 35, 29, 84))
