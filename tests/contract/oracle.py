"""The plain way to draw: every ray against every triangle, in float64, with no shortcut."""

from typing import NamedTuple

import numpy as np
from contract.props import levels, linear, pixels_of

import marey


class Layer(NamedTuple):
    """Where some rays meet one triangle."""

    mesh: marey.Mesh
    along: np.ndarray
    """In steps, or infinite for a miss."""
    normal: np.ndarray


def rays_of(camera, size, nudge=(0, 0)):
    """Each pixel's start at a depth of 0, and its step to a depth of 1."""
    pixels = pixels_of(size).reshape(-1, 2) + nudge
    starts = camera.unproject(pixels, 1.0, size)
    steps = camera.unproject(pixels, 2.0, size) - starts
    return starts - steps, steps


def layers_of(subject, starts, steps, near=0.0, far=np.inf, *, both_sides=False):
    """A layer for each triangle, in the scene's order."""
    layers = []
    for mesh in (node for node in subject.walk() if isinstance(node, marey.Mesh)):
        front = np.sign(np.linalg.det(mesh.world_matrix))
        for a, b, c in mesh.to_world(mesh.geometry.positions)[mesh.geometry.faces]:
            normal, across = np.cross(b - a, c - a), np.cross(starts - a, steps)
            facing = -steps @ normal
            with np.errstate(all="ignore"):
                along, u, v = (starts - a) @ normal / facing, across @ (c - a) / facing, across @ (a - b) / facing
                hit = (u >= 0) & (v >= 0) & (u + v <= 1) & (along > near) & (along < far)
            hit &= both_sides | mesh.material.double_sided | (facing * front > 0)
            layers.append(Layer(mesh, np.where(hit, along, np.inf), normal / np.linalg.norm(normal)))
    return layers


def blended(subject, camera, size, nudge=(0, 0)):
    """The levels (H, W, 3) of unlit meshes over black."""
    layers = layers_of(subject, *rays_of(camera, size, nudge), camera.near or 0, camera.far or np.inf)
    depths = np.array([layer.along for layer in layers])
    colors = linear(255 * np.array([layer.mesh.material.color[:3] for layer in layers]))
    alphas = np.array([layer.mesh.material.opacity for layer in layers])
    light = np.zeros((depths.shape[1], 3))
    for numbers in np.argsort(-depths, axis=0, kind="stable"):
        alpha = np.where(np.isfinite(depths[numbers, range(len(numbers))]), alphas[numbers], 0)[:, None]
        light += (colors[numbers] - light) * alpha
    return levels(light).reshape(*size[::-1], 3)


def in_shadow(subject, points, light):
    """Whether a mesh that casts lies between each point and a light."""
    if isinstance(light, marey.DirectionalLight):
        steps, far = np.broadcast_to(light.world_matrix[:3, 2], points.shape), np.inf
    else:
        steps, far = light.world_position - points, 1
    layers = layers_of(subject, points, steps, 1e-4, far, both_sides=True)
    return np.any([np.isfinite(layer.along) for layer in layers if layer.mesh.material.opacity >= 0.5], axis=0)
