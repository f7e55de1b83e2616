"""A real scheduler and two workers, on loopback."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from batches.helpers import visible
from click.testing import CliRunner
from distributed import Client, LocalCluster

import marey
from marey.cli.main import commands


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A client, and its workers' processes, which have another working folder than the tests."""
    elsewhere = tmp_path_factory.mktemp("workers")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(n_workers=0, **local) as scheduler, Client(scheduler, set_as_default=False) as client:
        line = f"-m dask worker {scheduler.scheduler_address} --nthreads 1 --no-nanny --no-dashboard --host 127.0.0.1"
        line += " --dashboard-address 127.0.0.1:0"
        workers = [subprocess.Popen([sys.executable, *line.split()], cwd=elsewhere) for _ in range(2)]
        try:
            client.wait_for_workers(2, timeout=120)
            yield client, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_a_killed_worker_loses_nothing(cluster, decode, litter):
    client, workers = cluster

    def jobs(folder):
        return [
            marey.VideoJob("arm.urdf", f"{folder}/long.mp4", motion="long.csv", fps=60, size=(160, 120)),
            marey.VideoJob("arm.urdf", f"{folder}/bad.mp4", motion="none.csv"),
            marey.DatasetJob("arm.urdf", f"{folder}/set", motion="runs/old/b.csv", cameras=6, size=(64, 48)),
        ]

    def kill_one(done, total):
        if total > 3 + 2 and workers[0].poll() is None:  # the video has been split
            wait_until(lambda: len(list(Path("dask").glob(".marey/*/*/.marey-*.mp4"))) == 2)  # both are encoding
            workers[0].kill()
            workers[0].wait()

    with pytest.warns(UserWarning, match="none.csv"):
        report = marey.batch(jobs("dask"), client=client, progress=kill_one)
    with pytest.warns(UserWarning, match="none.csv"):
        marey.batch(jobs("local"), workers=2)
    assert workers[0].poll() is not None and not litter()
    assert [[path.name for path in paths] for paths in (report.made, report.failed)] == [
        ["long.mp4", "set"],
        ["bad.mp4"],
    ]
    assert len(decode("dask/long.mp4")) == 999
    np.testing.assert_array_equal(decode("dask/long.mp4"), decode("local/long.mp4"))
    files = [path.relative_to("local") for path in Path("local/set").glob("[!.]*/*")]
    assert len(files) == 4 * 36 and all(("dask" / file).read_bytes() == ("local" / file).read_bytes() for file in files)


def test_workers_stop_and_clear_up_after_ctrl_c(cluster, litter):
    def interrupt(done, total):
        if done:
            wait_until(lambda: any(Path().glob("set/.marey/*/*/rgb/*.png")))
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        marey.batch([marey.DatasetJob("arm.urdf", "set", motion="long.csv")], client=cluster[0], progress=interrupt)
    wait_until(lambda: not any(cluster[0].run(lambda dask_worker: dask_worker.state.executing_count).values()))
    assert not litter() and not Path("set/rgb").exists()


def test_a_varied_scene_is_the_same_as_on_this_machine(cluster, inline):
    def vary(scene, random):
        scene.add(arm := marey.load("arm.urdf"))  # from the caller's working folder
        arm.position = random.uniform(-2, 2, 3)

    def jobs(folder):
        options = {"vary": vary, "count": 34, "formats": "coco", "size": (32, 24)}
        return [marey.DatasetJob(marey.Scene(marey.load("arm.urdf")), folder, **options)]

    assert marey.batch(jobs("dask"), client=cluster[0]).made and marey.batch(jobs("local")).made
    assert visible("dask") == visible("local")


def test_the_command_takes_an_address(cluster, decode):
    line = f"batch arm.urdf --motion runs -o out --size 64x48 --scheduler {cluster[0].scheduler.address}"
    result = CliRunner().invoke(commands, line.split())
    assert result.exit_code == 0, result.output
    assert (len(decode("out/a.mp4")), len(decode("out/old/b.mp4"))) == (4, 6)
