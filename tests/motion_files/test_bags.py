"""Bags that rosbags writes, with its own serialisers."""

import io
import math
import random

import numpy as np
import pytest
from click.testing import CliRunner
from motion_files.samples import played, robot
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

import marey
from marey.cli.main import commands
from marey.cli.summary import log_summary
from marey.formats.errors import LoadNote
from marey.formats.motion_files import camera_stream

KINDS = ["ros1", "sqlite", "mcap"]
TIMES = np.arange(11) / 10
STAMPED, RECEIVED = 500, 1_700_000_000
ROS1, ROS2 = get_typestore(Stores.ROS1_NOETIC), get_typestore(Stores.ROS2_HUMBLE)
ROS1.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage"))


class Recorder:
    """Gathers messages, whose header stamps are on another clock than their times of receipt."""

    def __init__(self, folder, kind):
        self.folder, self.kind, self.store, self.rows = folder, kind, ROS1 if kind == "ros1" else ROS2, []

    def new(self, name, *fields, **named):
        return self.store.types[name.replace("/", "/msg/")](*fields, **named)

    def header(self, time, frame=""):
        stamp = self.new("builtin_interfaces/Time", *divmod(round((STAMPED + time) * 1e9), 10**9))
        return self.new("std_msgs/Header", *[7] * (self.kind == "ros1"), stamp, frame)

    def add(self, topic, time, message):
        self.rows.append((RECEIVED * 10**9 + round(time * 1e9), topic, message))

    def joints(self, time, topic="/joint_states", stamp=None, **values):
        header, positions = self.header(time if stamp is None else stamp), np.array([*values.values()], float)
        self.add(
            topic, time, self.new("sensor_msgs/JointState", header, [*values], positions, 9 + positions, positions[:0])
        )

    def walk(self, **options):
        for time in TIMES:
            self.joints(time, knee=-2 * time, hip=time, **options)

    def transform(self, time, parent, child, place, yaw, topic="/tf"):
        turn = self.new("geometry_msgs/Quaternion", 0, 0, math.sin(yaw / 2), math.cos(yaw / 2))
        move = self.new("geometry_msgs/Transform", self.new("geometry_msgs/Vector3", *place), turn)
        stamped = self.new("geometry_msgs/TransformStamped", self.header(time, parent), child, move)
        self.add(topic, time, self.new("tf2_msgs/TFMessage", [stamped]))

    def save(self, compression=None, **serialising):
        if self.kind == "ros1":
            writer, serialise = rosbag1.Writer(path := self.folder / "a.bag"), self.store.serialize_ros1
        else:
            plugin = rosbag2.StoragePlugin.MCAP if self.kind == "mcap" else rosbag2.StoragePlugin.SQLITE3
            writer = rosbag2.Writer(path := self.folder / "bag", version=9, storage_plugin=plugin)
            serialise = self.store.serialize_cdr
        if compression:
            writer.set_compression(*compression)
        with writer:
            kinds = {topic: message.__msgtype__ for _, topic, message in self.rows}
            connections = {
                topic: writer.add_connection(topic, kind, typestore=self.store) for topic, kind in kinds.items()
            }
            for time, topic, message in sorted(self.rows, key=lambda row: row[0]):
                writer.write(connections[topic], time, serialise(message, kinds[topic], **serialising))
        return path


@pytest.fixture(params=KINDS)
def bag(request, tmp_path):
    return Recorder(tmp_path, request.param)


@pytest.fixture
def mcap(tmp_path):
    return Recorder(tmp_path, "mcap")


def check(path, leg, **options):
    clip = marey.load_motion(path, leg, **options)
    assert clip.duration == pytest.approx(1)
    assert_allclose(played(leg, clip, [0.2, 0.75]), [(0.2, -0.4), (0.75, -1.5)])


def test_a_bag_plays_from_its_folder_or_any_of_its_files(bag, leg):
    bag.walk()
    path = bag.save()
    for each in [path, *(path.iterdir() if path.is_dir() else ())]:
        check(each, leg)
    assert "/joint_states  sensor_msgs/JointState, 11 messages  10 Hz\n      knee, hip" in log_summary(str(path), None)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("ros1", {"compression": [rosbag1.Writer.CompressionFormat.LZ4]}),
        ("sqlite", {"compression": (rosbag2.CompressionMode.FILE, rosbag2.CompressionFormat.ZSTD)}),
        ("sqlite", {"compression": (rosbag2.CompressionMode.MESSAGE, rosbag2.CompressionFormat.ZSTD)}),
        ("mcap", {"little_endian": False}),
    ],
)
def test_compressed_and_big_endian_bags_play(tmp_path, leg, kind, options):
    (bag := Recorder(tmp_path, kind)).walk()
    check(bag.save(**options), leg)


def test_publishers_are_merged_by_name(bag, leg):
    for at, time in enumerate(TIMES):
        bag.joints(time, **({"hip": time, "toe": 1} if at % 2 else {"toe": 1, "hip": time}))
        bag.joints(time)
    for time in 0, 0.33, 1:
        bag.joints(time, knee=-2 * time)
    with pytest.warns(LoadNote, match="skipped 'toe'"):
        check(bag.save(), leg)


def test_a_publisher_of_defaults_gives_way(mcap, leg):
    mcap.walk()
    for time in TIMES[:-1]:
        mcap.joints(time + 0.05, hip=0, knee=0)
    with pytest.warns(LoadNote, match="constant values of /joint_states#2"):
        check(mcap.save(), leg)


def test_publishers_that_disagree_must_be_chosen_from(mcap, leg):
    mcap.walk()
    for time in TIMES[:-1]:
        mcap.joints(time + 0.05, hip=-time)
    path = mcap.save()
    with pytest.raises(marey.LoadError, match=r"disagree about 'hip'.*--topic"):
        marey.load_motion(path, leg)
    check(path, leg, topic="/joint_states#1")


def test_degrees_are_refused_but_a_wheel_may_pass_its_limits(mcap, leg):
    mcap.joints(0, hip=90)
    with pytest.raises(marey.LoadError, match="--degrees"):
        marey.load_motion(path := mcap.save(), leg)
    wheel = robot(("hip", None, {"lower": -3.14, "upper": 3.14}))
    with pytest.warns(LoadNote, match="far past"):
        assert played(wheel, marey.load_motion(path, wheel), [0]) == 90


def test_a_silent_publisher_holds_its_joints(mcap, leg):
    mcap.walk()
    mcap.joints(9, knee=0, hip=0)
    assert_allclose(played(leg, marey.load_motion(mcap.save(), leg), [5, 9]), [(1, -2), (0, 0)])


@pytest.mark.parametrize(
    "stamp",
    [
        lambda time: -STAMPED,
        lambda time: time % 0.5,
        lambda time: time + 120 * (time > 0.45),
        lambda time: time or -STAMPED,
    ],
)
def test_unsound_stamps_give_way_to_the_times_of_receipt(mcap, leg, stamp):
    for time in TIMES:
        mcap.joints(time, stamp=stamp(time), hip=time, knee=-2 * time)
    with pytest.warns(LoadNote, match="times of receipt"):
        check(mcap.save(), leg)


def test_sound_stamps_are_preferred(mcap, leg):
    for time in TIMES:
        mcap.joints(3 * time, stamp=time, hip=time, knee=-2 * time)
    check(path := mcap.save(), leg)
    assert marey.load_motion(path, leg, clock="receipt").duration == pytest.approx(3)


def test_topics_are_merged_only_if_they_move_different_joints(mcap, leg):
    for time in TIMES:
        mcap.joints(time, "/a", hip=time)
        mcap.joints(time, "/b", knee=-2 * time)
        mcap.joints(time, "/other", wing=1, hip2=0)
    check(path := mcap.save(), leg)
    check(path, leg, topic=["a", "/b"])
    with pytest.raises(marey.LoadError, match="only on /a, /b, /other"):
        marey.load_motion(path, leg, topic="/c")


def test_a_leader_and_a_follower_must_be_chosen_from(mcap, leg):
    mcap.walk(topic="/leader")
    mcap.walk(topic="/follower")
    with pytest.raises(marey.LoadError, match=r"/follower, /leader.*--topic"):
        marey.load_motion(mcap.save(), leg)


def test_the_base_comes_from_tf_or_odometry_on_request(bag):
    model = robot(("mount", None, {"kind": "fixed"}), ("hip", "mount", {}), ("knee", "hip", {}))
    bag.walk()
    bag.transform(-3, "map", "odom", (10, 0, 0), math.pi / 2, "/tf_static")
    for time in TIMES:
        bag.transform(time, "odom", "/robot/mount_link", (time, 0, 0.3), time)
        bag.transform(time, "mount_link", "hip_link", (5, 5, 5), 0)
        point, turn = bag.new("geometry_msgs/Point", time, 0, 0), bag.new("geometry_msgs/Quaternion", 0, 0, 0, 1)
        pose = bag.new("geometry_msgs/PoseWithCovariance", bag.new("geometry_msgs/Pose", point, turn), np.zeros(36))
        still = bag.new("geometry_msgs/Twist", *[bag.new("geometry_msgs/Vector3", 0, 0, 0)] * 2)
        twist = bag.new("geometry_msgs/TwistWithCovariance", still, np.zeros(36))
        bag.add("/wheels", time, bag.new("nav_msgs/Odometry", bag.header(time + 300, "odom"), "base", pose, twist))
    path = bag.save()
    for base, (x, y, yaw) in {
        None: (0, 0, 0),
        "tf": (10, 0.25, 0.25 + math.pi / 2),
        "tf:odom": (0.25, 0, 0.25),
        "odom": (0.25, 0, 0),
    }.items():
        model.pose(marey.load_motion(path, model, base=base), 0.25)
        assert_allclose(model.base.matrix[:3, [0, 3]].T, [(math.cos(yaw), math.sin(yaw), 0), (x, y, 0)], atol=1e-6)
    with pytest.raises(marey.LoadError, match="can come from tf, /wheels"):
        marey.load_motion(path, model, base="/gps")


def test_messages_of_one_length_may_hold_other_transforms(bag):
    model = robot("abcd", "knee")
    for time in TIMES:
        bag.joints(time, abcd=0, knee=0)
        bag.transform(time, "odom", "r/base", (time, 0, 0), 0)
        bag.transform(time, "base", "r/knee_link", (5, 5, 5), 0)
        (receipt, topic, base), (*_, knee) = bag.rows[-2:]
        both = (base.transforms + knee.transforms)[:: 1 if round(10 * time) % 3 else -1]
        bag.rows[-2:] = [(receipt, topic, bag.new("tf2_msgs/TFMessage", both))]
    clip = marey.load_motion(bag.save(), model, base="tf")
    (moves,) = (track for track in clip.tracks if track.channel == "position")
    assert_allclose(moves.keys, np.c_[TIMES, 0 * TIMES, 0 * TIMES], atol=1e-9)


def test_cameras_are_on_the_clips_clock(bag, leg):
    pixels = np.random.default_rng(0).integers(0, 255, (2, 3, 3), np.uint8)
    Image.fromarray(pixels).save(png := io.BytesIO(), "PNG")
    padded, depth = np.pad(pixels[..., ::-1].reshape(2, 9), [(0, 0), (0, 3)]), np.full((2, 3), 1500, ">u2")
    bag.walk()
    for time in -0.1, 0.3, 0.6:
        raw = {
            "bgr8": (2, 3, 0, 12, padded),
            "16UC1": (2, 3, 1, 6, depth.view("u1")),
            "yuv422": (2, 2, 0, 4, np.tile(np.uint8([128, 235]), 4)),
        }
        for encoding, (height, width, big, step, data) in raw.items():
            fields = bag.header(time, "optical"), height, width, encoding, big, step, data.ravel()
            bag.add(f"/{encoding}", time + 0.04, bag.new("sensor_msgs/Image", *fields))
        fields = bag.header(time + 120), "png", np.frombuffer(png.getvalue(), "u1")
        bag.add("/far/compressed", time, bag.new("sensor_msgs/CompressedImage", *fields))
    path = bag.save()
    with pytest.raises(marey.LoadError, match=r"its cameras: /16UC1, /bgr8, /far/compressed, /yuv422$"):
        camera_stream(path, None, marey.Model())
    for name, image in {
        "bgr8": pixels,
        "far": pixels,
        "16UC1": np.full((2, 3), 1.5),
        "yuv": np.full((2, 2, 3), 255),
    }.items():
        stream = camera_stream(path, name, leg)
        assert_allclose(stream.times, [-0.1, 0.3, 0.6], atol=1e-6)
        assert_allclose(list(stream.images(1)), [image] * 2, atol=1e-6 + 2 * (name == "yuv"))
    assert_array_equal(next(camera_stream(path, "/bgr8", leg).images(0)), pixels)


def test_a_bag_of_images_alone_is_footage_from_its_start(bag, leg, save):
    for topic, times in ("/top", (0, 0.1, 0.2)), ("/wrist", (0.05, 0.15, 0.25)):
        for number, time in enumerate(times):
            pixels = np.full(12 * 16, 100 * number + (topic == "/wrist"), np.uint8)
            fields = bag.header(time), 12, 16, "mono8", 0, 16, pixels
            bag.add(topic, time + 0.01 * number, bag.new("sensor_msgs/Image", *fields))
    path = bag.save()
    assert_allclose(camera_stream(path, "wrist", leg).times, [0.05, 0.15, 0.25], atol=1e-6)
    model, picture = save("a.obj", "v 0 0 0\nv 0 1 0\nv 0 0 1\nf 1 2 3\n"), bag.folder / "a.png"
    flags = ["render", str(model), "--stream", f"{path}:wrist", "--footage-offset", "0.15", "-o", str(picture)]
    assert CliRunner().invoke(commands, flags).exit_code == 0
    assert np.asarray(Image.open(picture))[0, 0].tolist() == [101] * 3


@pytest.mark.filterwarnings("ignore::marey.formats.errors.LoadWarning")
def test_damaged_bags_play_or_are_refused(bag, leg):
    bag.walk()
    path = bag.save()
    file = next(path.glob("bag*")) if path.is_dir() else path
    data, rng, refused = file.read_bytes(), random.Random(0), 0
    for at in [data.rindex(b"knee") + shift for shift in range(-16, 40, 4)] + rng.sample(range(len(data)), 10):
        file.write_bytes(data[:at] + (b"\xf0" * 4 + data[at + 4 :]) * (rng.random() < 0.8))
        try:
            assert np.isfinite(played(leg, marey.load_motion(file, leg), [0.5])).all()
        except marey.LoadError:
            refused += 1
    assert refused
