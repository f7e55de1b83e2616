"""A batch replaces only what a batch made, and has not been changed since."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from batches.helpers import SMALL, contents, data_set, failure, listing, run, visible
from PIL import Image
from platforms import WINDOWS, needs_symlinks

import marey

pytestmark = pytest.mark.usefixtures("inline")


def video(output="a.mp4", **options):
    return [marey.VideoJob("arm.urdf", output, motion="runs/a.csv", **SMALL, **options)]


def edit(file):
    """Change one byte, and not the size."""
    data, time = bytearray(Path(file).read_bytes()), Path(file).stat().st_mtime + 5
    data[-2] ^= 1
    Path(file).write_bytes(data)
    os.utime(file, (time, time))


@pytest.mark.parametrize("flags", ["", "--force"])
def test_footage_beside_a_log_stays(flags, litter):
    Path("runs/a.mp4").write_bytes(b"footage")
    for _ in range(2):
        said = run(f"arm.urdf --motion runs -o runs {flags}", code=1)
        assert "a.mp4 was not made by a batch" in said and "1 failed" in said
    assert Path("runs/a.mp4").read_bytes() == b"footage" and Path("runs/old/b.mp4").exists() and not litter()


@pytest.mark.parametrize("options", [{}, {"force": True}])
@pytest.mark.parametrize(("jobs", "file"), [(video, "a.mp4"), (lambda: data_set(1), "set/masks/000001.png")])
def test_an_output_that_was_edited_stays(jobs, file, options):
    marey.batch(jobs())
    edit(file)
    before = contents(".")
    assert f"{Path(file)} has been changed since" in failure(jobs(), **options) and contents(".") == before
    Path(file).unlink()
    assert marey.batch(jobs()).made


def test_a_file_that_arrives_during_the_drawing_stays():
    def arrive(done, total):
        Path("set/rgb").mkdir(exist_ok=True)
        for name in "a.mp4", "set/rgb/000000.png":
            Path(name).write_text("mine")

    report = marey.batch(video() + data_set(1), progress=arrive, on_error=lambda *_: None)
    assert len(report.failed) == 2 and Path("a.mp4").read_text() == "mine"
    assert visible("set") == {"rgb/000000.png": b"mine"}


@needs_symlinks
def test_links_and_folders_in_the_way_stay():
    Path("footage.mp4").write_text("mine")
    Path("soft.mp4").symlink_to("footage.mp4")
    os.link("footage.mp4", "hard.mp4")
    Path("folder.mp4").mkdir()
    Path("set").mkdir()
    Path("set/rgb").symlink_to("../meshes")
    Path("meshes/000000.png").write_text("mine")
    before = visible(".")
    for jobs in video("soft.mp4"), video("hard.mp4"), video("folder.mp4"), data_set(1):
        assert "not made by a batch" in failure(jobs, force=True)
    assert "footage.mp4" in failure(data_set(1, "footage.mp4"))
    assert visible(".") == before and Path("soft.mp4").is_symlink()


@needs_symlinks
def test_outputs_go_where_links_lead(litter):
    for folder in "disk/colour", "disk/set":
        Path(folder).mkdir(parents=True)
    Path("a.mp4").symlink_to("disk/video.mp4")
    Path("set").symlink_to("disk/set")
    Path("set/rgb").symlink_to("../colour")
    for poses in 2, 1:
        assert len(marey.batch(video(view=("top", "front")[poses - 1]) + data_set(poses)).made) == 2
    assert listing("disk/colour") == ["000000.png", "000001.png"] and Path("disk/video.mp4").is_file()
    assert all(Path(name).is_symlink() for name in ("a.mp4", "set", "set/rgb")) and not litter()


@needs_symlinks
def test_two_jobs_cannot_share_an_output(monkeypatch):
    Path("here").symlink_to(".")
    with pytest.raises(ValueError, match="2 jobs would write"):
        marey.batch(video() + video("here/runs/../a.mp4"))
    # As on a disk that ignores letter case, where no link gives it away.
    Path("out").mkdir()
    Path("OUT").symlink_to("out")
    monkeypatch.setattr(Path, "resolve", Path.absolute)
    marey.batch(video("out/a.mp4"))
    assert "another job makes" in failure(video("out/a.mp4") + video("OUT/a.mp4", view="top"))
    assert marey.batch(video("out/a.mp4")).kept


def test_a_copy_is_still_the_batchs_own():
    marey.batch(video("out/a.mp4") + data_set(1, "out/set"))
    shutil.copytree("out", "copy", copy_function=shutil.copy)
    assert len(marey.batch(video("copy/a.mp4") + data_set(1, "copy/set")).kept) == 2
    assert len(marey.batch(video("copy/a.mp4", view="top") + data_set(2, "copy/set")).made) == 2


@pytest.mark.parametrize("name", ["a.mp4", "a.mov", "a.webm", "a.gif"])
def test_without_its_manifest_a_video_gives_way_only_to_the_same_video(name):
    marey.batch(video(name))
    shutil.rmtree(".marey")
    assert "not made by a batch" in failure(video(name, view="top"))
    assert marey.batch(video(name)).made and marey.batch(video(name)).kept


def test_outputs_inside_a_data_set_are_made_with_it(litter):
    for poses in 2, 1:
        jobs = data_set(poses) + data_set(poses, "set/test") + video("set/a.mp4")
        marey.batch(jobs)
        assert len(marey.batch(jobs).kept) == 3 and len(listing("set")) == 2 * (8 * poses + 1) + 1 and not litter()


@pytest.fixture(params=["as made", "copied"])
def released(request):
    """What version 0.1.0 made, with "/data" for the folder of its inputs."""
    shutil.copytree(Path(__file__).with_name("release_0_1"), ".", copy_function=shutil.copy, dirs_exist_ok=True)
    if request.param == "as made":
        if WINDOWS:
            pytest.skip("Windows cannot give files these times, which are exact to the nanosecond")
        for manifest in Path().rglob(".marey/*.json"):
            for name, stamp in json.loads(manifest.read_text())["written"].items():
                os.utime(manifest.parents[1] / name, ns=(int(stamp.split()[1]),) * 2)
    return request.param


def test_a_released_data_set_opens_whole(released):
    model, labels = marey.load("arm.urdf"), json.loads(Path("sets/turn/labels.json").read_text())
    for name in "000000", "000001":
        saved = json.loads((file := Path(f"sets/turn/cameras/{name}.json")).read_text())
        model.set_joints(dict(zip(labels["joint_names"], saved["joint_values"], strict=True)))
        depth = np.array(Image.open(f"sets/turn/depth/{name}.png")) * saved["depth_unit"]
        np.testing.assert_allclose(marey.render(model, marey.load_camera(file)).depth, depth, atol=6e-4)


def test_a_rerun_takes_over_what_the_release_made(released, litter):
    Path("sets/turn/notes.txt").write_text("mine")
    names = listing(".")
    for line in "-o videos", "-o sets --format dataset":
        assert "1 made" in run(f"arm.urdf --motion turn.csv {line}")
        assert "1 up to date" in run(f"arm.urdf --motion turn.csv {line}")
    assert listing(".") == names and not litter()


def test_a_rerun_spares_what_was_changed_since_the_release(released):
    Path("videos/turn.mp4").write_text("footage")
    if released == "as made":
        edit("sets/turn/masks/000001.png")
    else:
        Path("sets/turn/masks/000001.png").write_text("mine")
    before = contents(".")
    for line in "-o videos", "-o sets --format dataset":
        assert "has been changed since" in run(f"arm.urdf --motion turn.csv {line}", code=1)
    assert contents(".") == before
