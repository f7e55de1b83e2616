"""Whichever step of a swap fails, and wherever it is killed, the user has the old output or the new one."""

import errno
import os
import pathlib
import shutil
import threading
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from batches.helpers import SMALL, contents, data_set, failure, visible
from platforms import HAS_SYMLINKS, WINDOWS, disk_full_after

import marey
from marey import swap
from marey.batches.output import Output

CALLS = "mkdir", "rmdir", "link", "symlink", "rename", "replace", "unlink", "chmod"
# In Python 3.10, pathlib has references of its own to these.
STEPS = [(owner, name) for owner in {os, getattr(pathlib, "_normal_accessor", os)} for name in CALLS]
STEPS += [(Path, "write_text"), (swap, "_exchange")]
OLD = {"pictures/0": b"old", "pictures/1": b"old", "labels": b"old"}
NEW = {"pictures/0": b"new", "pictures/2": b"new", "labels": b"new"}
MINE = {"notes": b"mine", "pictures/notes": b"mine", "work/notes": b"mine"}
needs_exchange = pytest.mark.skipif(WINDOWS, reason="Windows cannot exchange two folders")


class Killed(BaseException):
    pass


@contextmanager
def breaking(at, how):
    """The disk is "full" for one step; or from that step on no change reaches it, as if the process were "killed"."""
    steps, hit = count(), []

    def guarded(function):
        def step(*arguments, **options):
            if next(steps) == at or (hit and how == "killed"):
                hit.append(function)
                raise Killed if how == "killed" else OSError(errno.ENOSPC, "No space left on device")
            return function(*arguments, **options)

        return step

    with pytest.MonkeyPatch.context() as patch:
        for owner, name in STEPS:
            patch.setattr(owner, name, guarded(getattr(owner, name)))
        yield hit


def unsupported(*_, **__):
    raise OSError(errno.ENOTSUP, "Operation not supported")


def fill(folder, files):
    shutil.rmtree(folder, ignore_errors=True)
    for name, data in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_bytes(data)


def folder_swap():
    return swap.FolderSwap(Path("set"), ["pictures"], lambda name: name in OLD | NEW)


def replace_old():
    with (each := folder_swap()).locked():
        each.recover()
        each.apply({name: Path("drafts", name).absolute() for name in NEW}, OLD)


@pytest.mark.parametrize("how", ["full", "killed"])
@pytest.mark.parametrize("disk", [pytest.param("local", marks=needs_exchange), "no exchange", "no links"])
def test_a_folder_is_whole_whichever_step_breaks(monkeypatch, litter, disk, how):
    if disk != "local":
        monkeypatch.setattr(*((swap, "_exchange") if disk == "no exchange" else (os, "link")), unsupported)
    whole, seen = [OLD | MINE, NEW | MINE], set()
    for at in count():
        fill("set", OLD | MINE)
        fill("drafts", NEW)
        with breaking(at, how) as hit, suppress(Killed, OSError):
            replace_old()
        if disk == "local" or how == "full":
            assert visible("set") in whole, hit
        elif disk == "no exchange":
            assert visible("set") in whole or not Path("set").exists()
        else:  # a part of one, never a mixture
            assert any(MINE.items() <= visible("set").items() <= each.items() for each in whole)
        with folder_swap().locked():
            folder_swap().recover()
        seen.add(whole.index(visible("set")))
        assert not litter()
        if not hit:
            break
    assert seen == {0, 1} and at > 20


def test_a_recovery_can_be_killed_too(monkeypatch):
    monkeypatch.setattr(os, "link", unsupported)
    for at in count():
        fill("set", OLD | MINE)
        fill("drafts", NEW)
        with monkeypatch.context() as patch, suppress(OSError):
            patch.setattr(Path, "unlink", unsupported)  # it stops just before the commit
            patch.setattr(swap.Swap, "_undo", lambda *_: None)
            replace_old()
        assert visible("set") == NEW | MINE
        with breaking(at, "killed") as hit, suppress(Killed):
            folder_swap().recover()
        folder_swap().recover()
        assert visible("set") == OLD | MINE
        if not hit:
            break


def test_the_folder_stays_the_same_one_and_keeps_what_is_saved_meanwhile(monkeypatch, litter):
    def exchange(*folders, real=swap._exchange, turns=iter("ab")):  # noqa: B008
        Path("set/work", next(turns)).write_bytes(b"late")
        Path("saved").write_bytes(b"edited")
        os.utime("saved", (2e9, 2e9))
        Path("saved").replace("set/notes")
        real(*folders)

    fill("set", OLD | MINE)
    fill("drafts", NEW)
    Path("set/link").symlink_to("work/notes") if HAS_SYMLINKS else Path("set/link").write_bytes(b"mine")
    before = Path("set").stat()
    monkeypatch.setattr(swap, "_exchange", exchange)
    replace_old()
    assert visible("set") == NEW | MINE | {"work/a": b"late", "work/b": b"late", "notes": b"edited", "link": b"mine"}
    assert os.path.samestat(Path("set").stat(), before) and Path("set/link").is_symlink() == HAS_SYMLINKS
    assert not litter()


def test_a_read_only_file_of_the_users_stays_so(litter):
    fill("set", OLD | MINE)
    fill("drafts", NEW)
    Path("set/notes").chmod(0o444)
    replace_old()
    assert visible("set") == NEW | MINE and Path("set/notes").stat().st_mode & 0o777 == 0o444 and not litter()


def test_the_lock_admits_one_at_a_time(litter):
    def add():
        for _ in range(20):
            with folder_swap().locked():
                Path("total").write_text(str(int(Path("total").read_text()) + 1))

    Path("total").write_text("0")
    threads = [threading.Thread(target=add) for _ in range(4)]
    for step in threading.Thread.start, threading.Thread.join:
        list(map(step, threads))
    assert Path("total").read_text() == "80" and not litter()


@pytest.mark.parametrize("how", ["full", "killed"])
@pytest.mark.parametrize(("kind", "stride"), [("video", 2), ("set", 11)])
def test_a_batch_is_whole_and_runs_again_after_a_broken_delivery(inline, monkeypatch, litter, kind, stride, how):
    def jobs(view):
        if kind == "set":
            return data_set(1, "out", cameras=1, view=view)
        return [marey.VideoJob("arm.urdf", "out/a.gif", duration=0.05, view=view, **SMALL)]

    def deliver(self, drafts, real=Output.deliver):
        with breaking(at, how) as hit:
            hits.append(hit)
            real(self, drafts)

    fill("out", MINE)
    new, old = [marey.batch(jobs(view)).made and visible("out") for view in ("top", "front")]
    for at in count(0, stride):  # noqa: B007
        hits, failed = [], True
        with monkeypatch.context() as patch, suppress(Killed):
            patch.setattr(Output, "deliver", deliver)
            if how == "killed":
                patch.setattr(Output, "end", lambda *_: None)
            failed = failure(jobs("top"))
        is_between_renames = WINDOWS and how == "killed" and kind == "set" and not Path("out").exists()
        assert is_between_renames or visible("out") in ([old, new] if how == "killed" else [old if failed else new])
        assert not failure(jobs("front")) and visible("out") == old and not litter()
        if not hits[0]:
            break


def test_a_manifest_that_cannot_be_written_leaves_the_old_set(inline):
    marey.batch(data_set(2, size=(8, 8)))
    before = contents("set")
    with disk_full_after(4096):
        said = failure(data_set(10, size=(8, 8)))
    assert "dataset.json" in said and contents("set") == before


@pytest.mark.parametrize("moment", [0, 1, 2])
def test_of_two_runs_at_once_the_later_makes_the_whole_set(inline, litter, moment):
    def overtake(done, total):
        if done == moment and not later:
            later.append(marey.batch(data_set(2, view="top", cameras=1)).made and visible("set"))

    later = []
    assert "batch" in failure(data_set(17, size=(8, 8)), progress=overtake)
    assert visible("set") == later[0] and len(later[0]) == 9 and not litter()


@pytest.mark.parametrize("how", ["full", "killed"])
def test_a_folder_of_frames_is_never_a_mixture(litter, how):
    def record(shade, frames):
        with marey.VideoWriter("frames/", threads=1) as writer:
            for _ in range(frames):
                writer.write(np.full((2, 2, 3), shade, np.uint8))
        return visible("frames")

    fill("frames", MINE)
    new = record(255, 2)
    for at in count():
        old = record(0, 3)
        with breaking(at, how) as hit, suppress(Killed, OSError):
            record(255, 2)
        now = visible("frames")
        assert now in (old, new) or (how == "killed" and any(now.items() <= each.items() for each in (old, new)))
        assert MINE.items() <= now.items()
        if not hit:
            break
