"""A normal map follows a geometry's own tangents, whatever its UVs say."""

import numpy as np
import pytest
from contract.props import QUAD, SIZE, assert_levels, corners_of, levels, on_black, pinhole, pixel_camera

import marey

BUMP = np.array([190, 220, 200])
TOWARD = np.array([2, -1, -2]) / 3
NORMAL = np.array([0, 0, -1])


def bumpy(tangents, box=(-99, -99, 99, 99), **material):
    corners = np.column_stack([corners_of(box), [10] * 4])
    tangents = None if tangents is None else np.broadcast_to(tangents, (4, 4))
    geometry = marey.Geometry(corners, QUAD, normals=[NORMAL] * 4, tangents=tangents, uvs=corners_of((0, 0, 1, 1)))
    return marey.Mesh(
        geometry, marey.Material(color="white", roughness=1, normal_texture=np.uint8([[BUMP]]), **material)
    )


def lit(render, *meshes, camera=None):
    scene = on_black(*meshes, marey.DirectionalLight(-TOWARD, intensity=0.6))
    return render(scene, camera or pixel_camera(), size=SIZE, shadows=False).rgb


def expected(tangent, bitangent, normal=NORMAL):
    tilted = (BUMP / 127.5 - 1) @ [tangent, bitangent, normal]
    return levels(0.6 * max(tilted @ TOWARD, 0) / np.linalg.norm(tilted))


@pytest.mark.parametrize("camera", [pixel_camera, pinhole])
@pytest.mark.parametrize("hand", [1, -1])
@pytest.mark.parametrize("tangent", [(1, 0, 0), (-1, 0, 0), (0.6, -0.8, 0)])
def test_red_tilts_along_the_tangent_and_green_along_the_bitangent(render, camera, hand, tangent):
    rgb = lit(render, bumpy((*tangent, hand)), camera=camera())
    assert_levels(rgb, expected(tangent, hand * np.cross(NORMAL, tangent)), 4)


def test_tangents_follow_a_stretched_and_mirrored_node(render):
    mesh = bumpy((0.6, 0.8, 0, 1))
    mesh.scale = (-4, 4 * 9 / 16, 1)
    assert_levels(lit(render, mesh), expected((-0.8, 0.6, 0), (-0.6, -0.8, 0)), 4)


def test_seen_from_behind_the_whole_frame_turns_round(render):
    mesh = bumpy((1, 0, 0, 1), double_sided=True)
    mesh.rotation, mesh.position = marey.Quaternion.from_rotvec((0, np.pi, 0)), (0, 0, 20)
    assert_levels(lit(render, mesh), expected((1, 0, 0), (0, 1, 0)), 4)


def test_meshes_with_and_without_tangents_share_a_picture(render):
    """So many small ones that OpenGL draws them in bundles."""
    kinds = [(-1, 0, 0, 1), None, (0, 0, 0, 1)]
    meshes = [bumpy(kinds[number % 3], (2 * number - 0.5, -1, 2 * number + 1.5, 49)) for number in range(40)]
    for mesh in meshes:
        mesh.material = meshes[0].material
    own, from_uvs = expected((-1, 0, 0), (0, 1, 0)), expected((1, 0, 0), (0, -1, 0))
    assert_levels(lit(render, *meshes), np.where(np.arange(80) // 2 % 3, from_uvs, own)[:, None], 4)


def test_tangents_are_interpolated_alike_through_a_lens(render):
    mesh = bumpy([(1, 0, 0, 1), (0, 1, 0, 1), (0, 1, 0, 1), (1, 0, 0, 1)], (-8, -8, 8, 8))
    camera = marey.Camera.from_opencv([[60, 0, 39.5], [0, 60, 23.5], [0, 0, 1]], SIZE, distortion=[-0.1, 0, 0, 0])
    rgb = lit(render, mesh, camera=camera)
    for x in (10, 40, 70):
        share = camera.unproject((x, 20), 10)[0] / 16 + 0.5
        tangent = np.array([1 - share, share, 0]) / np.hypot(1 - share, share)
        assert_levels(rgb[20, x], expected(tangent, np.cross(NORMAL, tangent)), 4)


def test_new_positions_go_back_to_the_uvs(backend):
    mesh = bumpy((-1, 0, 0, 1))
    scene = on_black(mesh, marey.DirectionalLight(-TOWARD, intensity=0.6))
    renderer = marey.Renderer(SIZE, backend=backend, shadows=False)
    assert_levels(renderer.render(scene, pixel_camera()).rgb, expected((-1, 0, 0), (0, 1, 0)), 4)
    mesh.geometry.positions = mesh.geometry.positions + 1
    assert_levels(renderer.render(scene, pixel_camera()).rgb, expected((1, 0, 0), (0, -1, 0)), 4)
