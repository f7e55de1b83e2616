"""A run that fails leaves the folder as it found it."""

import os
import signal
import time

import numpy as np
import pytest
from platforms import disk_full_after, needs_modes, needs_signals
from robustness.processes import finish, run, start

import marey
from marey.files import replacing

COMMAND = "import sys; from marey.cli.main import main; sys.argv[1:] = {}.split(); main()"


def contents(folder):
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(
    ("output", "number"), [("a.mp4", signal.SIGINT), ("a.gif", signal.SIGTERM), ("frames/", signal.SIGINT)]
)
@needs_signals
def test_a_signal_stops_a_long_video(tmp_path, output, number):
    (tmp_path / "a.bvh").write_text(
        "HIERARCHY ROOT a { OFFSET 0 0 0 CHANNELS 1 Xrotation End Site { OFFSET 0 1 0 } }\n"
        "MOTION\nFrames: 2\nFrame Time: 100\n0\n90\n"
    )
    with marey.VideoWriter(f"{tmp_path}/{output}") as writer:
        writer.write(np.eye(8))
    before = contents(tmp_path)
    process = start(COMMAND.format(repr(f"render a.bvh --fps 30 -o {output}")), cwd=tmp_path)
    while process.poll() is None and not any(tmp_path.rglob(".marey-*")):
        time.sleep(0.01)
    process.send_signal(number)
    _, errors = finish(process, status=128 + number)
    assert "Traceback" not in errors
    assert contents(tmp_path) == before


def test_ctrl_c_in_the_compiler_arrives_and_spoils_nothing(tmp_path):
    script = """
        import signal, sys, marey

        def interrupt(frame, event, _):
            if frame.f_code.co_name == "_raw_object_cache_notify":  # a callback, whose exceptions Python drops
                sys.setprofile(None)
                signal.raise_signal(signal.SIGINT)

        group = marey.NodeGroup([marey.Node(position=(x, 0, 0)) for x in range(200)])
        sys.setprofile(interrupt)
        try:
            group.world_matrices
        except KeyboardInterrupt:
            print(group.world_matrices[-1, 0, 3])
    """
    assert run(script, MAREY_CACHE_DIR=tmp_path) == "199.0"


@pytest.mark.parametrize(
    ("method", "name"),
    [
        *(("save", f"a.{kind}") for kind in ("png", "jpg", "webp", "tif", "bmp", "npz", "ply")),
        ("save_depth", "a.png"),
        ("save_ids", "a.png"),
    ],
)
def test_a_full_disk_leaves_the_old_picture(tmp_path, method, name):
    frame = marey.render(marey.figure(), size=(200, 200))
    (tmp_path / name).write_text("old")
    before = contents(tmp_path)
    with disk_full_after(100), pytest.raises(OSError) as failure:
        getattr(frame, method)(tmp_path / name)
    assert name in str(failure.value)
    assert contents(tmp_path) == before


@needs_modes
def test_a_replaced_file_keeps_its_link_and_permissions(tmp_path):
    (file := tmp_path / "file.txt").touch(0o600)
    (link := tmp_path / "link.txt").symlink_to(file)
    with replacing(link) as draft:
        draft.write_text("new")
    assert link.is_symlink()
    assert (file.read_text(), file.stat().st_mode & 0o777) == ("new", 0o600)


def test_a_read_only_file_is_not_replaced(tmp_path):
    (file := tmp_path / "a.png").write_text("mine")
    file.chmod(0o444)
    with pytest.raises(PermissionError, match="read-only"):
        marey.Framebuffer(1, 1).save(file)
    assert file.read_text() == "mine"


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="Windows has no pipes among files")
def test_a_pipe_is_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "a.png")
    with pytest.raises(OSError, match="pipe or a device"):
        marey.Framebuffer(1, 1).save(pipe)
    assert pipe.is_fifo()
