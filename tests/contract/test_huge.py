"""A triangle may be a million times as wide as it is far from the eye."""

import numpy as np
import pytest
from contract.oracle import layers_of, rays_of
from contract.props import EVERYTHING, SIZE, aimed, assert_levels, assert_matches_rays, matte, on_black, pinhole

import marey

CAMERAS = {
    "pinhole": pinhole,
    "lens": lambda: pinhole(distortion=[-0.1, 0.01, 0, 0]),
    "parallel": lambda: marey.Camera.orthographic(0.1),
}


def staged(ground, camera, height, chance, *others, at=(0, 0), turned=False):
    """A camera over the place `at` of a ground, perhaps with all of it tilted and far from the origin."""
    camera.position = np.array([*(at + chance.uniform(-1, 1, 2) * height), height])
    camera.look_at((*(at + chance.uniform(-2, 2, 2) * height), 0))
    scene = on_black(ground, camera, *others)
    if turned:
        scene.rotation, scene.position = marey.Quaternion.from_rotvec(chance.normal(size=3)), chance.normal(0, 1e5, 3)
    return scene


def assert_depth(frame, scene, camera):
    depth = np.min([layer.along for layer in layers_of(scene, *rays_of(camera, SIZE))], axis=0).reshape(SIZE[::-1])
    near = depth < 20 * np.min(depth)  # At the horizon, the least rounding of a ray moves it a long way.
    assert near.mean() > 0.1
    np.testing.assert_allclose(frame.depth[near], depth[near], rtol=1e-4)
    assert ((frame.depth > 0) != np.isfinite(depth)).mean() < 0.002


@pytest.mark.parametrize("kind", CAMERAS)
@pytest.mark.parametrize(("side", "height"), [(300, 0.1), (1e4, 0.1), (1e6, 1), (1e8, 0.1)])
def test_a_huge_plane_has_its_true_depth(render, kind, side, height):
    for seed in range(4):
        chance, camera = np.random.default_rng(seed), CAMERAS[kind]()
        at = [(0, 0), (0, 0), (0.31 * side, -0.17 * side), (side / 2 - 2 * height, 0.2 * side)][seed]
        scene = staged(marey.Mesh(marey.plane(side)), camera, height, chance, at=at, turned=seed % 2)
        frame = render(scene, camera, size=SIZE, outputs=EVERYTHING)
        assert_depth(frame, scene, camera)
        assert_levels(frame.normals[frame.depth > 0], scene.world_matrix[:3, 2], 1e-3)


@pytest.mark.parametrize("kind", CAMERAS)
def test_a_huge_slab_keeps_its_faces_and_what_stands_on_it(render, kind):
    chance, camera = np.random.default_rng(3), CAMERAS[kind]()
    slab = marey.Mesh(marey.box((1e6, 1e6, 1)), position=(0, 0, -0.5))
    cubes = [marey.Mesh(marey.box(0.03), position=place) for place in chance.uniform(-0.04, 0.04, (6, 3))]
    scene = on_black(*cubes, slab)
    camera.position = (0.1, -0.15, 0.2)
    camera.look_at((0, 0, 0))
    assert_matches_rays(render(scene, camera, size=SIZE, outputs=EVERYTHING), scene, camera)


@pytest.mark.parametrize("turned", [False, True])
def test_a_texture_lies_on_a_huge_plane_as_on_a_small_one(render, turned):
    texture = np.random.default_rng(0).integers(100, 256, (4, 4, 3), np.uint8)
    pictures = []
    for side in 64, 8192:
        plane, camera = marey.plane(side), pinhole(focal=120)
        ground = marey.Mesh(
            marey.Geometry(plane.positions, plane.faces, uvs=plane.positions[:, :2]),
            marey.Material(texture=texture, unlit=True),
        )
        pictures.append(render(staged(ground, camera, 0.3, np.random.default_rng(1), turned=turned), camera).rgb)
    assert pictures[0].std() > 10
    assert_levels(pictures[1], pictures[0], 2)


@pytest.mark.parametrize("light", ["directional", "spot"])
@pytest.mark.parametrize("turned", [False, True])
def test_a_huge_plane_takes_shadows_as_a_small_one_does(render, light, turned):
    pictures = []
    for side in 60, 1e6:
        camera, post = aimed((2, 1, 2.5)), marey.Mesh(marey.box((0.3, 0.3, 1)), matte(), position=(0, 0, 0.5))
        source = marey.DirectionalLight((1, 0, -1))
        if light == "spot":
            source = marey.SpotLight((1, 0, -1), position=(-3, 0, 3), intensity=20)
        scene = on_black(marey.Mesh(marey.plane(side), matte()), post, source, camera)
        scene.rotation = marey.Quaternion.from_rotvec((0.3 * turned, 0.8 * turned, 0))
        pictures.append(render(scene, camera, size=SIZE).rgb)
    assert (pictures[0] < 10).mean() > 0.01
    assert abs(pictures[1].astype(int) - pictures[0]).max() <= 8


def test_the_rim_of_a_huge_roof_casts_where_it_should(render):
    roof = marey.Mesh(marey.plane(1e6), position=(-5e5, 3e5, 1))
    scene = on_black(roof, marey.Mesh(marey.plane(4), matte()), marey.DirectionalLight((0.5, 0.3, -1), angle=0))
    camera = marey.Camera.orthographic(2, position=(0.5, 0, 0.9))
    rgb = render(scene, camera, size=(200, 200)).rgb
    assert rgb[:, :97].max() < 10
    assert rgb[:, 103:].min() > 180
