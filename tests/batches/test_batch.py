import json
import os
import shutil
import signal
import subprocess
import sys
import time
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import psutil
import pytest
from batches.helpers import SMALL, contents, data_set, failure, listing, run
from click.testing import CliRunner
from PIL import Image
from platforms import needs_signals

import marey
from marey.batches import model_cache
from marey.cli.main import commands


def test_a_bad_motion_is_reported_and_the_rest_are_as_render_makes_them(inline, decode, litter):
    Path("runs/bad.csv").write_text("elbow\n0\nwhat\n")
    said = run("arm.urdf --motion runs -o out --view top", code=1)
    assert "bad.csv" in said and "2 made, 0 up to date, 1 failed" in said
    assert listing("out") == ["a.mp4", "old/b.mp4"] and not litter()
    line = "render arm.urdf --motion runs/old/b.csv -o b.mp4 --view top --size 64x48 --threads 1"
    CliRunner().invoke(commands, line.split())
    np.testing.assert_array_equal(decode("out/old/b.mp4"), decode("b.mp4"))


def test_a_rerun_makes_only_what_is_missing_or_outdated(inline, decode):
    def made(flags=""):
        return int(run(f"arm.urdf --motion runs -o out {flags}").split()[-8])

    assert (made(), made()) == (2, 0)
    Path("out/a.mp4").unlink()
    assert made() == 1
    assert made("--force") == 2
    Path("runs/a.csv").write_text("elbow\n0\n1\n")
    assert made() == 1
    Path("out/.marey/a.mp4.json").write_text('{"count": [')
    assert made() == 1
    before, mesh = decode("out/a.mp4"), Path("meshes/arm.obj")
    mesh.write_text(mesh.read_text().replace("v 1 0 0", "v 2.5 0 0"))
    assert made() == 2 and (decode("out/a.mp4") != before).any()
    Image.new("RGB", (64, 48), "red").save("wall.png")
    assert (made("--background wall.png"), made("--background wall.png --workers 2")) == (2, 0)
    Image.new("RGB", (128, 96), "blue").save("wall.png")
    assert made("--background wall.png") == 2


def test_a_file_that_was_missed_outdates_the_output_when_it_arrives(inline):
    Path("meshes/arm.obj").write_text("mtllib arm.mtl\nusemtl red\n" + Path("meshes/arm.obj").read_text())
    jobs = [marey.VideoJob("arm.urdf", "a.gif", motion="runs/a.csv", **SMALL)]
    with pytest.warns(marey.LoadWarning, match="arm.mtl"):
        marey.batch(jobs)
    assert marey.batch(jobs).kept
    Path("meshes/arm.mtl").write_text("newmtl red\nKd 1 0 0\n")
    assert marey.batch(jobs).made


def test_a_failure_warns_and_leaves_the_old_output(inline, litter):
    jobs = [marey.VideoJob("arm.urdf", "a.mp4", motion="runs/a.csv", **SMALL)]
    marey.batch(jobs)
    old = Path("a.mp4").read_bytes()
    Path("runs/a.csv").write_text("elbow\n0\nwhat\n")
    with pytest.warns(UserWarning, match="a.mp4 was not made"):
        report = marey.batch(jobs)
    assert isinstance(report.failed[Path("a.mp4").absolute()], marey.LoadError)
    assert Path("a.mp4").read_bytes() == old and not litter()
    marey.batch([marey.DatasetJob("arm.urdf", "set", motion="runs/a.csv")], on_error=lambda *_: None)
    assert not Path("set").exists()


def test_a_worker_loads_a_model_once(inline, monkeypatch):
    loads = []
    monkeypatch.setattr(model_cache, "load", lambda path, **options: loads.append(path) or marey.load(path, **options))
    run("arm.urdf --motion runs --motion long.csv --duration 0.1 -o out --axes arm")
    assert len(loads) == 1 and len(listing("out")) == 3


def test_outputs_are_named_apart(inline):
    np.save("runs/a.npy", np.zeros((2, 1)))
    Path("runs/._a.csv").write_bytes(b"\0\5")
    Path("twin.urdf").write_text(Path("arm.urdf").read_text())
    assert "columns are read as: elbow" in run("arm.urdf twin.urdf --motion runs -o out")
    names = ("a.csv.mp4", "a.npy.mp4", "old/b.mp4")
    assert listing("out") == [f"{model}/{name}" for model in ("arm", "twin") for name in names]
    Path("runs/b.csv").write_text("elbow\n0\n")
    run("arm.urdf --motion runs/b.csv --motion runs/old -o twins")
    assert listing("twins") == ["b.mp4", "old/b.mp4"]
    run("meshes -o turns --duration 0.1 --format GIF")
    assert listing("turns") == ["arm.gif"]
    run("arm.urdf --motion runs/old --format dataset -o runs/old")
    assert "0 made, 1 up to date, 0 failed" in run("arm.urdf --motion runs/old --format dataset -o runs/old")


@pytest.mark.parametrize(("name", "fps"), [("a.mp4", 30), ("a.mov", Fraction(30000, 1001)), ("a.webm", 60)])
def test_a_split_video_has_each_frame_once_and_on_time(inline, decode, name, fps):
    options = SMALL | {"fps": float(fps), "background": "transparent" if "webm" in name else "white"}
    totals = []
    job = marey.VideoJob("arm.urdf", name, motion="long.csv", motion_options={"fps": float(fps)}, **options)
    marey.batch([job], progress=lambda done, total: totals.append(total))
    assert totals[-1] == 1 + 4
    model = marey.load("arm.urdf")
    whole = marey.record(model, f"whole-{name}", clip=marey.load_motion("long.csv", model, fps=float(fps)), **options)
    assert np.abs(decode(name) - decode(whole).astype(int)).mean(axis=(1, 2, 3)).max() < 3
    with av.open(name) as ours, av.open(str(whole)) as theirs:
        one, other = ours.streams.video[0], theirs.streams.video[0]
        assert one.average_rate == other.average_rate
        assert len({(each.codec_context.colorspace, each.codec_context.color_trc) for each in (one, other)}) == 1
        assert ours.duration == theirs.duration
        np.testing.assert_allclose([frame.time for frame in ours.decode(one)], np.arange(500) / float(fps), atol=1e-3)
    if "webm" in name:
        assert b"\x53\xc0\x81\x01" in Path(name).read_bytes()[:1000]  # Matroska's AlphaMode element, set to 1
        decoder = av.CodecContext.create("libvpx-vp9", "r")
        with av.open(name) as ours:
            last = [frame for packet in ours.demux() for frame in decoder.decode(packet)][-1]
        assert last.to_ndarray(format="rgba")[0, 0, 3] < 5


def test_a_data_set_holds_each_pose_from_each_camera(inline):
    lens = marey.Camera.from_opencv([[50, 0, 30], [0, 51, 25], [0, 0, 1]], (60, 50), distortion=[-0.1, 0.02, 0, 0])
    lens.position = (3, 1, 2)
    lens.look_at((0, 0, 0.5))
    model, poses = marey.load("arm.urdf"), np.linspace(0, 3, 20)[:, None]
    cameras = [lens, marey.Camera.looking_at(model, view="top")]
    marey.batch([marey.DatasetJob("arm.urdf", "set", joint_values=poses, cameras=cameras, floor=False, size=(60, 50))])
    assert len(listing("set")) == 4 * 40 + 1
    labels = json.loads(Path("set/labels.json").read_text())
    for number in (0, 1, 21, 38):
        model.joint_values = poses[number // 2]
        frame = marey.render(model, cameras[number % 2], floor=False, size=(60, 50))
        rgb, depth, mask = (np.array(Image.open(f"set/{kind}/{number:06d}.png")) for kind in ("rgb", "depth", "masks"))
        np.testing.assert_array_equal(rgb, frame.rgb)
        np.testing.assert_allclose(depth / 1000, frame.depth, atol=6e-4)
        arm = [int(id) for id, name in labels["ids"].items() if name == "arm"]
        np.testing.assert_array_equal(np.isin(mask, arm), frame.mask(model.find("arm")))
        stored = cv2.FileStorage(f"set/cameras/{number:06d}.json", cv2.FILE_STORAGE_READ)
        K, bend, pose = (
            stored.getNode(k).mat() for k in ("camera_matrix", "distortion_coefficients", "camera_from_world")
        )
        pixel = cv2.projectPoints(np.array([[0.5, 0.2, 1]]), pose[:3, :3], pose[:3, 3], K, bend)[0]
        np.testing.assert_allclose(pixel.ravel(), cameras[number % 2].project((0.5, 0.2, 1), (60, 50)), atol=1e-6)
        assert stored.getNode("joint_values").at(0).real() == poses[number // 2, 0]


def test_a_data_set_appears_whole_and_resumes(inline, litter):
    def stop(done, total):
        if done == 2:
            raise KeyboardInterrupt

    marey.batch(data_set(1))
    with pytest.raises(KeyboardInterrupt):
        marey.batch(data_set(20), progress=stop)
    assert len(listing("set")) == 4 * 2 + 1
    first = Path("set/.marey/dataset.part/rgb/000000.png").stat().st_mtime_ns
    assert marey.batch(data_set(20)).made and marey.batch(data_set(20)).kept and not litter()
    Path("set/cameras/000039.json").unlink()
    assert marey.batch(data_set(20)).made and marey.batch(data_set(20)).kept
    assert len(listing("set")) == 4 * 40 + 1 and Path("set/rgb/000000.png").stat().st_mtime_ns == first
    with pytest.raises(KeyboardInterrupt):
        marey.batch(data_set(21), progress=stop)
    assert marey.batch(data_set(2)).made and len(listing("set")) == 4 * 4 + 1 and not litter()


@pytest.mark.parametrize("has_manifest", [True, False])
def test_a_shorter_data_set_takes_away_all_of_a_copied_one(inline, has_manifest):
    marey.batch(data_set(3))
    shutil.copytree("set", "copy", copy_function=shutil.copy)
    if not has_manifest:
        shutil.rmtree("copy/.marey")
    Path("copy/rgb/mine.png").touch()
    marey.batch(data_set(1, "copy"))
    assert listing("copy/rgb") == ["000000.png", "000001.png", "mine.png"] and len(listing("copy")) == 4 * 2 + 2


@pytest.mark.parametrize(("name", "is_in_a_set"), [("rgb/000000.png", 0), ("labels.json", 0), ("masks/000009.png", 1)])
def test_a_data_set_refuses_to_replace_what_marey_did_not_write(inline, name, is_in_a_set):
    if is_in_a_set:
        marey.batch(data_set(2))
    Path("set", name).parent.mkdir(parents=True, exist_ok=True)
    Path("set", name).write_text('{"cat": 1}')
    before = contents("set")
    assert f"{Path(name)} was not made by a batch" in failure(data_set(1))
    assert contents("set") == before


def test_a_failed_rerun_leaves_a_data_set_as_it_was(inline, monkeypatch, litter):
    def failing(function, at):
        calls = iter(range(10**6))

        def call(*arguments, **options):
            if next(calls) == at:
                raise ValueError("it broke")
            return function(*arguments, **options)

        return call

    marey.batch(data_set(2))
    before = contents("set")
    assert "already an input" in failure(data_set(2, background="set/rgb/000003.png"))
    for owner, name, at in [(marey.Frame, "save_ids", 39), (Path, "rename", 5), (os, "link", 60)]:
        with monkeypatch.context() as patch:
            patch.setattr(owner, name, failing(getattr(owner, name), at))
            assert failure(data_set(20)) == "it broke"
        assert contents("set") == before and not litter()
    assert marey.batch(data_set(2)).kept


def test_a_data_sets_camera_keeps_its_depth_range(inline):
    camera = marey.Camera.looking_at(marey.load("arm.urdf"))
    camera.near, camera.far = 0.5, 20.0
    marey.batch(data_set(1, cameras=[camera]))
    saved = marey.load_camera("set/cameras/000000.json")
    assert (saved.near, saved.far) == (0.5, 20)


def test_a_mounted_camera_moves_with_its_link(inline, decode):
    model, poses = marey.load("arm.urdf"), np.array([[0.0], [1.0], [2.0]])
    cameras = [marey.Camera.perspective(), marey.Camera.perspective()]
    for camera, back in zip(cameras, (2, 3), strict=True):
        model.find("arm").add(bracket := marey.Node(position=(-back, 0, 0)))
        camera.mount(bracket, axes="link")
        camera.position = (0, 0, 0.2)

    def jobs(file="arm.urdf"):
        return [marey.DatasetJob(file, "set", joint_values=poses, cameras=cameras, **SMALL)]

    marey.batch(jobs())
    for number in range(6):
        model.joint_values = poses[number // 2]
        saved = json.loads(Path(f"set/cameras/{number:06d}.json").read_text())["camera_from_world"]["data"]
        np.testing.assert_allclose(saved, cameras[number % 2].camera_from_world.ravel(), atol=1e-9)
    assert marey.batch(jobs()).kept  # the pose of the caller's model does not matter
    for options in ({"camera": cameras[0]}, {"follow": bracket}):
        options |= SMALL | {"duration": 2}
        marey.batch([marey.VideoJob("arm.urdf", "job.mp4", motion="long.csv", **options)])
        marey.record(model, "own.mp4", clip=marey.load_motion("long.csv", model), threads=1, **options)
        np.testing.assert_array_equal(decode("job.mp4"), decode("own.mp4"))
    shutil.copy("arm.urdf", "other.urdf")
    assert "the job's is 'other'" in failure(jobs("other.urdf"))
    Path("arm.urdf").write_text(Path("arm.urdf").read_text().replace('"arm"', '"leg"'))
    assert "no such link" in failure(jobs())
    with pytest.raises(TypeError, match="not a mapping"):
        marey.VideoJob("arm.urdf", "a.mp4", clip={model: 0})


def test_a_data_sets_cameras_can_be_given_back(inline):
    run("arm.urdf --format dataset --views 3 --fov 50 --joint elbow=1 -o ring")
    run("arm.urdf --format dataset --cameras ring/arm/cameras --joint elbow=1 -o again")
    depths = [[np.array(Image.open(file)) for file in sorted(Path(o).glob("arm/depth/*"))] for o in ("ring", "again")]
    assert len(depths[0]) == 3 and (depths[0][0] != depths[0][1]).any()
    np.testing.assert_allclose(*depths, atol=1)


@pytest.mark.parametrize(
    ("flags", "code", "message"),
    [
        ("--views 3", 2, "--format dataset"),
        ("--format dataset --loop", 2, "a video"),
        ("--format dataset --views 2 --eye 1,1,1", 2, "--views"),
        ("--target 0,0,0", 2, "needs --eye"),
        ("--motion meshes", 1, "holds no"),
        ("--scheduler tcp://127.0.0.1:0", 1, "marey[cluster]"),
    ],
)
def test_mistakes_are_named(inline, monkeypatch, flags, code, message):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert message in run(f"arm.urdf -o out {flags}", code)


@needs_signals
def test_a_killed_process_is_replaced_and_ctrl_c_leaves_nothing(litter):
    def wait_for_draft(but=()):
        deadline = time.monotonic() + 120
        while not (drafts := set(Path().glob("out/.marey/*/*/.marey-*")) - set(but)):
            assert command.poll() is None and time.monotonic() < deadline
            time.sleep(0.01)
        return drafts

    line = "-m marey batch arm.urdf --motion long.csv --duration 300 --size 320x240 --workers 1 -o out"
    with subprocess.Popen([sys.executable, *line.split()], stderr=subprocess.PIPE, text=True) as command:
        try:
            drafts = wait_for_draft()
            psutil.Process(command.pid).children()[0].kill()
            wait_for_draft(but=drafts)
            workers = psutil.Process(command.pid).children()
        finally:
            os.kill(command.pid, signal.SIGINT)
        assert (command.communicate(timeout=60)[1], command.returncode) == ("Stopped.\n", 130)
    assert not litter() and not listing("out") and not any(worker.is_running() for worker in workers)


@pytest.mark.parametrize("kind", [marey.VideoJob, marey.DatasetJob])
@pytest.mark.parametrize(
    "options", [{"view": "tpo"}, {"style": "wirefram"}, {"samples": 3}, {"backend": "gl"}, {"floor": "plane"}]
)
def test_a_job_refuses_a_wrong_choice_when_it_is_made(kind, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        kind("absent.urdf", "out.mp4", **options)
    with pytest.raises(ValueError, match=next(iter(options))):
        marey.VideoJob("absent.urdf", "out.mp4", panels=[marey.Panel(**options)])
