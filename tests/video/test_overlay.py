"""Drawing over footage: its clock, its colours, its depth."""

import json
import struct
import tracemalloc

import av
import numpy as np
import pytest
from PIL import Image

import marey
from marey.video.recording import Recording

from .filming import SIZE, K, camera, film, greys, left_edges, numbers_of, shown, slider, sliding, watch

PATCHES = (
    np.array([[(200, 40, 40), (40, 200, 40)], [(40, 40, 200), (220, 200, 60)]], np.uint8).repeat(24, 0).repeat(32, 1)
)
CORNERS = np.ix_([4, -5], [4, -5])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def overlay(background, **options):
    return shown(slider(), **{"clip": sliding(), "camera": camera(), "background": background} | options)


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mp4", "libx264"),
        ("a.MKV", "libx264"),
        ("a.ts", "libx264"),
        ("a.avi", "libx264"),
        ("a.avi", "mpeg4"),
        ("a.webm", "libvpx-vp9"),
    ],
)
def test_each_frame_is_drawn_over_once_from_wherever_it_starts(name, codec):
    sharp = {"qmax": "2"} if codec == "mpeg4" else {}
    film(name, greys(31), fps=20, codec=codec, g="8", bf="2", **sharp)
    pictures = overlay(name)
    assert numbers_of(pictures) == list(range(21))
    assert left_edges(pictures) == list(range(28, 49))
    assert Recording(slider(), background=name).fps == 20
    long = film(f"long{name}", greys(170), fps=20, codec=codec, g="8", bf="2", **sharp)
    assert numbers_of(overlay(marey.Footage(long, offset=7.05), duration=0.2)) == [141 % 32, 14, 15, 16]


@pytest.mark.parametrize(("offset", "first", "edge", "count"), [(0.25, 5, 28, 21), (-0.25, 0, 33, 16), (1, 20, 28, 11)])
def test_the_video_is_where_the_motion_and_the_footage_overlap(offset, first, edge, count):
    pictures = overlay(marey.Footage(film("a.mp4", greys(31), fps=20), offset=offset))
    assert numbers_of(pictures) == list(range(first, first + count))
    assert left_edges(pictures) == list(range(edge, edge + count))


@pytest.mark.parametrize("fps", [None, 7, 50])
def test_a_pose_is_that_of_the_stamp_of_its_frame_at_any_rate(fps):
    twentieths = np.array([0, 1, 2, 3, 7, 8, 9, 10, 11, 16, 17, 20])
    pictures = overlay(film("a.mp4", greys(12), (5000 + 50 * twentieths).tolist()), fps=fps)
    assert len(pictures) == (fps or 20) + 1
    assert left_edges(pictures) == (28 + twentieths[numbers_of(pictures)]).tolist()
    assert fps == 7 or set(numbers_of(pictures)) == set(range(12))


def test_an_ntsc_rate_is_kept():
    film("a.mkv", greys(60), np.rint(np.arange(60) * 1001 / 30).astype(int).tolist())
    assert Recording(slider(), background="a.mkv").fps == pytest.approx(30000 / 1001, abs=1e-9)


@pytest.mark.parametrize(
    "coding",
    [
        {},
        {"matrix": "ITU709", "colorspace": "bt709"},
        {"matrix": "ITU709", "colorspace": "bt709", "full": True, "color_range": "pc"},
        {"colorspace": "smpte170m", "pix_fmt": "yuv444p"},
        {"matrix": "ITU709", "colorspace": "bt709", "pix_fmt": "yuv420p10le"},
        {"codec": "mjpeg", "pix_fmt": "yuvj422p", "full": True},
        {"codec": "png", "pix_fmt": "rgb24"},
    ],
)
@pytest.mark.parametrize("size", [SIZE, (128, 96)])
def test_the_footage_keeps_its_colours_and_both_routes_agree(coding, size):
    options = {"background": film("a.mov", [PATCHES], **coding), "camera": camera(), "opacity": 0.5, "size": size}
    (encoded,), (plain,) = (
        watch(marey.record(slider("white"), "b.mp4", crf=0, **options)),
        shown(slider("white"), **options),
    )
    middle = np.ix_(
        *(side // 2 + np.array([-3, 2]) * side // small for side, small in zip(size[::-1], SIZE[::-1], strict=True))
    )
    for picture in encoded, plain:
        assert abs(picture[CORNERS] - PATCHES[CORNERS]).max() <= 5
    assert abs(encoded[middle] - plain[middle]).max() <= 14
    assert abs(encoded - plain).mean() < 3
    assert abs(plain[middle].mean(axis=2) - (PATCHES[CORNERS].mean(axis=2) + 255) / 2).max() <= 6


@pytest.mark.parametrize(
    ("abcd", "upright"),
    [
        ((0, 1, -1, 0), lambda image: np.rot90(image, -1)),
        ((0, -1, 1, 0), np.rot90),
        ((-1, 0, 0, -1), lambda image: np.rot90(image, 2)),
        ((-1, 0, 0, 1), np.fliplr),
    ],
)
def test_footage_is_turned_as_its_tag_says(abcd, upright, tmp_path):
    """The matrix is in the track header: ISO 14496-12, 8.3.2. The first is a phone that is held upright."""
    data = bytearray(film(tmp_path / "a.mp4", [PATCHES]).read_bytes())
    a, b, c, d = (each << 16 for each in abcd)
    struct.pack_into(">5i", data, data.index(b"tkhd") + 44, a, b, 0, c, d)
    (tmp_path / "a.mp4").write_bytes(data)
    for (picture,) in (
        shown(slider(), background="a.mp4"),
        watch(marey.record(slider(), "b.mp4", background="a.mp4")),
    ):
        assert picture.shape == upright(PATCHES).shape
        assert abs(picture[CORNERS] - upright(PATCHES)[CORNERS]).max() <= 8


def test_each_frame_of_the_footage_may_have_its_own_lens():
    cameras = [camera(np.add(K, [[0, 0, shift], [0, 0, 0], [0, 0, 0]])) for shift in range(8)]
    footage = marey.Footage(film("a.mp4", greys(8), fps=20), offset=0.1)
    assert left_edges(shown(slider(), camera=cameras, background=footage)) == list(range(30, 36))
    with pytest.raises(ValueError, match="7 cameras for the 8 frames"):
        shown(slider(), camera=cameras[1:], background=footage)


def test_a_mounted_camera_and_an_update_keep_time():
    model, times = slider(), []
    model.find("card").add(mounted := camera())
    pictures = shown(
        model, clip=sliding(), update=times.append, camera=mounted, background=film("a.mp4", greys(5), fps=20)
    )
    assert left_edges(pictures) == [28] * 5
    assert times == pytest.approx(np.arange(5) / 20)


@pytest.mark.parametrize("form", ["folder", "npy", "half-size", "video"])
def test_measured_depth_hides_the_render_and_its_masks(form, tmp_path):
    """A wall at 1.5 m comes in from the left. The rest is the card itself, measured 1 cm too near, or nothing."""
    depths = np.zeros((11, 48, 64), np.uint16)
    depths[:, :24] = 1990
    for number in range(11):
        depths[number, :, : 28 + number // 2 * 2] = 1500
    source = {"folder": "measured", "video": "depth.mkv"}.get(form, "depth.npy")
    (tmp_path / "measured").mkdir()
    for number, depth in enumerate(depths):
        Image.fromarray(depth).save(f"measured/{number}.png")
    np.save("depth.npy", depths[:, ::2, ::2] if form == "half-size" else np.where(depths, depths / 1000, np.nan))
    film("depth.mkv", depths, codec="ffv1", pix_fmt="gray16le", full=True)
    footage = marey.Footage(film("a.mp4", [greys(1)[0]] * 11), depth=source)
    marey.record(model := slider(), "frames", camera=camera(), background=footage, depth="d", ids="i", masks="m")
    for number in range(11):
        expected = np.zeros((48, 64), int)
        expected[20:28, 28 + number // 2 * 2 : 36] = 1
        color, depth, ids, mask = (
            np.asarray(Image.open(f"{each}/frame_{number:06}.png")) for each in ("frames", *"dim")
        )
        assert np.array_equal(color[..., 0], 255 * expected)
        assert np.array_equal(mask, 255 * expected)
        assert np.array_equal(depth, 2000 * expected)
        assert np.array_equal(ids, model.find("card").children[0].id * expected)


def test_an_outline_leaves_the_footage_showing_inside_it():
    (picture,) = shown(slider(), camera=camera(), background=film("a.mp4", greys(1)), outline="lime", caption="")
    assert picture[..., 0].max() == 0
    assert np.flatnonzero(picture[24, :, 1] > 128).tolist() == [27, 28, 35, 36]
    assert np.flatnonzero(picture[:, 32, 1] > 128).tolist() == [19, 20, 27, 28]


@pytest.mark.parametrize("rate", [20, 16])
def test_an_episode_of_a_data_set_brings_its_own_camera(rate, tmp_path):
    """A recorder that falls behind still writes a frame for each row, at the rate that it was asked for."""
    parquet, arrow = pytest.importorskip("pyarrow.parquet"), pytest.importorskip("pyarrow")
    for name in "set/meta/episodes/chunk-000", "set/data/chunk-000", "set/videos/top/chunk-000":
        (tmp_path / name).mkdir(parents=True)
    features = {"observation.state": {"dtype": "float32", "shape": [1], "names": ["x"]}, "top": {"dtype": "video"}}
    paths = {
        "data_path": "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet",
        "video_path": "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4",
    }
    info = {"codebase_version": "v3.0", "fps": 20, "total_episodes": 2, "features": features} | paths
    (tmp_path / "set/meta/info.json").write_text(json.dumps(info))
    rows = {
        "observation.state": [[n / 20] for n in range(10)],
        "timestamp": np.arange(10) % 5 / rate,
        "episode_index": np.arange(10) // 5,
    }
    parquet.write_table(arrow.table(rows), "set/data/chunk-000/file-000.parquet")
    episodes = {f"{kind}/{part}_index": [0, 0] for kind in ("data", "videos/top") for part in ("chunk", "file")}
    episodes |= {
        "episode_index": [0, 1],
        "videos/top/from_timestamp": [0, 0.25],
        "videos/top/to_timestamp": [0.25, 0.5],
    }
    parquet.write_table(arrow.table(episodes), "set/meta/episodes/chunk-000/file-000.parquet")
    film("set/videos/top/chunk-000/file-000.mp4", greys(10), fps=20)
    pictures = overlay(marey.Footage("set", episode=1), clip=marey.load_motion("set", slider(), episode=1))
    assert numbers_of(pictures) == [5, 6, 7, 8, 9]
    assert left_edges(pictures) == [33, 34, 35, 36, 37]


def test_images_in_a_log_are_footage():
    with pytest.importorskip("h5py").File("run.hdf5", "w") as file:
        file["observations/qpos"], file["observations/images/top"] = np.arange(4.0)[:, None] / 10, greys(4)
    reading = {"fps": 20}
    clip, footage = (
        marey.load_motion("run.hdf5", slider(), **reading),
        marey.Footage("run.hdf5", motion_options=reading),
    )
    pictures = watch(marey.record(slider(), "a.mp4", clip=clip, camera=camera(), background=footage, crf=0))
    assert (numbers_of(pictures), left_edges(pictures)) == ([0, 1, 2, 3], [28, 30, 32, 34])


def test_memory_does_not_grow_with_the_footage():
    def peak(count):
        film("a.mp4", greys(1) * count, preset="ultrafast")
        tracemalloc.start()
        marey.record(slider(), "b.mp4", camera=camera(), background="a.mp4", threads=1, shadows=False)
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)
    assert peak(200) - peak(20) < 180 * 64 * 48 / 3


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"size": (64, 64)}, "is 64x48, but the size is 64x64"),
        ({"camera": marey.Camera.from_opencv(K, (48, 64))}, "calibrated for 48x64"),
        ({"duration": 5}, "the footage ends after 0.1 s"),
        ({"background": marey.Footage, "offset": 9}, "check its offset"),
        ({"background": marey.Footage, "depth": "two.npy"}, "two.npy: it has 2 depth images for 3 frames"),
        ({"background": marey.Footage, "depth": "a.mp4"}, "must be 16-bit grey"),
        ({"background": marey.Footage, "stream": "top"}, "no streams"),
        ({"background": "text.mp4"}, "text.mp4: it is not a video"),
        ({"background": "hdr.mp4"}, "hdr.mp4: it is HDR"),
        ({"masks": "out.mp4"}, "a path of their own"),
    ],
)
def test_a_mistake_gets_its_cause_and_leaves_the_output_alone(options, cause, tmp_path):
    film("a.mp4", greys(3))
    film("hdr.mp4", greys(1), color_trc="arib-std-b67")
    np.save("two.npy", np.ones((2, 48, 64)))
    (tmp_path / "text.mp4").write_text("ffconcat version 1.0\nfile a.mp4\n")
    (tmp_path / "out.mp4").write_text("old")
    if options.get("background") is marey.Footage:
        options = {"background": marey.Footage("a.mp4", **dict(list(options.items())[1:]))}
    with pytest.raises(ValueError, match=cause):
        marey.record(slider(), "out.mp4", **{"clip": sliding(), "background": "a.mp4"} | options)
    assert (tmp_path / "out.mp4").read_text() == "old"


def test_the_footage_is_never_the_output(tmp_path):
    before = film(tmp_path / "a.mp4", greys(3)).read_bytes()
    with pytest.raises(FileExistsError, match="already an input"):
        marey.record(slider(), "a.mp4", background="a.mp4")
    assert (tmp_path / "a.mp4").read_bytes() == before
    with av.open("a.mp4") as container:
        assert container.streams.video[0].frames == 3


@pytest.mark.parametrize(("options", "shadowed"), [({}, False), ({"shadows": True}, True), ({"floor": "shadow"}, True)])
def test_an_overlay_has_shadows_only_where_they_are_asked_for(tmp_path, options, shadowed):
    robot, footage = marey.figure(), tmp_path / "footage.mp4"
    with marey.VideoWriter(footage) as writer:
        writer.write(np.full((96, 96, 3), 200, np.uint8))
    pictures = []
    for name, more in ("chosen/", {}), ("plain/", {"shadows": False}):
        marey.record(robot, f"{tmp_path}/{name}", duration=1 / 30, background=footage, **options | more)
        pictures.append(next((tmp_path / name).glob("*.png")).read_bytes())
    assert (pictures[0] != pictures[1]) == shadowed
