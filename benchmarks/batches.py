"""Two single-thread Dask workers beside one: `pip install "marey[cluster]"`, then `python benchmarks/batches.py`.

Each timed run follows a short one, so that the workers have started and loaded the kernels.
"""

import tempfile
import time
from pathlib import Path

import marey

MODEL = """<robot name="mill">
  <link name="base"><visual><geometry><cylinder radius="0.3" length="0.6"/></geometry></visual></link>
  <link name="arm"><visual><origin xyz="0.5 0 0"/><geometry><sphere radius="0.25"/></geometry></visual></link>
  <joint name="turn" type="continuous">
    <parent link="base"/><child link="arm"/><origin xyz="0 0 0.5"/><axis xyz="0 0 1"/>
  </joint>
</robot>"""


def videos(model, folder, count, seconds):
    return [marey.VideoJob(model, folder / f"{n}.mp4", turntable=True, duration=seconds) for n in range(count)]


def data_set(model, folder):
    return [marey.DatasetJob(model, folder, joint_values=[[n / 5] for n in range(32)], cameras=8, size=(640, 480))]


CASES = {
    "Eight videos of 90 frames at 1280x720": lambda model, folder: videos(model, folder, 8, 3),
    "One video of 960 frames at 1280x720": lambda model, folder: videos(model, folder, 1, 32),
    "A data set of 256 pictures at 640x480": data_set,
}


def measure():
    """Give rows of (case, two workers' seconds, "one worker", its seconds)."""
    return [(case, two, "one worker", one) for case, two, one in zip(CASES, _times(2), _times(1), strict=True)]


def _times(workers):
    from distributed import Client

    local = {"n_workers": workers, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with tempfile.TemporaryDirectory() as scratch, Client(**local) as client:
        model = Path(scratch, "mill.urdf")
        model.write_text(MODEL)

        def timed(make_jobs):
            jobs, start = make_jobs(model, Path(tempfile.mkdtemp(dir=scratch))), time.perf_counter()
            assert len(marey.batch(jobs, client=client).made) == len(jobs)
            return time.perf_counter() - start

        timed(lambda model, folder: videos(model, folder, 2 * workers, 0.1))
        return [min(timed(make_jobs) for _ in range(2)) for make_jobs in CASES.values()]


if __name__ == "__main__":
    for case, ours, peer, theirs in measure():
        print(f"{case}: two workers {ours:.2f} s, {peer} {theirs:.2f} s ({theirs / ours:.2f}x)")
