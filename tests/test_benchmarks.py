"""The benchmarks still run. Nothing here looks at a time."""

import importlib
import re
import shutil
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks need Linux")


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    names = [path.stem for path in ROOT.glob("benchmarks/*.py")]
    namesakes = {name: sys.modules.pop(name) for name in names if name in sys.modules}  # Folders of the tests.
    yield SimpleNamespace(**{name: importlib.import_module(name) for name in names})
    for name in names:
        del sys.modules[name]
    sys.modules.update(namesakes)


@pytest.fixture
def tiny(bench):
    return replace(bench.scenes.RECIPES["textured"], size=(64, 48), triangles=600, frames=3)


def test_every_group_lists_its_cases_and_has_a_place_on_the_page(bench, monkeypatch):
    def skip_all(*entrants, rounds):
        return [bench.timing.Result(entrant.name, trouble="skipped") for entrant in entrants]

    monkeypatch.setattr(bench.timing, "race", skip_all)
    monkeypatch.setattr(bench.jobs, "race", skip_all)
    for name, group in bench.run.GROUPS.items():
        assert {row.trouble[:7] for row in group(bench.scenes.Sources())} == {"skipped"}
        assert f"<!-- {name} -->" in bench.report.PAGE.read_text("utf-8")


def test_mareys_frames_move_and_are_told_apart(bench, tiny):
    step = bench.renderers.marey_frames(tiny)
    first, second = step(), step()
    assert (first != second).any()
    assert bench.renderers.same_picture(first, bench.renderers.marey_frames(tiny, samples=4)())
    assert not bench.renderers.same_picture(first, bench.renderers.marey_frames(replace(tiny, seed=1))())


def test_mareys_jobs_run(bench, tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(bench.jobs, "VIEWS", 3)
    (tmp_path / "mill.urdf").write_text(bench.batches.MODEL)
    real = bench.scenes.Real(bench.scenes.Sources(tmp_path), "mill.urdf", tiny.size, frames=3)
    for step in (bench.jobs.marey_cameras(tiny), bench.jobs.marey_poses(real), bench.renderers.marey_defaults(real)):
        assert step().shape == (48, 64, 3)
    assert real().poses.shape == (3, 3, 4, 4)
    assert np.isfinite(real().poses).all()
    short, long = (bench.jobs.marey_video(tiny, count, tmp_path / f"{count}.mp4")() for count in (3, 5))
    assert bench.jobs.same_video(short, short)
    assert not bench.jobs.same_video(short, long)


def test_a_race_checks_answers_and_says_why_it_skips(bench):
    def entrant(prepare, *arguments, **options):
        return bench.timing.Entrant("rival", partial(prepare, *arguments, **options))

    versus = partial(bench.timing.versus, "case", agree=bench.timing.same_numbers, rounds=1)
    ours = entrant(bench.transforms.turning, 1, 1, peer=False)
    absent = entrant(importlib.import_module, "no_such_peer")
    assert versus(ours, absent, entrant(bench.transforms.turning, 1, 1, peer=True)).trouble == ""
    assert versus(ours, entrant(bench.transforms.moving, 1, peer=False)).trouble == "failed: rival gives another answer"
    assert versus(ours, absent).trouble == "skipped: no_such_peer is not installed"
    assert "needs --models" in versus(entrant(bench.motion.marey_urdf, bench.scenes.Sources()), ours).trouble


def test_a_rewrite_keeps_other_groups_and_lists_shortfalls(bench, tmp_path, monkeypatch):
    monkeypatch.setattr(bench.report, "_chart", lambda *_: None)
    page, Result = Path(shutil.copy(bench.report.PAGE, tmp_path)), bench.timing.Result
    others = partial(re.findall, r"<!-- frames -->.*?<!-- end -->", flags=re.DOTALL)
    before = others(page.read_text("utf-8"))
    rows = [
        ("Dawdle", Result("marey", 2), Result("hare", 0.5), 3),
        ("Stroll", Result("marey", 2), Result("a tenth as far", 0.196), 0.1),
        ("Amble", Result("marey", 2), Result("SciPy", 1), 0.4),
    ]
    bench.report.rewrite(page, {"nodes": [bench.timing.Row(*row) for row in rows]})
    text = page.read_text("utf-8")
    assert "| Dawdle | 2.00 s | hare: 500 ms | 0.25x | 3x, missed |" in text
    assert "| Dawdle | hare | 0.25x | 3x |" in text
    assert "| Amble | SciPy | 0.50x | 0.4x |" in text
    assert text.count("Stroll") == 1
    assert others(text) == before
