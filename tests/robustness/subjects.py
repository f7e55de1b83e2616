"""A scene that uses most of the renderer, and a fingerprint of its picture."""

import hashlib

import numpy as np

import marey

SIZE = (160, 120)


def scene():
    ball, joint = marey.sphere(0.3), marey.Node(position=(0, 0, 0.2))
    count = len(ball.positions)
    picture = np.random.default_rng(0).integers(256, size=(16, 16, 3), dtype=np.uint8)
    skin = marey.Skin([joint], np.zeros((count, 1), int), np.ones((count, 1)))
    robot = marey.figure()
    robot.pose("walk", 0.3)
    everything = marey.Node()
    everything.add(
        robot,
        joint,
        marey.Mesh(ball, marey.Material(texture=picture), skin=skin),
        marey.Mesh(marey.box(0.5), marey.Material(opacity=0.5), position=(1, 0, 1), style="edges"),
        *(marey.Mesh(marey.box(0.02), position=(0, step / 150, 1)) for step in range(150)),
    )
    return everything


def fingerprint(frame):
    assert len(np.unique(frame.ids)) > 10
    return hashlib.sha256(b"".join(image.tobytes() for image in (frame.rgb, frame.depth, frame.ids))).hexdigest()


def draw(subject=None, renderer=None):
    return fingerprint((renderer or marey.Renderer(SIZE, threads=3)).render(subject or scene()))
