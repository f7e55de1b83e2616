"""Meshes whose vertices move: their wires and creases, and the frames that are kept of them."""

import tracemalloc

import numpy as np
import pytest
from contract.props import EVERYTHING, SIZE, aimed, assert_same

import marey

CAMERA = aimed((2, -1, 2))


def sheet(side, phase=0.0):
    """The positions and faces of a wavy grid."""
    x, y = np.meshgrid(*[np.linspace(-1, 1, side)] * 2)
    corners = np.arange(side * side).reshape(side, side)[:-1, :-1].reshape(-1, 1)
    faces = (corners + np.array([0, 1, side + 1, 0, side + 1, side])).reshape(-1, 3)
    return np.stack([x, y, 0.15 * np.sin(3 * x + phase) * np.cos(2 * y)], axis=-1).reshape(-1, 3), faces


WAVY, FACES = sheet(9)
STARTS = {
    "flat": WAVY * (1, 1, 0),
    "line": WAVY * (1, 0, 0),
    "spread along a line": np.outer(np.linspace(0, 1, len(WAVY)), (1, 2, 3)),
    "point": WAVY * 0,
    "folded in two": abs(WAVY) * (1, 1, 0),
}


def drawn(mesh, renderer=None, **options):
    return (renderer or marey.Renderer(SIZE, outputs=EVERYTHING, **options)).render(marey.Scene(mesh), CAMERA)


@pytest.mark.parametrize("start", STARTS.values(), ids=STARTS)
@pytest.mark.parametrize("style", ["wireframe", "solid"])
def test_new_vertices_look_as_they_do_in_a_fresh_mesh(start, style):
    mesh = marey.Mesh(marey.Geometry(start, FACES), style=style)
    drawn(mesh)
    mesh.geometry.positions = WAVY
    after, fresh = drawn(mesh), drawn(marey.Mesh(marey.Geometry(WAVY, FACES), style=style))
    assert_same(after, fresh)


@pytest.mark.parametrize("start", STARTS.values(), ids=STARTS)
def test_so_do_morphed_ones(start):
    mesh = marey.Mesh(marey.Geometry(start, FACES), morphs=marey.Morphs([WAVY - start]), weights=[1])
    shape, fresh = mesh.shape, marey.Geometry(WAVY, FACES).shape
    assert np.array_equal(shape.edges, fresh.edges)
    assert np.allclose(shape.normals[shape.normal_indices], fresh.normals[fresh.normal_indices], atol=1e-4)


def test_a_diagonal_goes_again_when_its_face_is_flat(backend):
    mesh, renderer = marey.Mesh(marey.plane(), style="edges"), marey.Renderer(SIZE, outputs=EVERYTHING, backend=backend)
    flat, before = mesh.geometry.positions, drawn(mesh, renderer)
    mesh.geometry.positions = flat + np.outer([0.2, 0, 0, 0], (0, 0, 1))
    drawn(mesh, renderer)
    assert len(mesh.shape.edges) == 5
    mesh.geometry.positions = flat
    assert np.array_equal(drawn(mesh, renderer).rgb, before.rgb)


def test_creases_stay_where_they_were_at_rest():
    for geometry in marey.Geometry(STARTS["flat"], FACES), marey.sphere(), marey.cone():
        topology = geometry.shape.topology
        geometry.positions = geometry.positions * (1, 2, 3) + np.sin(9 * geometry.positions[:, ::-1])
        assert geometry.shape.topology is topology


@pytest.mark.parametrize("one_renderer", [True, False])
def test_kept_frames_hold_little_more_than_their_arrays(one_renderer):
    mesh, renderer = marey.Mesh(marey.Geometry(*sheet(100))), marey.Renderer((48, 48))
    scene, poses = marey.Scene(mesh), [sheet(100, phase)[0] for phase in range(34)]

    def frame_of(positions):
        mesh.geometry.positions = positions
        return (renderer if one_renderer else marey.Renderer((48, 48))).render(scene, CAMERA)

    tracemalloc.start()
    try:
        frames = [frame_of(positions) for positions in poses[:4]]
        before = tracemalloc.get_traced_memory()[0]
        frames += [frame_of(positions) for positions in poses[4:]]
        growth = tracemalloc.get_traced_memory()[0] - before
    finally:
        tracemalloc.stop()
    assert growth < 30 * 2.5 * 48 * 48 * 11 < 30 * poses[0].nbytes / 3

    for number in 0, 17:
        old, new = frames[number], frame_of(poses[number])
        assert (old.pick(0, 0), old.why_empty()) == (None, None)
        for pixel in (24, 24), (20, 27):
            kept, wanted = old.pick(*pixel), new.pick(*pixel)
            assert (kept.node, kept.face) == (mesh, wanted.face)
            assert np.allclose([kept.point, kept.normal], [wanted.point, wanted.normal], atol=1e-4)


def test_a_kept_frame_still_knows_why_it_is_empty():
    mesh, renderer, frames = marey.Mesh(marey.Geometry(*sheet(30))), marey.Renderer((8, 8), outputs="color"), []
    for _ in range(6):
        mesh.geometry.positions = mesh.geometry.positions * 1.1
        frames.append(renderer.render(mesh, marey.Camera(position=(0, 0, -5))))
    assert all("behind the camera" in frame.why_empty() for frame in frames)
