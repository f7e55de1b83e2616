"""Culling, sharing and caching change nothing: seeded random scenes against rays, and against a fresh renderer."""

import numpy as np
import pytest
from contract.props import EVERYTHING, SENSORS, assert_matches_rays, assert_same, on_black, pinhole, soup

import marey

SIZE = (72, 40)
CAMERAS = [
    lambda: pinhole(SIZE, 40),
    lambda: pinhole(SIZE, 40, distortion=[-0.1, 0.02, 0.002, 0]),
    lambda: pinhole(SIZE, 25, near=1.5, far=5),
    lambda: marey.Camera.orthographic(4, near=0.5),
]


def posed(node, chance):
    """Sheared, perhaps mirrored, and perhaps around the eye."""
    matrix = np.eye(4)
    matrix[:3] = np.column_stack([chance.normal(0, 0.9, (3, 3)), chance.normal(0, 1.2, 3)])
    node.matrix = matrix
    return node


def looking_in(camera, chance):
    camera.position = chance.normal(0, 1.8, 3)
    camera.look_at(chance.normal(0, 0.4, 3))
    return camera


@pytest.mark.parametrize("seed", range(4))
def test_boxes_and_cones_cull_nothing_that_a_ray_would_meet(render, seed):
    chance = np.random.default_rng(seed)
    shapes = marey.sphere(segments=12), marey.torus(segments=10), marey.box()
    materials = marey.Material(), marey.Material(double_sided=True)
    scene = on_black(*(posed(marey.Mesh(shapes[n % 3], materials[n == 3]), chance) for n in range(5)))
    camera = looking_in(CAMERAS[seed](), chance)
    assert_matches_rays(render(scene, camera, size=SIZE, outputs=SENSORS), scene, camera, least_seen=0.01)


@pytest.mark.parametrize("seed", range(2))
def test_instances_and_bundles_keep_their_own_poses_ids_and_faces(render, seed):
    chance = np.random.default_rng(seed)
    shared = soup(chance.normal(0, 0.3, (2, 3, 3))).geometry
    meshes = [soup(chance.normal(0, 0.3, (n % 3 + 1, 3, 3)), opacity=1 - n % 4 / 5) for n in range(140)]
    meshes += [marey.Mesh(shared, marey.Material(opacity=1 - n % 2 / 2)) for n in range(20)]
    scene = on_black(*(posed(meshes[n], chance) for n in chance.permutation(len(meshes))))
    camera = looking_in(CAMERAS[seed](), chance)
    assert_matches_rays(render(scene, camera, size=SIZE, outputs=SENSORS), scene, camera)


@pytest.mark.parametrize("seed", range(2))
def test_a_renderer_remembers_nothing_that_shows(backend, seed):
    """With one sample, sensors may also share the colour pass."""
    chance = np.random.default_rng(seed)
    meshes = [
        posed(marey.Mesh(shape, marey.Material()), chance) for shape in [marey.box(), marey.sphere(segments=8)] * 2
    ]
    ground = marey.Mesh(marey.plane(5), position=(0, 0, -2))
    scene = on_black(*meshes, ground, marey.DirectionalLight((1, 0, -2)), marey.AmbientLight())
    edits = [
        lambda mesh: posed(mesh, chance),
        lambda mesh: setattr(mesh.material, "opacity", chance.choice([0.02, 0.4, 0.8, 1])),
        lambda mesh: setattr(mesh, "geometry", marey.box(chance.uniform(0.5, 2, 3))),
        lambda mesh: setattr(mesh, "visible", not mesh.visible),
        lambda mesh: setattr(ground, "scale", [10.0 ** chance.integers(5)] * 3),
    ]
    options = {"backend": backend, "samples": 1 + 3 * seed}
    renderer = marey.Renderer(SIZE, outputs=EVERYTHING, **options)
    for step in range(10):
        edits[step % len(edits)](meshes[chance.integers(4)])
        camera = looking_in(CAMERAS[chance.integers(4)](), chance)
        frame = renderer.render(scene, camera)
        assert_same(frame, marey.Renderer(SIZE, outputs="color", **options).render(scene, camera), ["color"])
        assert_same(frame, marey.Renderer(SIZE, outputs=SENSORS, **options).render(scene, camera), SENSORS)
