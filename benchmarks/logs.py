"""The joint states of a large bag that is mostly images."""

import fcntl
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scenes import Sources
from timing import Entrant, Result, Row, Step, same_numbers, versus

JOINTS = [f"joint_{number}" for number in range(14)]
HEIGHT, WIDTH, STATES_FOR_EACH_IMAGE, NANOSECONDS_APART = 480, 640, 10, 3_333_333
KINDS = {"ROS 1 bag": "ros1", "SQLite bag": "SQLITE3", "MCAP bag": "MCAP"}


def write_bag(folder: Path, kind: str, seed: int, size: float = 1e9) -> Path:
    """Raw images at 30 Hz and joint states at 300 Hz. Whichever entrant comes first writes it."""
    from rosbags import rosbag1, rosbag2
    from rosbags.typesys import Stores, get_typestore

    is_ros1, rng = kind == "ros1", np.random.default_rng(seed)
    path, store = (
        folder / ("a.bag" if is_ros1 else "a"),
        get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.LATEST),
    )
    serialise = store.serialize_ros1 if is_ros1 else store.serialize_cdr
    Image, State, Header, Time = (
        store.types[name.replace("/", "/msg/")]
        for name in ("sensor_msgs/Image", "sensor_msgs/JointState", "std_msgs/Header", "builtin_interfaces/Time")
    )
    pixels = rng.integers(0, 256, HEIGHT * WIDTH * 3, np.uint8)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if path.exists():
            return path
        options = {} if is_ros1 else {"version": 9, "storage_plugin": rosbag2.StoragePlugin[kind]}
        with (rosbag1 if is_ros1 else rosbag2).Writer(path, **options) as writer:
            states = writer.add_connection("/joint_states", State.__msgtype__, typestore=store)
            images = writer.add_connection("/image", Image.__msgtype__, typestore=store)
            for row in range(int(size / pixels.size + 1) * STATES_FOR_EACH_IMAGE):
                time = 10**18 + row * NANOSECONDS_APART
                header = Header(*[row] * is_ros1, Time(*divmod(time, 10**9)), "")
                state = State(header, JOINTS, *rng.uniform(-1, 1, (3, len(JOINTS))))
                writer.write(states, time, serialise(state, states.msgtype))
                if row % STATES_FOR_EACH_IMAGE == 0:
                    image = Image(header, HEIGHT, WIDTH, "rgb8", 0, 3 * WIDTH, pixels)
                    writer.write(images, time, serialise(image, images.msgtype))
    return path


def marey_bag(*bag: object) -> Step:
    import marey

    path, links = write_bag(*bag), [marey.Node() for _ in range(len(JOINTS) + 1)]
    for parent, child in pairwise(links):
        parent.add(child)
    robot = marey.Model(links[0], joints=map(marey.Joint, JOINTS, links[1:]))
    return lambda: np.hstack([track.keys for track in marey.load_motion(path, robot).tracks])


def rosbags_bag(*bag: object) -> Step:
    from rosbags.highlevel import AnyReader

    path = write_bag(*bag)

    def step() -> np.ndarray:
        with AnyReader([path]) as reader:
            messages = reader.messages([each for each in reader.connections if each.topic == "/joint_states"])
            return np.array([reader.deserialize(data, each.msgtype).position for each, _, data in messages])

    return step


def bags(sources: Sources) -> Iterator[Row]:
    for name, kind in KINDS.items():
        with TemporaryDirectory() as folder:
            bag = Path(folder), kind, sources.seed
            ours, peer = Entrant("marey", partial(marey_bag, *bag)), Entrant("rosbags", partial(rosbags_bag, *bag))
            yield (row := versus(f"Joint states of a 1 GB {name}", ours, peer, target=1, agree=same_numbers, rounds=3))
        memory = replace(row.ours, value=row.ours.peak_bytes / 1e6)
        yield Row("Peak memory for those", memory, Result("budget", 200), target=1, unit="MB")
