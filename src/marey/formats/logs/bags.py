"""ROS 1 bags, and ROS 2 bags in SQLite or MCAP. Only the topics that are needed are read, a message at a time."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from rosbags import rosbag1, rosbag2

from marey import inputs, limits
from marey.formats.errors import note, reading
from marey.formats.logs import images, messages, transforms
from marey.formats.logs.columns import Column, Columns
from marey.formats.logs.joint_states import Clock, Stream, joint_columns, of_topics
from marey.formats.logs.log import Entry, ImageStream, Log
from marey.formats.logs.messages import JOINT_STATE, STAMP, Cursor, Pose
from marey.formats.logs.options import STILL, LogOptions
from marey.formats.logs.vocabulary import Vocabulary
from marey.formats.resources import check_file
from marey.motion.model import Model
from marey.motion.names import listed

_USUAL_TOPIC = "/joint_states"
_IMAGES = {messages.IMAGE: images.from_image, messages.COMPRESSED_IMAGE: images.from_compressed_image}


class Bag(Log):
    heading, has_topics = "Topics", True

    def __init__(self, path: Path) -> None:
        path = path.parent if path.name == "metadata.yaml" else path
        if inputs.is_folder(path):
            for pattern in "metadata.yaml", "*.db3", "*.mcap", "*.zstd":
                for file in inputs.glob(path, pattern):
                    with reading(file.name):
                        check_file(file)
        self._is_ros1 = path.suffix.lower() == ".bag" and not inputs.is_folder(path)
        self.kind = "a ROS 1 bag" if self._is_ros1 else "a ROS 2 bag"
        self._stack = ExitStack()
        with _in_its_own_words():
            self._reader: Any = self._stack.enter_context((rosbag1 if self._is_ros1 else rosbag2).Reader(path))
        self._topics: dict[str, list[Any]] = {}
        """The connections that have messages: one for each publisher in ROS 1."""
        for connection in sorted(self._reader.connections, key=lambda each: each.topic):
            if connection.msgcount:
                self._topics.setdefault(_absolute(connection.topic), []).append(connection)

    def close(self) -> None:
        self._stack.close()

    def columns(self, episode: str | None, vocabulary: Vocabulary, options: LogOptions) -> Columns:
        if options.keys:
            raise ValueError("key= (--key) chooses an array, and a bag has none; choose with topic= (--topic)")
        streams = self._chosen_streams(vocabulary, options)
        clock = Clock(streams, options.clock)
        columns = Columns(joint_columns(streams, clock), place="message {}".format)
        if options.base not in (None, STILL):
            columns.others, columns.base_link = self._base(str(options.base), vocabulary.model, clock)
        return columns

    def entries(self, episode: str | None) -> list[Entry]:
        entries, seconds = [], self._reader.duration * 1e-9
        for topic, connections in self._topics.items():
            count, kind = sum(each.msgcount for each in connections), connections[0].msgtype
            names = [name for stream in self._streams([topic]) for name in stream.names] if kind == JOINT_STATE else []
            what = f"{kind.replace('/msg/', '/')}, {count:,} message{'s' * (count > 1)}"
            rate = (count - 1) / seconds if count > 1 and seconds > 1e-6 else None
            entries.append(Entry(topic, what, rate, tuple(dict.fromkeys(names))))
        return entries

    def cameras(self, episode: str | None) -> list[str]:
        return self._of_type(*_IMAGES)

    def camera(self, name: str, episode: str | None, vocabulary: Vocabulary, options: LogOptions) -> ImageStream:
        def decoded(first: int) -> Iterator[np.ndarray]:
            for connection, _, data in islice(self._messages([name]), first, None):
                cursor = Cursor(data, self._is_ros1)
                cursor.header()
                yield _IMAGES[connection.msgtype](cursor)

        read = [(receipt, Cursor(data, self._is_ros1).header()[0]) for _, receipt, data in self._messages([name])]
        receipts, stamps = np.array(read).T
        if self._of_type(JOINT_STATE):
            times = Clock(self._chosen_streams(vocabulary, options), options.clock).of_others(receipts, stamps)
        else:  # The motion was logged elsewhere, so the times count from the start of the bag.
            clock = Clock([Stream(name, (), receipts, stamps, np.empty(0))], options.clock)
            times = clock.of_joints(receipts, stamps) + (receipts[0] - self._reader.start_time) * 1e-9
        return ImageStream(np.maximum.accumulate(times), decoded)

    def _of_type(self, *types: str) -> list[str]:
        return [topic for topic, connections in self._topics.items() if connections[0].msgtype in types]

    def _messages(self, topics: list[str]) -> Iterator[tuple[Any, int, bytes]]:
        """Each with its connection and its time of receipt."""
        if topics:  # rosbags takes none for all
            with _in_its_own_words():
                yield from self._reader.messages([each for topic in topics for each in self._topics[topic]])

    def _chosen_streams(self, vocabulary: Vocabulary, options: LogOptions) -> list[Stream]:
        candidates = self._of_type(JOINT_STATE)
        topics = list(dict.fromkeys(_absolute(topic.partition("#")[0]) for topic in options.topics))
        if not candidates:
            raise ValueError(f"it has no JointState messages; its topics are {listed(self._topics, 30) or 'none'}")
        if wrong := [topic for topic in topics if topic not in candidates]:
            raise ValueError(f"it has no JointState messages on {wrong[0]!r}, only on {listed(candidates)}")
        topics = topics or self._usual_topics(candidates, vocabulary)
        if not (streams := of_topics(self._streams(topics), options.topics)):
            raise ValueError(f"no message on {listed(topics)} has both names and positions")
        return streams

    def _usual_topics(self, candidates: list[str], vocabulary: Vocabulary) -> list[str]:
        """/joint_states, or else all the topics that move the model, so long as each moves other joints."""
        if len(candidates) == 1:
            return candidates
        joints = {
            topic: {name for stream in self._streams([topic], 100) for name in stream.names if vocabulary.moves(name)}
            for topic in candidates
        }
        moving = [topic for topic in candidates if joints[topic]]
        if _USUAL_TOPIC in (moving or candidates):
            if more := [topic for topic in moving if joints[topic] - joints[_USUAL_TOPIC]]:
                note(None, f"only {_USUAL_TOPIC} is read; to add {listed(more)}, give each with topic= (--topic)")
            return [_USUAL_TOPIC]
        if moving and sum(map(len, joints.values())) == len(set().union(*joints.values())):
            return moving
        raise ValueError(f"it has joint states on {listed(moving or candidates)}; choose with topic= (--topic)")

    def _streams(self, topics: list[str], most: int | None = None) -> list[Stream]:
        """The JointState messages on some topics, or only the first `most`."""
        gathered: dict[tuple[Any, ...], tuple[list[int], bytearray, bytearray]] = {}
        # A publisher's messages differ only in their stamps and numbers, so each layout is parsed once.
        layouts: dict[tuple[int, int], tuple[bytes, slice, tuple[list[int], bytearray, bytearray]]] = {}
        for connection, receipt, data in islice(self._messages(topics), most):
            layout = layouts.get((connection.id, len(data)))
            if layout is None or not data.startswith(layout[0], STAMP.stop):
                with reading(connection.topic):
                    names, where = messages.joint_state(cursor := Cursor(data, self._is_ros1))
                key = _absolute(connection.topic), connection.id, names, cursor.order
                rows = gathered.setdefault(key, ([], bytearray(), bytearray()))
                layout = layouts[connection.id, len(data)] = data[STAMP.stop : where.start], where, rows
            _, where, (receipts, stamps, positions) = layout
            receipts.append(receipt)
            stamps += data[STAMP]
            positions += data[where]

        streams, counts = [], Counter[str]()
        for (topic, _, names, order), (receipts, stamps, positions) in gathered.items():
            if names:
                limits.check("frames", len(receipts), limits.FRAMES)
                counts[topic] += 1
                nanoseconds = np.frombuffer(stamps, f"{order}u4").reshape(-1, 2) @ np.array([10**9, 1], np.int64)
                values = np.frombuffer(positions, f"{order}f8").reshape(-1, len(names))
                streams.append(Stream(f"{topic}#{counts[topic]}", names, np.array(receipts), nanoseconds, values))
        return streams

    def _base(self, source: str, model: Model, clock: Clock) -> tuple[list[Column], str | None]:
        """`source` is a topic of poses, "odom" for the only odometry, or "tf", perhaps with ":" and the fixed frame."""
        name, _, fixed = source.partition(":")
        trees, poses = self._of_type(*messages.TRANSFORMS), self._of_type(*messages.POSES)
        if trees and (name == "tf" or _absolute(name) in trees):
            own = [topic for topic in trees if topic.removesuffix("_static") == _absolute(name)]
            found = self._transforms(own or trees, transforms.may_carry(model))
            return transforms.from_tree(found, fixed.lstrip("/"), model, clock)
        topics = [topic for topic in poses if topic == _absolute(name)]
        if not topics and name in ("odom", "odometry"):
            topics = self._of_type(messages.ODOMETRY)
        if len(topics) != 1:
            if not (choices := listed(["tf"] * bool(trees) + poses)):
                raise ValueError(f"the base cannot come from {source!r}: it has no transforms, odometry or poses")
            raise ValueError(f"{source!r} is not one topic of poses; the base can come from {choices}")
        return transforms.from_odometry(list(self._poses(topics)), model, clock)

    def _poses(self, topics: list[str]) -> Iterator[tuple[int, Pose]]:
        for connection, receipt, data in self._messages(topics):
            yield receipt, messages.pose(Cursor(data, self._is_ros1), connection.msgtype)

    def _transforms(self, topics: list[str], wanted: Callable[[str], bool]) -> Iterator[tuple[int, Pose]]:
        read = messages.TransformFilter(wanted, self._is_ros1)
        return ((receipt, pose) for _, receipt, data in self._messages(topics) for pose in read(data))


def _absolute(topic: str) -> str:
    return "/" + topic.lstrip("/")


@contextmanager
def _in_its_own_words() -> Iterator[None]:
    try:
        yield
    except (rosbag1.ReaderError, rosbag2.ReaderError) as error:
        raise ValueError(f"it cannot be read as a bag: {error}") from error
