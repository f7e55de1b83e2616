"""Scenes whose pictures can be worked out by hand, and a ray caster for those that cannot."""

from typing import NamedTuple

import numpy as np

import marey

SENSORS = ("depth", "ids", "normals", "faces", "barycentrics")
EVERYTHING = ("color", *SENSORS)
SIZE = (80, 48)
QUAD = [(0, 2, 1), (0, 3, 2)]


def pixel_camera(size=SIZE, **planes):
    """It sees the world point (x, y, z) at the pixel (x, y) and the depth z."""
    camera = marey.Camera.orthographic(size[1], **planes)
    camera.camera_from_world = marey.translate(((1 - size[0]) / 2, (1 - size[1]) / 2, 0))
    return camera


def pinhole(size=SIZE, focal=60.0, **options):
    """At the origin, looking along +Z with +Y down."""
    K = [[focal, 0, (size[0] - 1) / 2], [0, focal, (size[1] - 1) / 2], [0, 0, 1]]
    return marey.Camera.from_opencv(K, size, **options)


def aimed(eye, target=(0, 0, 0), fov=0.7, **planes):
    camera = marey.Camera.perspective(fov, position=eye, **planes)
    camera.look_at(target)
    return camera


def sheet(box=(-0.5, -0.5, 79.5, 47.5), depth=10.0, *, uvs=(0, 0, 1, 1), colors=None, **material):
    """An unlit white rectangle (left, top, right, bottom) that faces -Z. `depth` may be one for each corner."""
    corners = np.column_stack([corners_of(box), np.broadcast_to(depth, 4)])
    geometry = marey.Geometry(corners, QUAD, uvs=corners_of(uvs), colors=colors)
    return marey.Mesh(geometry, marey.Material(**{"color": "white", "unlit": True} | material))


def corners_of(box):
    left, top, right, bottom = box
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)], float)


def soup(triangles, **material):
    """Loose triangles (N, 3, 3), unlit and double-sided."""
    points = np.reshape(triangles, (-1, 3))
    material = {"color": "white", "unlit": True, "double_sided": True} | material
    return marey.Mesh(marey.Geometry(points, np.arange(len(points)).reshape(-1, 3)), marey.Material(**material))


def matte(color="white", **material):
    return marey.Material(color=color, roughness=1, **material)


def on_black(*nodes):
    return marey.Scene(*nodes, background="black")


def still_life():
    """A little of everything, about the origin."""
    chance = np.random.default_rng(0)
    speckles, holes = (chance.integers(0, 256, (8, 8, channels), np.uint8) for channels in (3, 4))
    parts = {
        "ground": (marey.plane(5), matte("tan"), (0, 0, -0.5)),
        "ball": (marey.sphere(0.5, segments=16), marey.Material(color="gold", metallic=1), (0, 0, 0)),
        "crate": (marey.box(0.7), marey.Material(texture=speckles, normal_texture=speckles), (0.2, 1, -0.15)),
        "glass": (marey.cylinder(0.3, segments=12), marey.Material(color="teal", opacity=0.5), (0.8, -0.4, 0)),
        "sieve": (marey.box(0.6), marey.Material(texture=holes, alpha_mode="mask", double_sided=True), (-0.2, -1, 0)),
    }
    meshes = [marey.Mesh(shape, material, name=name, position=at) for name, (shape, material, at) in parts.items()]
    wire = marey.Lines(chance.uniform(-1, 1, (5, 3)), color="red", width=2, name="wire")
    dust = marey.Points(chance.uniform(-1, 1, (40, 3)), colors=chance.random((40, 3)), size=3, name="dust")
    lights = marey.DirectionalLight((-1, 1, -2), name="sun"), marey.AmbientLight(name="sky")
    return marey.Scene(*meshes, wire, dust, *lights)


def linear(levels):
    shares = np.asarray(levels) / 255
    return np.where(shares <= 0.04045, shares / 12.92, ((shares + 0.055) / 1.055) ** 2.4)


def levels(light):
    light = np.clip(light, 0, 1)
    return 255 * np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def assert_levels(pixels, expected, within=1.0):
    assert np.size(pixels)
    np.testing.assert_allclose(pixels, np.broadcast_to(expected, np.shape(pixels)), rtol=0, atol=within)


def assert_same(frame, other, outputs=EVERYTHING):
    for name in outputs:
        name = "rgba" if name == "color" else name
        np.testing.assert_array_equal(getattr(frame, name), getattr(other, name), err_msg=name)


def pixels_of(size):
    return np.dstack(np.meshgrid(np.arange(float(size[0])), np.arange(float(size[1]))))


def centroid(weights):
    return np.average(pixels_of(weights.shape[::-1]).reshape(-1, 2), axis=0, weights=weights.ravel())


class Hits(NamedTuple):
    depth: np.ndarray
    ids: np.ndarray
    faces: np.ndarray
    barycentrics: np.ndarray


def cast(subject, camera, size, nudge=(0, 0)):
    """What the ray through each pixel meets first (Moeller and Trumbore), in float64."""
    pixels = pixels_of(size).reshape(-1, 2) + nudge
    starts = camera.unproject(pixels, 1.0, size)
    steps = camera.unproject(pixels, 2.0, size) - starts
    starts -= steps
    depth, ids, faces = np.full(len(pixels), camera.far or np.inf), np.zeros(len(pixels), int), np.full(len(pixels), -1)
    weights = np.zeros((len(pixels), 3))
    for mesh in (node for node in subject.walk() if isinstance(node, marey.Mesh)):
        front = np.sign(np.linalg.det(mesh.world_matrix))
        for face, (a, b, c) in enumerate(mesh.to_world(mesh.geometry.positions)[mesh.geometry.faces]):
            normal, across = np.cross(b - a, c - a), np.cross(starts - a, steps)
            facing = -steps @ normal
            with np.errstate(all="ignore"):
                along, u, v = (starts - a) @ normal / facing, across @ (c - a) / facing, across @ (a - b) / facing
                hit = (u >= 0) & (v >= 0) & (u + v <= 1) & (along > (camera.near or 0)) & (along < depth)
            hit &= mesh.material.double_sided | (facing * front > 0)
            depth[hit], ids[hit], faces[hit] = along[hit], mesh.id, face
            weights[hit] = np.column_stack([1 - u[hit] - v[hit], u[hit], v[hit]])
    shape = size[::-1]
    return Hits(*(image.reshape(shape) for image in (np.where(ids, depth, 0), ids, faces)), weights.reshape(*shape, 3))


def assert_matches_rays(frame, subject, camera, least_seen=0.05):
    """Sensors agree with the ray caster, apart from pixels within a fiftieth of a pixel of an edge."""
    hits, sure = cast(subject, camera, frame.size), True
    for nudge in [(0.02, 0.0), (-0.014, 0.014), (-0.014, -0.014)]:
        beside = cast(subject, camera, frame.size, nudge)
        sure &= (beside.ids == hits.ids) & (beside.faces == hits.faces)
    assert sure.mean() > 0.8
    assert (hits.ids > 0).mean() >= least_seen
    np.testing.assert_array_equal(frame.ids[sure], hits.ids[sure])
    np.testing.assert_array_equal(frame.faces[sure], hits.faces[sure])
    np.testing.assert_allclose(frame.depth[sure], hits.depth[sure], rtol=1e-4)
    np.testing.assert_allclose(frame.barycentrics[sure], hits.barycentrics[sure], atol=5e-3)
