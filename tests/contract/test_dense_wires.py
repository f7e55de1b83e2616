"""Wires that run together still show a form."""

import numpy as np

import marey

SIZE = (64, 64)


def test_a_dense_ball_is_shaded_and_its_rim_is_inked(render):
    u, v = np.meshgrid(np.linspace(0, 2 * np.pi, 201), np.linspace(0.01, np.pi / 2, 60))
    points = np.stack([np.cos(u) * np.sin(v), np.sin(u) * np.sin(v), np.cos(v)], axis=-1).reshape(-1, 3)
    corner = (np.arange(59)[:, None] * 201 + np.arange(200)).reshape(-1, 1)
    dome = marey.Mesh(marey.Geometry(points, np.vstack([np.add(corner, (0, 201, 1)), np.add(corner, (1, 201, 202))])))
    camera = marey.Camera.orthographic(2.2, position=(0, 0, 5))
    grey = render(dome, camera, size=SIZE, style="wireframe", floor=False, background="white").rgb[..., 1].astype(int)
    assert grey[32, 54] > grey[32, 10] + 15 > 110
    assert grey[32, 1:5].min() < grey[32, 10]
