import numpy as np

import marey
from marey.scene.footprint import footprint


def test_textures_and_vertices_count_once_however_many_meshes_share_them():
    ball, texels = marey.sphere(segments=100), np.zeros((512, 512, 4), np.uint8)
    painted = marey.Mesh(ball, marey.Material(texture=texels))
    assert footprint(painted) - footprint(marey.Mesh(ball)) >= texels.nbytes
    assert footprint(marey.Mesh(ball)) > ball.positions.nbytes + ball.faces.nbytes
    assert footprint(marey.Points(ball.positions)) > ball.positions.nbytes
    assert footprint(marey.Scene(*(painted.copy() for _ in range(10)))) < 1.1 * footprint(painted)
