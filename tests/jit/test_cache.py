import importlib
import os
import sys
import time

import pytest
from platforms import move_home, needs_modes, needs_root
from robustness.processes import finish, start

from marey.jit import cache

SOURCES = {
    "__init__.py": "",
    "constants.py": "STEP = 1\n",
    "parts.py": """
from marey.jit.compiler import inline
from gadget import (
    constants,
)

@inline
def step(x):
    return x + constants.STEP
""",
    "whole.py": """
from marey.jit.compiler import kernel
from gadget.parts import step

@kernel
def advance(x):
    return step(x)
""",
}
DAY = 24 * 60 * 60


class Gadget:
    """A package of one small kernel, whose subroutine and constant are in other files."""

    def __init__(self, folder):
        self.package, self.cache = folder / "gadget", folder / "cache"
        self.package.mkdir()
        for name, text in SOURCES.items():
            (self.package / name).write_text(text)

    def imported(self):
        """The kernel, as a new process would have it."""
        forget()
        return importlib.import_module("gadget.whole").advance

    def run(self):
        """The kernel's answer, and where its code came from."""
        advance = self.imported()
        return advance(1), "cache" if advance.stats.cache_hits else "compiler"

    def edit(self, name, old, new):
        (self.package / name).write_text(SOURCES[name].replace(old, new))

    @property
    def file(self):
        (only,) = self.cache.iterdir()
        return only


def forget():
    for name in [name for name in sys.modules if name.startswith("gadget")]:
        del sys.modules[name]
    cache._sources.cache_clear()
    cache._scan.cache_clear()


@pytest.fixture
def gadget(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(cache, "files_in_use", {})
    monkeypatch.setenv("MAREY_CACHE_DIR", str(tmp_path / "cache"))
    yield Gadget(tmp_path)
    forget()


@pytest.fixture
def warm(gadget):
    assert gadget.run() == (2, "compiler")
    assert gadget.run() == (2, "cache")
    return gadget


@pytest.mark.parametrize("edit", [("parts.py", "x +", "5 * x +"), ("constants.py", "1", "5")])
def test_an_edit_in_another_file_takes_effect(warm, edit):
    warm.edit(*edit)
    assert warm.run() == (6, "compiler")


def test_old_code_is_not_stored_as_that_of_a_newer_source(gadget):
    old = gadget.imported()
    gadget.edit("constants.py", "1", "5")
    assert old(1) == 2
    assert gadget.run() == (6, "compiler")


@pytest.mark.parametrize("damage", [lambda _: b"", lambda data: data[:-9], lambda data: data[:999] + b"?" + data[999:]])
def test_a_damaged_file_is_replaced(warm, damage):
    warm.file.write_bytes(damage(warm.file.read_bytes()))
    assert warm.run() == (2, "compiler")
    assert warm.run() == (2, "cache")


def test_one_kernels_file_cannot_pass_for_anothers(warm):
    first, contents = warm.file, warm.file.read_bytes()
    first.unlink()
    warm.edit("constants.py", "1", "5")
    warm.run()
    warm.file.write_bytes(contents)
    assert warm.run() == (6, "compiler")


@pytest.mark.parametrize(
    "expose",
    [
        lambda path: path.chmod(0o757),
        lambda path: path.chmod(0o775),
        pytest.param(lambda path: os.chown(path, 12345, -1), marks=needs_root),
    ],
)
@needs_modes
def test_what_others_can_change_is_never_loaded(warm, expose):
    expose(warm.file)
    assert warm.run() == (2, "compiler")
    assert warm.run() == (2, "cache")
    expose(warm.cache)
    with pytest.warns(UserWarning, match="other users can write"):
        assert warm.run() == (2, "compiler")


def test_a_generous_umask_exposes_nothing(gadget):
    umask = os.umask(0)
    try:
        assert [gadget.run()[1], gadget.run()[1]] == ["compiler", "cache"]
    finally:
        os.umask(umask)


@pytest.mark.parametrize("home", ["a file", "a relative path"])
def test_a_user_with_nowhere_to_write_compiles_in_memory(gadget, monkeypatch, tmp_path, home):
    for name in "MAREY_CACHE_DIR", "XDG_CACHE_HOME", "LOCALAPPDATA":
        monkeypatch.delenv(name, raising=False)
    move_home(monkeypatch, gadget.package / "whole.py" if home == "a file" else "nowhere")
    monkeypatch.chdir(tmp_path)
    before = set(tmp_path.rglob("*"))
    assert gadget.run() == (2, "compiler")
    assert set(tmp_path.rglob("*")) == before


def test_only_unused_kernels_are_deleted(warm, monkeypatch):
    monkeypatch.setattr(cache, "_MOST_FILES", 4)
    used = warm.file
    recent = [f"other-{number:032x}.bin" for number in range(3)]
    ages = {used.name: 40, "notes.bin": 99, f"old-{0:032}.bin": 31, ".marey-0123456789ab.bin": 31}
    for name, days in (ages | dict(zip(recent, (1, 2, 3), strict=True))).items():
        (warm.cache / name).touch()
        os.utime(warm.cache / name, (time.time() - days * DAY,) * 2)
    warm.run()
    warm.edit("constants.py", "1", "5")
    warm.run()
    left = {file.name for file in warm.cache.iterdir()}
    assert len(left) == 5
    assert left > {used.name, "notes.bin", *recent[:2]}


def test_processes_can_race_to_fill_an_empty_cache(gadget, tmp_path):
    script = """
        import os, pathlib, time
        from gadget.whole import advance
        pathlib.Path(f"{os.getpid()}.ready").touch()
        while len(list(pathlib.Path().glob("*.ready"))) < 3:
            time.sleep(0.001)
        print(advance(1))
    """
    racers = [start(script, cwd=tmp_path) for _ in range(3)]
    assert [finish(racer) for racer in racers] == [("2", "")] * 3
    assert gadget.file.name.startswith("advance")
    assert gadget.run() == (2, "cache")
