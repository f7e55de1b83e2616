"""One real job for an installed marey, plain or with an extra. Usage: python use_package.py (plain | EXTRA) ROBOT"""

import asyncio
import io
import re
import sys
from pathlib import Path

import av
import numpy as np
from PIL import Image

import marey

SIZE = 160, 120


def frames_of(video):
    with av.open(str(video)) as container:
        return np.array([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)])


def assert_no_driver():
    drivers = re.findall(r"lib(?:GL|EGL|OpenGL|OSMesa|vulkan|glfw)\S*", Path("/proc/self/maps").read_text())
    assert not drivers, drivers


def plain(robot):
    source, installed = Path(__file__).parents[1] / "src" / "marey", Path(marey.__file__).parent
    assert installed.is_relative_to(sys.prefix), installed
    data = [file.relative_to(source) for file in source.rglob("*.*") if file.suffix not in (".py", ".pyc")]
    assert not (missing := [file for file in data if not (installed / file).exists()]), missing
    for name in marey.__all__:
        getattr(marey, name)

    assert len(frames_of("marey-demo.mp4")) > 100
    assert (marey.render(marey.load(robot)).ids > 0).mean() > 0.01
    marey.record(marey.figure(), "walk.mp4", duration=0.1, size=SIZE)
    assert_no_driver()


def cluster(robot):
    from distributed import Client

    with Client(n_workers=1, threads_per_worker=1, dashboard_address=None) as client:
        assert marey.batch([marey.VideoJob(robot, "robot.mp4", duration=1, fps=10, size=SIZE)], client=client).made
    assert len(frames_of("robot.mp4")) >= 10


def logs(robot):
    import h5py
    import pyarrow.parquet
    from rosbags.rosbag1 import Writer
    from rosbags.typesys import Stores, get_typestore

    model, times = marey.load(robot), np.linspace(0, 1, 11)
    joint = model.joint_names[0]
    pyarrow.parquet.write_table(pyarrow.table({"time": times, joint: times}), "log.parquet")
    with h5py.File("log.hdf5", "w") as file:
        file["time"], file["joint_pos"], file["joint_names"] = times, times[:, None], [joint]
    store, kind = get_typestore(Stores.ROS1_NOETIC), "sensor_msgs/msg/JointState"
    with Writer("log.bag") as bag:
        topic = bag.add_connection("/joint_states", kind, typestore=store)
        for time in times:
            nanoseconds = round((1 + time) * 1e9)
            stamp = store.types["builtin_interfaces/msg/Time"](*divmod(nanoseconds, 10**9))
            header = store.types["std_msgs/msg/Header"](0, stamp, "")
            message = store.types[kind](header, [joint], np.array([time]), np.zeros(0), np.zeros(0))
            bag.write(topic, nanoseconds, store.serialize_ros1(message, kind))
    for log in "log.parquet", "log.hdf5", "log.bag":
        model.pose(clip := marey.load_motion(log, model), 0.5)
        assert np.isclose(model.joint_values[0], 0.5), log
    marey.record(model, "log.mp4", clip=clip, size=SIZE)
    assert np.ptp(frames_of("log.mp4"), axis=0).max() > 50


def mujoco(_):
    import marey.mujoco

    marey.mujoco.install()
    import mujoco

    Path("ball.xml").write_text('<mujoco><worldbody><geom size="1" rgba="1 0 0 1"/></worldbody></mujoco>')
    model = mujoco.MjModel.from_xml_path("ball.xml")
    mujoco.mj_forward(model, data := mujoco.MjData(model))
    with mujoco.Renderer(model, 120, 160) as renderer:
        renderer.update_scene(data)
        red, green, _ = renderer.render()[60, 80]
    assert red > 100 > green
    assert marey.render(marey.load("ball.xml"), size=SIZE).ids[60, 80] > 0
    assert_no_driver()


def notebook(robot):
    from IPython import InteractiveShell

    async def cell():
        widget = marey.view(marey.load(robot), size=SIZE)
        picture = Image.open(io.BytesIO(widget.canvas.picture))
        assert picture.size == SIZE and np.ptp(picture) > 50
        widget.close()

    InteractiveShell.instance().kernel = None  # which is how marey knows Jupyter
    asyncio.run(cell())


def viewer(robot):
    model = marey.load(robot)
    with marey.view(model, size=SIZE, block=False) as window:
        window.update()
        assert np.ptp(window.frame.rgb) > 50
    software, opengl = (marey.render(model, size=SIZE, backend=backend).ids for backend in ("software", "opengl"))
    assert software.any() and (software == opengl).mean() > 0.99


if __name__ == "__main__":
    globals()[sys.argv[1]](sys.argv[2])
