"""Footage and subjects whose every pixel can be calculated."""

from fractions import Fraction

import av
import numpy as np

import marey

SIZE = (64, 48)
K = [[40, 0, 31.5], [0, 40, 23.5], [0, 0, 1]]


def film(
    path, pictures, stamps=None, *, fps=30, codec="libx264", pix_fmt="yuv420p", matrix="ITU601", full=False, **options
):
    """Encode with PyAV alone. `stamps` are in milliseconds."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, fps, ({"crf": "4"} if codec == "libx264" else {}) | options)
        context = stream.codec_context
        (context.height, context.width), context.pix_fmt, context.thread_count = pictures[0].shape[:2], pix_fmt, 1
        if stamps is not None:
            context.time_base = Fraction(1, 1000)
        for number, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(picture, "rgb24" if picture.ndim == 3 else pix_fmt)
            frame = frame.reformat(format=pix_fmt, dst_colorspace=matrix, dst_color_range="JPEG" if full else "MPEG")
            frame.pts, frame.time_base = (
                (number, 1 / Fraction(fps)) if stamps is None else (stamps[number], context.time_base)
            )
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def greys(count):
    """Frame n has the level 8 n, round and round."""
    return [np.full((*SIZE[::-1], 3), 8 * number % 256, np.uint8) for number in range(count)]


def watch(path):
    with av.open(str(path)) as container:
        frames = container.decode(video=0)
        return np.array([frame.to_ndarray(format="rgb24", src_colorspace="ITU709") for frame in frames], int)


def numbers_of(pictures):
    return [round(picture[0, 0].mean() / 8) for picture in pictures]


def camera(K=K):
    return marey.Camera.from_opencv(K, SIZE)


def slider(color="red"):
    """A card 8 pixels square, at a depth of 2, whose left edge is at column 28 + 20 x its joint's value."""
    card = marey.Mesh(marey.plane(0.4), marey.Material(color=color, unlit=True, double_sided=True), position=(0, 0, 2))
    (base := marey.Node("base")).add(link := marey.Node("card"))
    link.add(card)
    return marey.Model(base, name="slider", joints=[marey.Joint("x", link, "prismatic")])


def sliding(start=0.0, stop=1.0, duration=1.0):
    return marey.Clip.from_joints(["x"], [start, stop], times=[0, duration])


def left_edges(pictures):
    return [int((picture[24, :, 0].astype(int) - picture[24, :, 2] > 128).argmax()) for picture in pictures]


def shown(subject, numbers=None, **options):
    """The pictures of a video, before they are encoded."""
    from marey.video.recording import Recording

    pictures = []
    for _ in Recording(subject, threads=1, **options).frames(
        numbers, lambda it: pictures.append(np.array(getattr(it, "rgb", it), int))
    ):
        pass
    return pictures
