"""The few standard ROS messages that a motion needs, read straight from their bytes.

Their fields have never changed. A bag's own definitions are not used, since rosbags would generate code from them.
"""

import struct
from collections.abc import Callable, Iterator
from operator import itemgetter
from typing import NamedTuple

JOINT_STATE = "sensor_msgs/msg/JointState"
TRANSFORMS = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")
ODOMETRY = "nav_msgs/msg/Odometry"
POSES = (ODOMETRY, "geometry_msgs/msg/PoseStamped", "geometry_msgs/msg/PoseWithCovarianceStamped")
IMAGE, COMPRESSED_IMAGE = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
STAMP = slice(4, 12)
"""Where a message's stamp is: after ROS 1's sequence number, or after the four bytes that open CDR."""


class Pose(NamedTuple):
    """Of the frame `child` in the frame `parent`: x, y and z, then a quaternion's x, y, z and w."""

    stamp: int
    parent: str
    child: str
    values: tuple[float, ...]


class Cursor:
    """Reads one message's fields in turn, as ROS 1 packs them or as ROS 2 aligns them in CDR."""

    def __init__(self, data: bytes, is_ros1: bool) -> None:
        self._data, self._is_ros1 = data, is_ros1
        self.at = 0 if is_ros1 else 4
        self.order = "<" if is_ros1 or data[1:2] != b"\0" else ">"

    def skip(self, count: int, size: int) -> slice:
        """Pass `count` values of `size` bytes each, and say where they are."""
        if count and not self._is_ros1:
            self.at += (4 - self.at) % size
        start, self.at = self.at, self.at + count * size
        if self.at > len(self._data):
            raise ValueError("a message is cut short or damaged")
        return slice(start, self.at)

    def numbers(self, code: str, count: int = 1) -> tuple:
        return struct.unpack(f"{self.order}{count}{code}", self._data[self.skip(count, struct.calcsize(code))])

    def count(self) -> int:
        return self.numbers("I")[0]

    def blob(self) -> bytes:
        return self._data[self.skip(self.count(), 1)]

    def text(self) -> str:
        return self.blob().rstrip(b"\0").decode(errors="replace")

    def header(self) -> tuple[int, str]:
        """The stamp in nanoseconds, and the frame."""
        *_, whole, part = self.numbers("I", 3 if self._is_ros1 else 2)
        return whole * 10**9 + part, self.text()


def joint_state(cursor: Cursor) -> tuple[tuple[str, ...], slice]:
    """The names that have positions, and where those are."""
    cursor.header()
    names = tuple(cursor.text() for _ in range(cursor.count()))
    count = min(cursor.count(), len(names))
    return names[:count], cursor.skip(count, 8)


def pose(cursor: Cursor, message_type: str) -> Pose:
    """That of a message of one of the types in `POSES`, or the next in one of `TRANSFORMS`."""
    has_child = message_type in (*TRANSFORMS, ODOMETRY)
    return Pose(*cursor.header(), cursor.text() if has_child else "", cursor.numbers("d", 7))


class TransformFilter:
    """Reads those transforms whose child frames are `wanted`.

    Most are of links that joints move, and a publisher names the same frames in every message. So each layout is
    parsed once, and known again by its frames' names.
    """

    def __init__(self, wanted: Callable[[str], bool], is_ros1: bool) -> None:
        self._wanted, self._is_ros1 = wanted, is_ros1
        self._layouts: dict[int, tuple[itemgetter, object, list[int]]] = {}

    def __call__(self, data: bytes) -> Iterator[Pose]:
        layout, cursor = self._layouts.get(len(data)), Cursor(data, self._is_ros1)
        if layout is None or layout[0](data) != layout[1]:
            layout = self._layouts[len(data)] = self._layout_of(data)
        for start in layout[2]:
            cursor.at = start
            yield pose(cursor, TRANSFORMS[0])

    def _layout_of(self, data: bytes) -> tuple[itemgetter, object, list[int]]:
        """What picks out the count and the names, what it picks here, and where each wanted transform starts."""
        cursor, starts = Cursor(data, self._is_ros1), []
        count = cursor.count()
        telling = [slice(0, cursor.at)]
        for _ in range(count):
            start, after_stamp = cursor.at, cursor.skip(3 if self._is_ros1 else 2, 4).stop
            cursor.text()
            starts += [start] * self._wanted(cursor.text())
            telling.append(slice(after_stamp, cursor.at))
            cursor.skip(7, 8)
        return itemgetter(*telling), itemgetter(*telling)(data), starts
