from pathlib import Path

import pytest

from marey.batches import running

ROBOT = """<robot name="arm">
  <link name="base"><visual><geometry><box size="1 1 1"/></geometry></visual></link>
  <link name="arm"><visual><geometry><mesh filename="meshes/arm.obj"/></geometry></visual></link>
  <joint name="elbow" type="continuous">
    <parent link="base"/><child link="arm"/><origin xyz="0 0 1"/><axis xyz="0 0 1"/>
  </joint>
</robot>"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("meshes").mkdir()
    Path("runs/old").mkdir(parents=True)
    Path("arm.urdf").write_text(ROBOT)
    Path("meshes/arm.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 .3 0\nv 0 0 .5\nf 1 3 2\nf 1 2 4\nf 2 3 4\nf 1 4 3\n")
    for name, rows in {"runs/a.csv": 4, "runs/old/b.csv": 6, "long.csv": 500}.items():
        Path(name).write_text("elbow\n" + "".join(f"{row / 100}\n" for row in range(rows)))


class Inline(running.ProcessPool):
    """Workers without the cost of starting a process."""

    def submit(self, rank, function, *arguments):
        with running.ThreadPoolExecutor(1) as thread:
            return thread.submit(function, *arguments)


@pytest.fixture
def inline(monkeypatch):
    monkeypatch.setattr(running, "ProcessPool", Inline)


@pytest.fixture
def litter():
    """Hidden things, other than manifests."""

    def find():
        return [*Path().rglob(".marey-*"), *(path for path in Path().rglob(".marey/*") if path.suffix != ".json")]

    return find
