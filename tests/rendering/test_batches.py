import gc
import pickle
import sys
import weakref

import numpy as np
import pytest

import marey

SIZE = (48, 40)


@pytest.fixture
def robot():
    return marey.figure()


def poses_of(robot, count):
    return np.random.default_rng(0).uniform(-0.5, 0.5, (count, len(robot.joint_names)))


def cameras_round(robot, count):
    return [marey.Camera.looking_at(robot, size=SIZE, azimuth_degrees=70 * number) for number in range(count)]


@pytest.mark.parametrize(("camera_count", "pose_count"), [(3, 3), (1, 3), (3, 1)])
def test_a_batch_is_its_frames_one_by_one(robot, camera_count, pose_count):
    cameras, poses, rest = cameras_round(robot, camera_count), poses_of(robot, pose_count), robot.joint_values
    renderer = marey.Renderer(SIZE)
    frames = renderer.render_batch(robot, cameras=cameras, joint_values=poses)
    assert np.array_equal(robot.joint_values, rest)
    assert frames.rgb.shape == (3, 40, 48, 3)
    for number, stacked in enumerate(frames):
        robot.set_joints(poses[number % pose_count])
        alone = renderer.render(robot, cameras[number % camera_count])
        for name in ("rgb", "depth", "ids", "camera_from_world", "K"):
            assert np.array_equal(getattr(frames, name)[number], getattr(alone, name))
        assert np.array_equal(stacked.point_cloud(), alone.point_cloud())
        assert np.array_equal(frames.mask(robot.find("head"))[number], alone.mask(robot.find("head")))


def test_with_no_camera_every_pose_is_in_one_view(robot):
    frames = marey.Renderer(SIZE).render_batch(marey.Scene(robot), joint_values=3 * poses_of(robot, 5))
    assert (frames.camera_from_world == frames.camera_from_world[0]).all()
    assert frames.ids.any(axis=(1, 2)).all()
    assert not frames.ids[:, [0, -1]].any()
    assert not frames.ids[:, :, [0, -1]].any()


def test_frames_drawn_side_by_side_are_the_same_and_in_order(robot):
    poses, camera = poses_of(robot, 30), marey.Camera()
    camera.mount(robot.find("head"), axes="link")
    camera.position = (-2, 0, 0)
    robot.add(marey.Label("robot"))
    alone, shared = (marey.Renderer(SIZE, threads=n).render_batch(robot, camera, joint_values=poses) for n in (1, 3))
    for name in ("rgb", "depth", "ids", "camera_from_world"):
        assert np.array_equal(getattr(alone, name), getattr(shared, name))


def test_one_call_takes_a_view(robot):
    above = marey.Camera.looking_at(robot, size=SIZE, view="top", zoom=2)
    assert np.array_equal(
        marey.render(robot, size=SIZE, view="top", zoom=2).rgb, marey.render(robot, above, size=SIZE).rgb
    )


def test_the_masks_of_single_links_share_out_the_whole(robot):
    frame = marey.render(robot, size=(120, 160))
    assert np.array_equal(sum(frame.mask(link, without=robot.links) for link in robot.links), frame.mask(robot))


def test_a_batch_can_be_pickled(robot):
    frames = marey.Renderer(SIZE).render_batch(robot, cameras=cameras_round(robot, 2))
    assert np.array_equal(pickle.loads(pickle.dumps(frames))[1].depth, frames.depth[1])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (lambda robot: {}, "cameras, joint_values or both"),
        (lambda robot: {"cameras": []}, "0 cameras"),
        (lambda robot: {"cameras": cameras_round(robot, 2), "joint_values": poses_of(robot, 3)}, "2 cameras with 3"),
        (lambda robot: {"joint_values": np.zeros((4, 2))}, r"joint_names, not \(4, 2\)"),
        (lambda robot: {"joint_values": poses_of(robot, 2) * np.nan}, "finite"),
    ],
)
def test_a_batch_that_does_not_add_up_says_why(robot, arguments, message):
    with pytest.raises(ValueError, match=message):
        marey.Renderer(SIZE).render_batch(robot, **arguments(robot))


def test_a_failed_batch_leaves_the_pose_alone(robot):
    rest = robot.joint_values
    with pytest.raises(TypeError, match="Camera"):
        marey.Renderer(SIZE).render_batch(robot, [*[marey.Camera()] * 20, None], joint_values=poses_of(robot, 21))
    assert np.array_equal(robot.joint_values, rest)


def test_no_later_frame_changes_an_array_or_a_view_that_is_still_held(robot):
    renderer, held = marey.Renderer((400, 300)), []
    for number, pose in enumerate(poses_of(robot, 12)):
        robot.set_joints(pose)
        frame = renderer.render(robot)
        part = [frame.rgb, frame.depth[100:], memoryview(frame.ids), np.zeros(1)][number % 4]
        held.append((part, np.array(part)))
    assert all(np.array_equal(part, copy) for part, copy in held)


def test_a_frame_outlives_its_renderer_and_its_nodes_place_in_the_tree(robot):
    renderer, camera = marey.Renderer(SIZE), marey.Camera.looking_at(robot, size=SIZE)
    before, torso = renderer.capture(robot), robot.children[0]
    torso.set_parent(None)
    renderer.render(robot, camera)
    frame, alive = renderer.draw(before, camera), weakref.ref(renderer)
    del renderer
    gc.collect()
    assert alive() is None
    assert frame.pick(24, 18).node in list(torso.walk())


def varied_cameras(robot, rng, count):
    """Pinholes of their own, orthographic ones, a lens that several share, and two that ride on links."""
    K, cameras = np.array([[50.0, 0.5, 22], [0, 48, 21], [0, 0, 1]]), []
    for number in range(count):
        angles = {"azimuth_degrees": rng.uniform(0, 360), "elevation_degrees": rng.uniform(-20, 80)}
        camera = marey.Camera.looking_at(robot, size=SIZE, orthographic=number % 5 == 0, **angles)
        if number % 5 in (1, 2):
            lens = (-0.2, 0.05, 0, 0) if number % 5 == 1 else None
            own_K = K if lens else K * [[rng.uniform(0.7, 1.3)], [1], [1]]
            camera = marey.Camera.from_opencv(own_K, SIZE, distortion=lens, camera_from_world=camera.camera_from_world)
        if number % 5 == 3:
            camera.near, camera.far = rng.uniform(0.1, 2.5), rng.uniform(3, 9)
        if number % 10 == 4:
            camera.set_parent(robot.find("head"))
        cameras.append(camera)
    return cameras


def on_a_slab(robot):
    sun = marey.DirectionalLight(shadows=True, rotation=marey.Quaternion.from_rotvec((0.5, 0.2, 0)))
    spot = marey.SpotLight(intensity=4, shadows=True, position=(0.5, 0, 3))
    glass = marey.Mesh(marey.sphere(0.3), marey.Material(color=(1, 0, 0, 0.4)), position=(0.4, 0.2, 1))
    return marey.Scene(
        robot, marey.Mesh(marey.box((80, 80, 0.1))), sun, spot, marey.PointLight(position=(1, 1, 1)), glass
    )


def with_a_torch(robot):
    robot.find("head").add(marey.PointLight(position=(0.6, 0, 0)))
    return robot


def labelled(robot):
    robot.find("left_hand").add(marey.Label("hand"), marey.Axes(0.3))
    return robot


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    ("dress", "options"),
    [
        (lambda robot: robot, {}),
        (on_a_slab, {"samples": 1, "outputs": ("color", "depth", "normals", "faces")}),
        (with_a_torch, {"floor_height": 0.2}),
        (labelled, {"background": None}),
    ],
)
def test_a_stack_of_views_is_drawn_as_each_alone_would_be(robot, dress, options, threads):
    rng, subject = np.random.default_rng(threads), dress(robot)
    cameras, poses = varied_cameras(robot, rng, 20), 3 * poses_of(robot, 20)
    renderer = marey.Renderer(SIZE, threads=threads, **options)
    for given_cameras, given_poses in (cameras, poses), (cameras[4:5], poses), (cameras, poses[:1]):
        robot.rest()
        frames = renderer.render_batch(subject, given_cameras, joint_values=given_poses)
        for number, stacked in enumerate(frames):
            robot.set_joints(given_poses[number % len(given_poses)])
            alone = renderer.render(subject, given_cameras[number % len(given_cameras)])
            assert np.array_equal(stacked.rgba, alone.rgba)
            assert np.array_equal(stacked.depth, alone.depth)
            assert np.array_equal(stacked.K, alone.K)
            np.testing.assert_allclose(stacked.camera_from_world, alone.camera_from_world, atol=1e-12)


def test_more_views_take_no_more_python(robot):
    def calls_for(count):
        poses, events = poses_of(robot, count), []
        sys.setprofile(lambda *_: events.append(None))
        try:
            renderer.render_batch(robot, camera, joint_values=poses)
        finally:
            sys.setprofile(None)
        return len(events)

    renderer, camera = marey.Renderer(SIZE, threads=1), marey.Camera.looking_at(robot, size=SIZE)
    _, few, many = map(calls_for, (20, 20, 120))
    assert many - few < 100
