import base64
import re
import subprocess
import sys

import av
import cv2
import numpy as np
import pytest
from PIL import Image, ImageSequence
from platforms import disk_full_after

import marey
from marey.video.encoding.movie import join

OUTPUTS = ["out.mp4", "out.webm", "out.gif", "frames"]
PRIMARIES = [(255, 0, 0), (0, 255, 0), (0, 0, 255)]


def flat(color, size=(32, 24)):
    return np.full((size[1], size[0], len(color)), color, np.uint8)


def noise(seed, shape=(24, 32, 3)):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def write(path, images, fps=30):
    with marey.VideoWriter(path, fps=fps) as writer:
        for image in images:
            writer.write(image)
    return writer


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def gif_frames(path, mode="RGB"):
    with Image.open(path) as gif:
        frames = [(np.array(frame.convert(mode)), frame.info["duration"]) for frame in ImageSequence.Iterator(gif)]
    return np.array([image for image, _ in frames]).astype(int), [delay for _, delay in frames]


def blurred(image):
    return cv2.blur(image.astype(np.float32), (8, 8))[8:-8, 8:-8]


@pytest.mark.parametrize("name", ["out.mp4", "out.webm"])
def test_odd_sizes_are_padded_not_rescaled(tmp_path, decode, name):
    image = flat((0, 0, 0), (33, 17))
    image[8:, 24:] = 255
    write(tmp_path / name, [image] * 3)
    frames = decode(tmp_path / name)
    assert frames.shape == (3, 18, 34, 3)
    assert np.abs(frames[:, :17, :33].astype(int) - image).max() < 30


@pytest.mark.parametrize("name", ["out.mp4", "out.MOV", "out.webm"])
def test_primaries_play_back_as_themselves(tmp_path, decode, name):
    colors = [*PRIMARIES, (200, 120, 40), (0, 0, 0), (255, 255, 255)]
    write(tmp_path / name, map(flat, colors))
    assert np.abs(decode(tmp_path / name)[:, 12, 16].astype(int) - colors).max() <= 4
    player = cv2.VideoCapture(str(tmp_path / name))
    assert np.abs(np.array([player.read()[1][12, 16, ::-1] for _ in colors], int) - colors).max() <= 4


@pytest.mark.parametrize("fps", [24, 30000 / 1001, 12.5, 0.5])
def test_mp4_is_what_browsers_and_quicktime_play(tmp_path, fps):
    path = write(tmp_path / "out.mp4", map(noise, range(6)), fps).path
    with av.open(str(path)) as container:
        stream = container.streams.video[0]
        assert (stream.codec_context.name, stream.codec_context.pix_fmt) == ("h264", "yuv420p")
        assert (stream.codec_context.colorspace, stream.codec_context.color_range) == (1, 1)  # BT.709, limited
        assert float(stream.average_rate) == pytest.approx(fps)
        assert float(stream.duration * stream.time_base) == pytest.approx(6 / fps)
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")


@pytest.mark.parametrize("fps", [1, 7, 24, 30, 49, 50, 51, 60, 120, 240])
def test_a_second_of_gif_lasts_a_second(tmp_path, fps):
    write(tmp_path / "out.gif", (flat((i, 0, 0), (4, 4)) for i in range(fps)), fps)
    frames, delays = gif_frames(tmp_path / "out.gif")
    assert sum(delays) == 1000 and min(delays) >= 20
    assert len(frames) == min(fps, 50)


def test_gif_keeps_few_colours_exactly(tmp_path):
    images = [noise(seed, (256, 3))[noise(9, (24, 32)) % 20] for seed in range(20)]
    write(tmp_path / "out.gif", images)
    assert np.array_equal(gif_frames(tmp_path / "out.gif")[0], images)


def test_gif_gradients_have_no_bands_and_still_parts_do_not_flicker(tmp_path):
    y, x = np.mgrid[:128, :256]
    backdrop = np.dstack([x, 2 * y, 255 - x // 2]).astype(np.uint8)
    images = np.array([backdrop] * 8)
    for i, image in enumerate(images):
        image[100:110, 20 * i : 20 * i + 10] = noise(i, 3)
    write(tmp_path / "out.gif", images)
    frames, _ = gif_frames(tmp_path / "out.gif")
    assert np.abs(blurred(frames[-1, :90]) - blurred(backdrop[:90])).mean() < 0.7
    assert (frames[:, :100] == frames[0, :100]).all()
    assert max(np.abs(frames[i, 105, 20 * i + 5] - images[i, 105, 20 * i + 5]).max() for i in range(8)) < 24


def test_transparency_is_kept_where_the_format_has_it_and_is_white_where_not(tmp_path, decode):
    images = np.zeros((2, 32, 32, 4), np.uint8)
    images[0, :, :16] = images[1, :, 16:] = 255, 0, 0, 255
    for name in OUTPUTS:
        write(tmp_path / name, images)
    assert np.array_equal(gif_frames(tmp_path / "out.gif", "RGBA")[0][..., 3], images[..., 3])
    assert np.array_equal(Image.open(tmp_path / "frames/frame_000001.png"), images[1])
    assert decode(tmp_path / "out.mp4")[0, 16, 28].min() > 250
    with av.open(str(tmp_path / "out.webm")) as container:
        decoder = av.CodecContext.create("libvpx-vp9", "r")
        frame = decoder.decode(next(container.demux()))[0].to_ndarray(format="rgba")
    assert frame[16, 4, 3] > 250 and frame[16, 28, 3] < 5


@pytest.mark.parametrize("name", OUTPUTS)
def test_the_caller_may_reuse_its_image(tmp_path, decode, name):
    image = flat((0, 0, 0))
    with marey.VideoWriter(tmp_path / name, fps=25) as writer:
        for level in range(0, 250, 10):
            image[:] = level
            writer.write(image)
    frames = decode(tmp_path / name / "frame_%06d.png" if name == "frames" else tmp_path / name)
    assert frames[:, 5, 5, 1].tolist() == pytest.approx(range(0, 250, 10), abs=3)


def test_all_kinds_of_image_give_the_same_frame(tmp_path):
    grey = noise(0, (9, 7))
    rgb = np.dstack([grey] * 3)
    images = [rgb, grey, grey[..., None], rgb / 255, rgb.tolist(), np.asfortranarray(rgb), Image.fromarray(grey)]
    write(tmp_path / "frames", images)
    files = sorted((tmp_path / "frames").iterdir())
    assert len(files) == len(images) and all(np.array_equal(Image.open(file), rgb) for file in files)


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (flat((0, 0, 0), (30, 24)), "frame 1 .* is 30x24 RGB, but the first was 32x24 RGB"),
        (np.zeros((3, 24, 32)), "shape"),
        (np.full((24, 32, 3), 255.0), "between 0 and 1"),
        (np.full((24, 32, 3), np.nan), "between 0 and 1"),
        (np.full((24, 32, 3), 300), "between 0 and 255"),
    ],
)
def test_a_bad_frame_is_refused(tmp_path, image, message):
    with pytest.raises(ValueError, match=message):
        write(tmp_path / "out.mp4", [noise(0), image])
    assert not contents(tmp_path)


def test_misuse_is_named(tmp_path):
    with pytest.raises(ValueError, match=r"\.mp4"):
        marey.VideoWriter(tmp_path / "out.avi")
    with pytest.raises(ValueError, match="fps"):
        marey.VideoWriter(tmp_path / "out.mp4", fps=0)
    with pytest.raises(ValueError, match="no frame"):
        write(tmp_path / "out.mp4", [])
    with pytest.raises(ValueError, match="closed"):
        write(tmp_path / "out.mp4", [noise(0)]).write(noise(0))
    with pytest.warns(UserWarning, match="never closed"):
        marey.VideoWriter(tmp_path / "forgotten.gif").write(noise(0))


def test_a_folder_loses_its_stale_frames_and_nothing_else(tmp_path):
    write(tmp_path, map(noise, range(5)))
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "best.png").write_bytes((tmp_path / "frame_000004.png").read_bytes())
    Image.fromarray(noise(0)).save(tmp_path / "frame_000009.png")
    write(tmp_path, map(noise, [7, 8]))
    kept = ["best.png", "frame_000000.png", "frame_000001.png", "frame_000009.png", "notes.txt"]
    assert sorted(file.name for file in tmp_path.iterdir()) == kept
    assert np.array_equal(Image.open(tmp_path / "frame_000001.png"), noise(8))

    before = contents(tmp_path)
    with pytest.raises(FileExistsError, match="frame_000009"):
        write(tmp_path, map(noise, range(12)))
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", OUTPUTS)
def test_ctrl_c_leaves_what_was_there(tmp_path, name):
    def interrupted():
        yield from map(noise, range(20))
        raise KeyboardInterrupt

    write(tmp_path / name, [noise(99)])
    before = contents(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path / name, interrupted())
    assert contents(tmp_path) == before


@pytest.mark.parametrize("count", [3, 60])
@pytest.mark.parametrize("name", OUTPUTS)
def test_a_full_disk_leaves_what_was_there(tmp_path, name, count):
    write(tmp_path / name, [noise(99)])
    before = contents(tmp_path)
    with disk_full_after(3000), pytest.raises(OSError, match=name):
        write(tmp_path / name, (noise(seed, (96, 96, 3)) // 64 * 64 for seed in range(count)))
    assert contents(tmp_path) == before


def test_a_writer_left_open_at_exit_leaves_no_draft(tmp_path):
    script = "import marey; writer = marey.VideoWriter('frames'); writer.write([[0, 1]]); raise SystemExit"
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "never closed" in done.stderr and not contents(tmp_path)


@pytest.mark.parametrize(
    ("name", "media"), [("a&b.mp4", "video/mp4"), ("a.webm", "video/webm"), ("a.gif", "image/gif")]
)
def test_a_closed_writer_shows_in_jupyter(tmp_path, name, media):
    page = write(tmp_path / name, [noise(0)])._repr_html_()
    assert base64.b64decode(re.search(f'src="data:{media};base64,(.*?)"', page)[1]) == (tmp_path / name).read_bytes()
    assert "a&b" not in page


def test_a_pillow_image_of_floats_or_wide_integers_is_read_as_its_array_is(tmp_path):
    with marey.VideoWriter(tmp_path) as writer:
        writer.write(Image.new("F", (2, 2), 0.2))
        with pytest.raises(ValueError, match="between 0 and 255"):
            writer.write(Image.new("I;16", (2, 2), 1000))
    assert Image.open(tmp_path / "frame_000000.png").getpixel((0, 0)) == (51, 51, 51)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["a.mp4", "a.webm"])
def test_encoding_uses_nothing_that_pyav_has_deprecated(tmp_path, name):
    with marey.VideoWriter(tmp_path / name) as writer:
        writer.write(np.zeros((16, 16, 4), np.uint8))
    join([tmp_path / name] * 2, tmp_path / f"twice-{name}")
    with av.open(str(tmp_path / f"twice-{name}")) as container:
        assert len(list(container.decode(video=0))) == 2
