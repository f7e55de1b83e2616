"""Two single-thread Dask workers beside one."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from scenes import Sources
from timing import Entrant, Row, Step, versus

import marey

MODEL = """<robot name="mill">
  <link name="base"><visual><geometry><cylinder radius="0.3" length="0.6"/></geometry></visual></link>
  <link name="arm"><visual><origin xyz="0.5 0 0"/><geometry><sphere radius="0.25"/></geometry></visual></link>
  <joint name="turn" type="continuous">
    <parent link="base"/><child link="arm"/><origin xyz="0 0 0.5"/><axis xyz="0 0 1"/>
  </joint>
</robot>"""


def videos(count: int, seconds: float, model: Path) -> list:
    return [marey.VideoJob(model, model.with_name(f"{n}.mp4"), turntable=True, duration=seconds) for n in range(count)]


def data_set(model: Path) -> list:
    poses = [[n / 5] for n in range(32)]
    return [marey.DatasetJob(model, model.with_name("set"), joint_values=poses, cameras=8, size=(640, 480))]


CASES = {
    "Six videos of 90 frames at 1280x720": partial(videos, 6, 3),
    "One video of 600 frames at 1280x720": partial(videos, 1, 20),
    "A data set of 256 pictures at 640x480": data_set,
}


def batch(make_jobs: Callable[[Path], list], count: int) -> Step:
    """On `count` workers that have started and loaded the kernels. Each step has an empty folder."""
    from distributed import Client

    client = Client(n_workers=count, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0")

    def step(make_jobs: Callable[[Path], list] = make_jobs) -> None:
        with TemporaryDirectory() as folder:
            model = Path(folder, "mill.urdf")
            model.write_text(MODEL)
            jobs = make_jobs(model)
            assert len(marey.batch(jobs, client=client).made) == len(jobs)

    step(partial(videos, 2 * count, 0.1))
    return step


def workers(_: Sources) -> Iterator[Row]:
    for case, make_jobs in CASES.items():
        two, one = Entrant("marey", partial(batch, make_jobs, 2)), Entrant("one worker", partial(batch, make_jobs, 1))
        yield versus(case, two, one, target=1.7, rounds=2)
