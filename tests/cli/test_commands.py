import json
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import av
import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image
from platforms import HAS_SYMLINKS, NO_SUCH_FILE, move_home, needs_signals

import marey
from marey.cli.main import commands
from marey.scene.cameras.framing import VIEWS
from marey.scene.mesh import STYLES

ROBOT = """<robot name="arm" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <link name="base">
    <visual><geometry><box size="1 1 1"/></geometry></visual>
    <collision><geometry><box size="3 2 1"/></geometry></collision>
  </link>
  <link name="arm"><visual><origin xyz="0.5 0 0"/><geometry><box size="1 0.2 0.2"/></geometry></visual></link>
  <link name="eye"/><link name="eye_optical_frame"/>
  <joint name="elbow" type="revolute">
    <parent link="base"/><child link="arm"/><origin xyz="0 0 1"/><axis xyz="0 0 1"/><limit lower="-2" upper="2"/>
  </joint>
  <joint name="post" type="fixed"><parent link="base"/><child link="eye"/><origin xyz="-3 0 0"/></joint>
  <joint name="optics" type="fixed">
    <parent link="eye"/><child link="eye_optical_frame"/><origin rpy="-1.5707963268 0 -1.5707963268"/>
  </joint>
</robot>"""
K = [[50, 0, 31.5], [0, 50, 23.5], [0, 0, 1]]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("arm.urdf").write_text(ROBOT)
    Path("reach.csv").write_text("elbow\n0\n0.5\n1\n1.5\n")
    Path("lens.json").write_text(json.dumps({"K": K, "size": [64, 48]}))


def run(line, code=0):
    small = " --size 64x48" if line.startswith(("render", "demo")) and "--size" not in line else ""
    result = CliRunner().invoke(commands, shlex.split(line + small), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def pixels(path):
    return np.array(Image.open(path))


def rendered(flags):
    run(f"render arm.urdf -o out.png {flags}")
    return pixels("out.png")


def frames_and_rate(path):
    with av.open(path) as container:
        return sum(1 for _ in container.decode(video=0)), container.streams.video[0].average_rate


def test_a_picture_is_the_library_s():
    np.testing.assert_array_equal(rendered("")[..., :3], marey.render(marey.load("arm.urdf"), size=(64, 48)).rgb)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--motion reach.csv", (4, 30)),
        ("--motion reach.csv --fps 10", (4, 10)),
        ("--motion reach.csv --fps 10 --motion-fps 5", (7, 10)),
        ("--motion reach.csv --duration 0.2 --turntable --follow arm", (6, 30)),
        ("--fps 1", (6, 1)),
        ("--motion reach.csv --calibration lens.json", (4, 30)),
    ],
)
def test_videos_have_the_frames_that_are_promised(flags, expected):
    assert f"{expected[0]} frames" in run(f"render arm.urdf -o new/out.mp4 {flags}")
    assert frames_and_rate("new/out.mp4") == expected


def test_a_loop_starts_the_motion_again():
    run("render arm.urdf --motion reach.csv --fps 2 --duration 3 --loop -o frames")
    frames = [pixels(file) for file in sorted(Path("frames").iterdir())]
    assert [np.array_equal(frame, frames[1]) for frame in frames] == [False, True, False, False, True, False]


def test_demo():
    run("demo --fps 2")
    assert frames_and_rate("marey-demo.mp4") == (14, 2)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("--motion reach.csv --time 0.1", "--joint elbow=1.5"),
        ("--joint elbow=90 --degrees", "--joint elbow:=1.5707963267948966"),
        ("--view right", "--azimuth -90 --elevation 0"),
        ("--camera eye", "--eye -3,0,0 --target 0,0,0 --fov 45"),
        ("--camera eye --calibration lens.json", "--camera eye_optical_frame --calibration lens.json"),
        ("--background white", "--background '#fff:#fff'"),
    ],
)
def test_two_ways_to_say_the_same(first, second):
    assert np.abs(rendered(first).astype(int) - rendered(second)).mean() < 0.05


def test_one_of_several_calibrated_cameras_is_chosen_by_name():
    Path("rig.json").write_text(json.dumps({"wide": {"intrinsics": [9, 9, 32, 24]}, "narrow": {"K": K}}))
    chosen = rendered("--calibration rig.json --calibration-camera narrow")
    np.testing.assert_array_equal(chosen, rendered("--calibration lens.json"))


def test_a_saved_orthographic_frame_gives_the_same_picture_again():
    run("render arm.urdf --orthographic --size 64x48 -o a.png -o a.npz")
    run("render arm.urdf --calibration a.npz -o b.png")
    np.testing.assert_allclose(pixels("b.png"), pixels("a.png"), atol=1)


@pytest.mark.parametrize(
    "flags",
    [
        "--style WIREFRAME",
        "--zoom 2",
        "--orthographic",
        "--no-floor",
        "--no-shadows",
        "--samples 1",
        "--axes 'e*'",
        "--caption Hi",
        "--collision",
        "--up -y",
        "--fov 90",
        "--eye 4,4,4 --view-height 3",
        "arm.urdf",
    ],
)
def test_a_flag_changes_the_picture(flags):
    assert (rendered(flags) != rendered("")).any()


def test_backgrounds():
    Image.new("RGB", (64, 48), "teal").save("photo.png")
    assert rendered("--background transparent")[-1, 0, 3] == 0
    assert rendered("--background photo.png")[-1, 0, :3].tolist() == [0, 128, 128]
    column = rendered("--background red:blue --no-floor")[:, 0]
    assert column[0, 0] > 240 < column[-1, 2]


def test_poses_and_several_motions_stand_in_a_row():
    for flags, count in (
        ("--motion reach.csv --poses 3 --trail arm --spread", 3),
        ("--motion reach.csv --motion reach.csv", 2),
    ):
        run(f"render arm.urdf {flags} --view front --orthographic --size 300x80 --ids ids.png")
        assert np.diff((pixels("ids.png")[40:] > 0).any(axis=0)).sum() == 2 * count


def test_sensor_outputs_of_a_calibrated_camera():
    placed = {"K": K, "size": [64, 48], "rvec": [0, 0, 0], "tvec": [0, 0, 3]}  # it looks up at the base
    Path("placed.json").write_text(json.dumps(placed))
    run("render arm.urdf --calibration placed.json -o a.npz -o a.ply --with normals --depth d.png --ids i.png")
    saved, depth = np.load("a.npz"), pixels("d.png")
    assert (depth.dtype, depth[24, 32], (depth == 2500).sum()) == (np.uint16, 2500, 20 * 20)
    np.testing.assert_array_equal(pixels("i.png"), saved["ids"])
    np.testing.assert_allclose(saved["normals"][24, 32], (0, 0, -1), atol=1e-3)
    assert f"element vertex {(depth > 0).sum()}".encode() in Path("a.ply").read_bytes()


def test_a_depth_that_does_not_fit_leaves_every_output_as_it_was():
    Path("a.png").write_bytes(b"old")
    before = sorted(Path().iterdir())
    assert ".marey" not in run("render arm.urdf --scale 100 -o a.png --depth d.png", code=1)
    assert (sorted(Path().iterdir()), Path("a.png").read_bytes()) == (before, b"old")
    run("render arm.urdf --scale 100 --depth d.png --depth-unit 0.1")


@pytest.mark.parametrize("output", ["a.png", "a.gif --motion reach.csv"])
def test_an_empty_result_says_why(output):
    assert "behind" in run(f"render arm.urdf --eye 5,0,0 --target 9,0,0 -o {output}")


def test_unnamed_columns_print_the_joint_order():
    np.save("bare.npy", np.zeros((3, 1)))
    assert "read as: elbow" in run("render arm.urdf --motion bare.npy -o a.png")


def test_info_with_a_xacro_argument_a_package_and_a_scale():
    Path("parts").mkdir()
    Path("parts/a.obj").write_text("v 0 0 0\nv 7 0 0\nv 0 0 -1\nf 1 2 3\n")
    mesh = '<mesh filename="package://far_away/$(arg part).obj"/>'
    Path("arm.xacro").write_text(ROBOT.replace('<box size="1 1 1"/>', mesh))
    words = " ".join(run("info arm.xacro --arg part:=a --package far_away=parts --scale 2").split())
    for fact in "arm [elbow]", "elbow revolute -2 to 2 rad", "post fixed", "14 x 0.4 x 4.2, from", "13 triangles":
        assert fact in words


def test_a_name_cannot_command_the_terminal():
    Path("a.gltf").write_text(json.dumps({"asset": {"version": "2.0"}, "nodes": [{"name": "a\x1b]0;b\x07"}]}))
    assert r"a\x1b]0;b\x07" in run("info a.gltf")


@pytest.mark.parametrize(
    ("line", "code", "cause"),
    [
        ("missing.urdf -o a.png", 1, f"missing.urdf: {NO_SUCH_FILE}"),
        ("reach.csv -o a.png", 1, "reach.csv"),
        ("arm.urdf -o a.png --joint elbw=1", 1, "did you mean 'elbow'"),
        ("arm.urdf -o a.mp4 --motion reach.csv --follow amr", 1, "did you mean 'arm'"),
        ("arm.urdf -o a.png --clip 0", 1, "no clip 0"),
        ("arm.urdf -o a.png --view side", 2, "'front', 'back'"),
        ("arm.urdf -o a.png --style toon", 2, "wireframe"),
        ("arm.urdf -o a.png --background nope.jpg", 1, "nope.jpg"),
        ("arm.urdf -o reach.csv/a.png", 1, "reach.csv"),
        ("arm.urdf -o a.png --background whte", 2, "whte"),
        ("arm.urdf -o a.png --background red:blu", 2, "blu"),
        ("arm.urdf -o a.png --up w", 2, "-z"),
        ("arm.urdf -o a.png --samples 3", 2, "8"),
        ("arm.urdf -o a.png --start 1", 2, "need a motion"),
        ("arm.urdf -o a.png --motion reach.csv --start 2 --end 1", 2, "before --end"),
        ("arm.urdf", 2, "-o out.png"),
        ("arm.urdf -o a.avi", 2, ".mp4"),
        ("arm.urdf -o a.png --size 640", 2, "1280x720"),
        ("arm.urdf -o a.png --size 9000x9", 2, "8192"),
        ("arm.urdf -o a.mp4 --fps nan", 2, "not a number"),
        ("arm.urdf -o a.png --turntable", 2, "--turntable is for a video"),
        ("arm.urdf -o a.mp4 --depth d.png", 2, "d.png is for a picture"),
        ("arm.urdf -o a.png --poses 4", 2, "--motion"),
        ("arm.urdf -o a.png --depth a.png", 2, "already an output"),
        ("arm.urdf -o a.png --view top --eye 1,1,1", 2, "only one"),
        ("arm.urdf -o a.png --fov 40 --calibration lens.json", 2, "only one"),
        ("arm.urdf -o a.mp4 --motion-fps 20", 2, "needs --motion"),
        ("arm.urdf -o a.png --joint elbow=1 --key q", 2, "--key says"),
        ("arm.urdf -o a.png --scale 1 --scale 2", 2, "once for each model"),
    ],
)
def test_a_mistake_gets_its_cause_and_writes_nothing(line, code, cause):
    before = sorted(Path().iterdir())
    assert cause in run(f"render {line}", code)
    assert sorted(Path().iterdir()) == before


def test_an_input_is_never_overwritten():
    np.savez("run.npz", elbow=[0, 1])
    assert "already an input" in run("render arm.urdf --motion run.npz -o ./run.npz", code=1)


@pytest.mark.parametrize("name", ["a.png", "a.mp4", "frames"])
def test_a_tilde_that_the_shell_left_is_the_home_folder(tmp_path, monkeypatch, name):
    move_home(monkeypatch, tmp_path / "home")
    run(f"render arm.urdf --motion reach.csv --output=~/{name}")
    assert (Path("home", name).exists(), Path("~").exists()) == (True, False)


def test_help_lists_every_style_and_view():
    text = run("render --help")
    assert all(name in text for name in (*STYLES, *VIEWS))


def imports_of(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "marey", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip() for line in log.splitlines()}


def test_commands_import_only_what_they_need():
    assert not imports_of("--help") & {"numpy", "rich"}
    assert not imports_of("render", "arm.urdf", "-o", "a.png", "--size", "64x48") & {"av", "rich", "marey.video"}


@needs_signals
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_video_leaves_the_old_file_and_no_draft(stop):
    Path("out").mkdir()
    Path("out/a.mp4").write_bytes(b"old")
    command = [
        sys.executable,
        "-m",
        "marey",
        *["render", "arm.urdf", "-o", "out/a.mp4", "--size", "64x48", "--duration", "9000"],
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while len(list(Path("out").iterdir())) < 2 and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(stop)
        try:
            assert "Traceback" not in process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode == 128 + stop
    assert [file.read_bytes() for file in Path("out").iterdir()] == [b"old"]


def test_start_and_end_choose_a_part_of_the_motion():
    motion = "--motion reach.csv --fps 1"
    np.testing.assert_array_equal(rendered(f"{motion} --start 2"), rendered("--joint elbow=1"))
    assert "2 frames" in run(f"render arm.urdf {motion} --start 1 --end 2 -o a.mp4")
    assert "ends at 3 s" in run(f"render arm.urdf {motion} --start 4 -o a.mp4", code=1)


@pytest.mark.parametrize(
    ("on_link", "in_world"),
    [("--eye -1,2,1 --target 3,0,0", "--eye -4,2,1 --target 0,0,0"), ("--eye 0,0,1", "--eye -3,0,1 --target 0,0,1")],
)
def test_eye_and_target_are_in_the_frame_of_the_camera_s_link(on_link, in_world):
    assert np.abs(rendered(f"--camera eye {on_link}").astype(int) - rendered(in_world)).mean() < 0.01


def test_captions_stack_or_go_one_to_each_model():
    def plates(flags):
        picture = rendered(f"--size 400x300 --background black --no-floor --zoom 0.7 {flags}")
        plain = rendered(f"--size 400x300 --background black --no-floor --zoom 0.7 {flags.partition('--caption')[0]}")
        changed = (picture != plain).any(axis=2)
        return [np.diff(changed.any(axis=axis), prepend=False).sum() // 2 for axis in (0, 1)]

    assert plates("--caption a --caption b") == [1, 2]
    assert plates("--motion reach.csv --motion reach.csv --caption a --caption b") == [2, 1]


@pytest.mark.filterwarnings("default")
@pytest.mark.parametrize(
    ("flags", "warning"),
    [
        ("--joint elbow=45 --degrees", None),
        ("arm.urdf --scale 1 --scale 100", "--scale"),
        ("--eye 2,2,2 --target 2,2,0 --depth d.png", "is the floor"),
        ("--eye 2,2,2 --target 0,0,0 --fov 120 --depth d.png --no-floor", None),
        ("--depth d.png --backend software", None),
        ("--camera eye --eye 2.45,0,0", None),
    ],
)
def test_a_likely_mistake_gets_a_warning(flags, warning):
    said = run(f"render arm.urdf {flags} -o a.png")
    assert warning in said if warning else "Warning" not in said


def test_a_camera_against_the_model_is_told_how_to_move():
    Path("arm.urdf").write_text(ROBOT.replace('"-3 0 0"', '"-0.55 0 0"'))
    for output in "a.png", "a.mp4":
        assert "--eye" in run(f"render arm.urdf --camera eye -o {output}", code=2)
        assert not Path(output).exists()
    run("render arm.urdf --camera eye --eye 0,0,0 -o a.png")


def test_a_joint_value_that_must_be_degrees_is_not_drawn_as_radians():
    assert "--degrees" in run("render arm.urdf --joint elbow=45 -o a.png", code=2)


@pytest.mark.parametrize("encoding", ["cp1252", "ascii", "cp437", "utf-8"])
def test_info_prints_the_tree_in_any_encoding(encoding):
    Path("arm.urdf").write_text(ROBOT.replace('"base"', '"\u817d"'), encoding="utf-8")
    result = CliRunner(charset=encoding).invoke(commands, ["info", "arm.urdf"], catch_exceptions=False)
    assert result.exit_code == 0
    assert ("\u2500 arm [elbow]" if encoding in ("cp437", "utf-8") else "-- arm [elbow]") in result.output
    assert ("\u817d" if encoding == "utf-8" else "\\u817d") in result.output


def test_the_floor_s_height_can_be_given():
    expected = marey.render(marey.load("arm.urdf"), size=(64, 48), floor_height=-2).rgb
    np.testing.assert_array_equal(rendered("--floor-height -2"), expected)
    assert (expected != rendered("")).any()
    assert "--floor-height" in run("render arm.urdf --floor-height 0 --no-floor -o a.png", code=2)


def test_a_moment_of_a_jump_has_the_floor_of_the_whole_motion():
    heights = [0.5] * 6 + [1.5] + [0.5] * 6
    Path("jump.csv").write_text("base_x,base_y,base_z,elbow\n" + "".join(f"0,0,{z},0\n" for z in heights))
    moment = "--motion jump.csv --motion-fps 10 --time 0.6"
    np.testing.assert_array_equal(rendered(moment), rendered(f"{moment} --floor-height 0"))
    for clear in "transparent", "'#ffffff00'", "'#ffffff80'":
        picture = f"{moment} --background {clear}"
        np.testing.assert_array_equal(rendered(picture), rendered(f"{picture} --no-floor"))


def test_the_front_of_a_y_up_file_is_its_plus_z():
    Path("face.obj").write_text("v 0 0 1\nv 1 0 1\nv 0 1 1\nf 1 2 3\n")
    run("render face.obj --up y --view front -o a.npz")
    np.testing.assert_allclose(np.load("a.npz")["camera_from_world"][2, :3], (0, 1, 0), atol=1e-9)


def test_a_camera_behind_the_model_sees_it_lit():
    behind, before = (rendered(f"--eye {x},0,0 --target 0,0,0")[24, 32].mean() for x in (-4, 4))
    assert behind > 0.9 * before


def test_of_two_motions_side_by_side_the_one_that_floats_is_higher():
    for name, z in ("low", 0.5), ("high", 1.5):
        Path(f"{name}.csv").write_text("base_x,base_y,base_z,elbow\n" + f"0,0,{z},0\n" * 2)
    run("render arm.urdf --motion low.csv --motion high.csv --view front --orthographic -o a.npz")
    saved = np.load("a.npz")
    low, high = (np.flatnonzero(half.any(axis=1))[-1] for half in np.hsplit(saved["ids"], 2))
    assert low - high == pytest.approx(saved["K"][1, 1], abs=1)  # pixels to a metre


def test_the_default_view_leaves_out_a_vast_slab():
    slab = '<visual><origin xyz="0 0 -1"/><geometry><box size="800 800 1"/></geometry></visual><collision>'
    run("render arm.urdf -o alone.npz")
    Path("arm.urdf").write_text(ROBOT.replace("<collision>", slab))
    run("render arm.urdf -o on_slab.npz")
    alone, on_slab = (np.load(f"{name}.npz")["camera_from_world"] for name in ("alone", "on_slab"))
    np.testing.assert_allclose(on_slab, alone, atol=1e-6)


@pytest.mark.filterwarnings("default")
def test_a_data_set_that_is_too_deep_for_millimetres_records_its_unit():
    line = "batch arm.urdf --scale 100 --format dataset --size 64x48 --workers 1"
    assert "steps of 0.01 m" in run(f"{line} -o auto")
    assert json.loads(Path("auto/arm/cameras/000000.json").read_text())["depth_unit"] == 0.01
    exact = marey.render(marey.load("arm.urdf", scale=100), size=(64, 48)).depth
    assert pixels("auto/arm/depth/000000.png").max() * 0.01 == pytest.approx(exact.max(), rel=0.02)
    assert "--depth-unit" in run(f"{line} --depth-unit 0.001 -o given", code=1)


@pytest.mark.parametrize(
    ("texture", "line"),
    [
        ("t.png", "render t.obj -o t.png"),
        ("t.png", "render t.obj -o new.png --depth link.png"),
        ("t.gif", "render t.obj -o t.gif --duration 0.1"),
        ("t.gif", "batch t.obj -o . --format gif --duration 0.1 --size 64x48 --workers 1"),
        ("frames/frame_000002.png", "render t.obj -o frames --duration 0.04"),
        ("t.png", "render w.npy -o w.parents.npz"),
    ],
)
def test_no_output_replaces_a_file_that_the_model_refers_to(texture, line):
    def contents():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    run("render arm.urdf -o frames --duration 0.1")
    for name in ("t.png", "t.gif"):
        Image.new("RGB", (4, 4), "red").save(name)
    (Path.symlink_to if HAS_SYMLINKS else Path.hardlink_to)(Path("link.png"), "t.png")
    Path("t.mtl").write_text(f"newmtl a\nmap_Kd {texture}\n")
    Path("t.obj").write_text("mtllib t.mtl\nusemtl a\nv 0 0 0\nv 1 0 0\nv 0 1 1\nvt 0 0\nf 1/1 2/1 3/1\n")
    np.save("w.npy", np.random.default_rng(0).random((5, 3, 3)))
    np.savez("w.parents.npz", parents=[-1, 0, 1])
    before = contents()
    assert "already an input" in run(line, code=1)
    assert contents() == before
