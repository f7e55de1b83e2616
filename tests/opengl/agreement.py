"""How close the OpenGL back end must come to the software one."""

import numpy as np

import marey

EVERYTHING = ("color", "depth", "ids", "normals", "faces", "barycentrics")


def assert_backends_agree(subject, camera=None, *, size=(160, 120), outputs=EVERYTHING, colour=2.0, **options):
    """Returns the OpenGL frame. The mean difference in colour is taken over the subject, and over the whole picture."""
    ours, theirs = (
        marey.render(subject, camera, size=size, outputs=outputs, backend=name, **options)
        for name in ("opengl", "software")
    )
    seen = theirs.ids > 0
    assert seen.any()
    assert ((ours.ids > 0) != seen).mean() < 0.002
    both = seen & (ours.ids > 0)
    assert np.percentile(abs(ours.depth[both] / theirs.depth[both] - 1), 99) < 1e-3
    difference = abs(_premultiplied(ours) - _premultiplied(theirs))
    assert max(difference.mean(), difference[seen].mean()) < colour
    if "faces" in outputs:
        same = both & (ours.ids == theirs.ids) & (ours.faces == theirs.faces)
        assert same.sum() > 0.9 * both.sum()
        assert np.percentile(abs(ours.normals - theirs.normals)[same], 99) < 0.01
        assert np.percentile(abs(ours.barycentrics - theirs.barycentrics)[same], 90) < 0.01
    return ours


def _premultiplied(frame):
    rgba = frame.rgba.astype(float)
    rgba[..., :3] *= rgba[..., 3:] / 255
    return rgba
