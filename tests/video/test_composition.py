"""Ghosts, trails, forces, panels and plots: through `record`, the command and jobs."""

import json
import shlex
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import marey
from marey.cli.main import commands
from marey.video.layout import Layout

from .filming import SIZE, K, camera, film, greys, left_edges, numbers_of, shown, slider, sliding, watch

URDF = """<robot name="slider"><link name="base"/>
  <link name="card"><visual><origin xyz="0 0 2.005"/><geometry><box size="0.4 0.4 0.01"/></geometry>
    <material name="red"><color rgba="1 0 0 1"/></material></visual></link>
  <joint name="x" type="prismatic"><parent link="base"/><child link="card"/><limit lower="-2" upper="2"/></joint>
</robot>"""
BLACK = {"camera": camera(), "background": "black", "floor": False, "fps": 20}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("slider.urdf").write_text(URDF)
    Path("lens.json").write_text(json.dumps({"K": K, "size": SIZE, "camera_from_world": np.eye(4).tolist()}))
    Path("right.csv").write_text("time,x,fx,fy,fz\n0,0,0,1,0\n0.5,0.5,0,2,0\n")
    Path("left.csv").write_text("time,x\n0,0\n0.5,-0.5\n")


def run(line, code=0):
    result = CliRunner().invoke(commands, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


@pytest.mark.parametrize("background", ["white", None])
def test_a_ghost_shows_only_its_outer_surface(background):
    shell, core = (
        marey.Mesh(marey.sphere(radius), color=color, position=(0, 0, 2))
        for radius, color in ((0.5, "red"), (0.3, "lime"))
    )
    options = {"camera": camera(), "duration": 1, "fps": 1, "background": background}
    (solid,) = shown(marey.Scene(shell.copy()), **options)
    (ghost,) = shown(marey.Scene(shell, core), opacity=0.25, **options)
    assert abs(ghost - (0.25 * solid + 0.75 * 255 if background else solid))[20:28, 28:36].max() <= 1


def test_ghosts_of_several_strengths_add_up_over_a_clear_background():
    near, far = slider("red"), slider("blue")
    far.position = (0.2, 0, 0.01)
    marey.record(
        marey.Scene(near, far), "out", opacity={near: 0.4, far: 0.8}, **BLACK | {"background": None, "duration": 0.05}
    )
    row = np.asarray(Image.open("out/frame_000000.png"), int)[24]
    assert abs(row[[29, 34, 38]] - [(255, 0, 0, 102), (128, 0, 128, 204), (0, 0, 255, 204)]).max() <= 1


def test_a_ghost_plays_its_own_clip_and_leaves_no_trace():
    model = slider()
    model.clips.append(sliding())
    nodes, material = list(model.walk()), model.find("card").children[0].material
    pictures = shown(model, ghost=sliding(0, -1), ghost_color="blue", ghost_opacity=1, trail="card", **BLACK)
    assert left_edges(pictures[8:]) == list(range(36, 49))
    assert [int((picture[24, :, 2] > 40).argmax()) for picture in pictures[8:]] == list(range(20, 7, -1))
    shown(model, color="lime", **BLACK)
    assert (list(model.walk()), len(model.clips), model.joint_values) == (nodes, 1, 0)
    assert model.find("card").children[0].material is material


def test_a_ghost_of_a_clip_that_is_tied_to_nodes_moves_only_the_copy():
    figure, options = marey.figure(), {"size": SIZE, "clip": "wave", "fps": 1, "shadows": False}
    options["camera"] = marey.Camera.looking_at(figure, size=SIZE)
    alone = shown(figure, floor=False, **options)
    assert np.array_equal(
        shown(figure, ghost=figure.clips["walk"], ghost_opacity=0, floor=False, **options)[:2], alone[:2]
    )


def test_a_ghost_that_coincides_with_its_model_does_not_speckle_it():
    ball, twin = (marey.Mesh(marey.sphere(segments=96), color=color, position=(0, 0, 2)) for color in ("red", "lime"))
    twin.rotation = marey.Quaternion.from_axis_angle((1, 1, 0), 0.3)
    (picture,) = shown(marey.Scene(twin, ball), opacity={twin: 0.5}, shadows=False, **BLACK | {"duration": 0.05})
    (alone,) = shown(marey.Scene(ball), shadows=False, **BLACK | {"duration": 0.05})
    assert abs(picture - alone)[19:29, 27:37].max() <= 1


def test_a_trail_is_the_path_so_far_wherever_drawing_starts():
    model = slider()
    model.find("card").add(marey.Node("tip", position=(0, 0.6, 2)))
    options = {"clip": sliding(), "trail": "tip", **BLACK}
    whole = shown(model, **options)
    assert np.array_equal(shown(model, range(15, 17), **options), whole[15:17])
    for picture, ends in (whole[15], (32, 47)), (shown(model, trail_duration=0.26, **options)[15], (42, 47)):
        columns = np.flatnonzero(picture[36, :, 0] > 100)
        assert abs(columns[[0, -1]] - ends).max() <= 2


@pytest.mark.parametrize("vectors", [[(0, 0, 0), (0, 10, 0)], lambda time: (0, 10 * time, 0)])
@pytest.mark.parametrize("local", [False, True])
def test_an_arrow_starts_at_its_node_and_is_as_long_as_its_force(vectors, local):
    model = slider()
    model.add(marey.Mesh(marey.box(8), position=(0, 0, -9)))  # out of sight, it makes the arrow thick enough to see
    model.find("card").add(
        marey.Node("tip", position=(0, 0, 2), rotation=marey.Quaternion.from_axis_angle((0, 0, 1), np.pi))
    )
    pictures = shown(
        model, clip=sliding(), forces=[marey.Force("tip", vectors, scale=0.1, local=local, color="lime")], **BLACK
    )
    assert pictures[0][..., 1].max() == 0
    for number in 10, 20:
        rows, columns = np.nonzero(pictures[number][..., 1] > 8)
        assert abs(abs(rows - 23.5).max() - number) <= 2
        assert np.sign(rows.mean() - 23.5) == (-1 if local else 1)
        assert abs(columns.mean() - 31.5 - number) <= 1


def test_panels_are_the_videos_that_each_would_be_alone():
    model, footage = slider(), marey.Footage(film("a.mp4", greys(25), fps=20), offset=0.1)
    own = [{}, {"clip": sliding(0, -1), "color": "blue"}, {"background": footage}]
    pages = shown(model, clip=sliding(), panels=[*own, footage], size=(130, 98), **BLACK)
    assert pages[0].shape == (98, 130, 3)
    for panel, (top, left) in zip(own, [(0, 0), (0, 66), (50, 0)], strict=True):
        alone = shown(model, **BLACK | {"clip": sliding()} | panel)
        assert np.array_equal([page[top : top + 48, left : left + 64] for page in pages], alone)
    assert numbers_of([page[50:, 66:] for page in pages]) == list(range(2, 23))


def test_rollouts_share_a_camera_and_an_update_runs_once_for_all_views():
    panels = [marey.Panel(clip=sliding(0, stop)) for stop in (0.1, 3)]
    first, _ = shown(slider(), panels=panels, size=(130, 48), fps=1)
    assert np.array_equal(first[:, :64], first[:, 66:])
    times = []
    panels = [marey.Panel(view="top"), marey.Panel(follow="card")]
    shown(slider(), panels=panels, update=times.append, duration=1, fps=3, size=(400, 200), plot="x")
    assert times == [0, 1 / 3, 2 / 3]


def test_views_of_one_motion_share_its_colour():
    clip, other, footage = sliding(), sliding(0, -1), [film(f"{each}.mp4", greys(1) * 3) for each in "ab"]
    panels = [{"clip": clip, "background": each} for each in (*footage, "black")] + [{"clip": other}]
    page, *_ = shown(slider(), panels=panels, legend=["a"], columns=1, size=(128, 390), **BLACK)
    chips = [tuple(page[98 * row + 15, 8]) for row in range(4)]
    assert chips[0] == chips[1] == chips[2] != chips[3]
    assert (0, 0, 0) not in chips


def test_panels_never_overlap_or_leave_the_picture():
    rng = np.random.default_rng(0)
    for _ in range(60):
        own = [tuple(rng.integers(100, 2000, 2)) if rng.random() < 0.4 else None for _ in range(rng.integers(2, 12))]
        size = tuple(rng.integers(300, 2000, 2)) if rng.random() < 0.5 else None
        layout = Layout(own, size, int(rng.integers(4)) or None, int(rng.integers(2)))
        assert layout.size == size or (layout.size[0] <= 1920 and layout.size[1] <= 1080)
        for a, b in combinations([*layout.boxes, layout.plots], 2):
            assert a.left + a.width <= b.left or a.top + a.height <= b.top
        assert all(min(box[:2]) >= 0 and box.top + box.height <= layout.size[1] for box in layout.boxes)


def test_a_plot_marks_the_value_of_the_moment():
    clip = marey.Clip.from_joints(["x"], [0, 1, 0.25, 0.5, 0], fps=1)
    pages = shown(slider(), clip=clip, plot="x", color="lime", size=(900, 600), **BLACK | {"fps": 1})
    dots = []
    for page in pages:
        green = (page[:, 540:] == (0, 255, 0)).all(axis=2)
        dots.append(np.argwhere(np.lib.stride_tricks.sliding_window_view(green, (4, 4)).all(axis=(2, 3))).mean(axis=0))
    y, x = np.transpose(dots)
    assert (x - x[0]) / (x[4] - x[0]) == pytest.approx([0, 0.25, 0.5, 0.75, 1], abs=0.01)
    assert (y - y[0]) / (y[1] - y[0]) == pytest.approx([0, 1, 0.25, 0.5, 0], abs=0.01)


def test_crf_trades_size_for_quality():
    noise = np.random.default_rng(0).integers(0, 256, (48, 64), np.uint8)
    errors = []
    for crf in 5, 40:
        with marey.VideoWriter(f"{crf}.mp4", crf=crf) as writer:
            writer.write(noise)
        errors.append(abs(watch(writer.video)[0, ..., 1] - noise).mean())
    assert errors[0] < 2 < 10 < errors[1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"panels": [{"veiw": "top"}]}, "did you mean 'view'"),
        ({"panels": [{"clip": 0}], "update": print}, "own clip"),
        ({"plot": "y*"}, "no joint named 'y"),
        ({"plot": "x", "size": (64, 48)}, "do not fit"),
        ({"legend": ["a", "b"]}, "a name for each of the 1"),
        ({"opacity": {marey.Node(): 0.5}}, "not a node in the subject"),
        ({"opacity": 50}, "from 0 to 1"),
        ({"crf": 52}, "to 51"),
    ],
)
def test_a_mistake_gets_its_cause(options, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        marey.record(slider(), "a.mp4", **{"clip": sliding()} | options)


def test_the_command_a_batch_and_a_job_make_the_video_that_record_does():
    film("lab.mp4", greys(20), fps=20)
    flags = """slider.urdf --motion right.csv --ghost left.csv --calibration lens.json --background lab.mp4 --crf 0
        --footage-offset 0.1 --beside lab.mp4 --also top --trail card --arrow card=fx,fy,fz --color blue --plot x
        --size 600x200"""
    assert "Warning" not in run(f"render {flags} --masks masks -o command.mp4")
    run(f"batch {flags} --workers 1 -o batch")
    model, footage = marey.load("slider.urdf"), marey.Footage("lab.mp4", offset=0.1)
    options = {
        "clip": sliding(0, 0.5, 0.5),
        "ghost": sliding(0, -0.5, 0.5),
        "forces": [marey.Force(model.find("card"), [(0, 1, 0), (0, 2, 0)])],
        "panels": [marey.Panel(camera=camera(), background=footage), marey.Panel(view="top"), footage],
    } | {"crf": 0, "trail": model.find("card"), "color": "blue", "plot": "x", "size": (600, 200)}
    expected = watch(marey.record(model, "record.mp4", **options))
    job = marey.VideoJob("slider.urdf", "job.mp4", **options)
    assert marey.batch([job], workers=1).made
    for name in "command.mp4", "batch/right.mp4", "job.mp4":
        assert np.array_equal(watch(name), expected), name
    assert len(list(Path("masks").glob("*.png"))) == len(expected) == 11
    assert marey.batch([job], workers=1).kept
    film("lab.mp4", greys(21), fps=20)
    assert marey.batch([job], workers=1).made


def test_a_picture_is_a_frame_of_the_video_and_start_cuts_the_footage_too():
    film("lab.mp4", greys(20), fps=20)
    run(
        "render slider.urdf --motion right.csv --calibration lens.json --background lab.mp4"
        " --start 0.2 --time 0.1 -o a.png --ids i.png"
    )
    assert numbers_of([np.asarray(Image.open("a.png"))]) == [6]
    assert np.asarray(Image.open("i.png"))[24].argmax() == 34


@pytest.mark.parametrize(("arrange", "width", "blue"), [("grid", 130, 66 + 18), ("together", 64, 18)])
def test_motions_stand_in_a_grid_or_in_one_place(arrange, width, blue):
    run(
        f"render slider.urdf --motion right.csv --motion left.csv --arrange {arrange} --color own --color blue"
        " --calibration lens.json --background black --no-floor --time 0.5 -o a.png"
        f" --size {width}x48"
    )
    row = np.asarray(Image.open("a.png"), int)[24]
    assert len(row) == width
    assert ((row[:, 0] - row[:, 2] > 40).argmax(), (row[:, 2] - row[:, 0] > 40).argmax()) == (38, blue)


@pytest.mark.parametrize("flag", ["--footage-offset 1", "--footage-depth d", "--ghost-opacity 1", "--arrow-local"])
def test_a_flag_that_would_do_nothing_is_refused(flag):
    assert f"{flag.split()[0]} needs" in run(f"render slider.urdf {flag} -o a.mp4", 2)
