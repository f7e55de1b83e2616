"""The scene graph beside Panda3D's and pygfx's."""

from collections.abc import Iterator
from itertools import cycle, pairwise

import numpy as np
from edits import edits
from scenes import Sources
from timing import Entrant, Row, Step, same_numbers, versus

import marey

CROWD = 10_000
DEPTH = 10


def _crowd_positions() -> np.ndarray:
    return np.random.default_rng(0).normal(size=(2, CROWD, 3))


def marey_crowd() -> Step:
    root, group = marey.Node(position=(1, 2, 3)), marey.NodeGroup(marey.Node() for _ in range(CROWD))
    root.add(*group)
    frames = cycle(_crowd_positions())

    def step() -> object:
        group.positions = next(frames)
        return group.world_matrices

    return step


def panda_crowd() -> Step:
    from panda3d.core import NodePath

    root = NodePath("root")
    root.set_pos(1, 2, 3)
    nodes = [root.attach_new_node("") for _ in range(CROWD)]
    frames = cycle(_crowd_positions().tolist())

    def step() -> object:
        for node, position in zip(nodes, next(frames), strict=True):
            node.set_pos(*position)
        return [node.get_net_transform().get_mat() for node in nodes]

    return step


def marey_chain() -> Step:
    nodes = [marey.Node(position=(1, 0, 0)) for _ in range(DEPTH)]
    for parent, child in pairwise(nodes):
        parent.add(child)
    root, leaf, heights = nodes[0], nodes[-1], cycle((1.0, 2.0))

    def step() -> object:
        root.position = (0.0, 0.0, next(heights))
        return leaf.world_matrix

    return step


def pygfx_chain() -> Step:
    from pygfx import WorldObject

    nodes = [WorldObject() for _ in range(DEPTH)]
    for parent, child in pairwise(nodes):
        child.local.position = (1, 0, 0)
        parent.add(child)
    root, leaf, heights = nodes[0], nodes[-1], cycle((1.0, 2.0))

    def step() -> object:
        root.local.position = (0.0, 0.0, next(heights))
        return leaf.world.matrix

    return step


def marey_creation() -> Step:
    return marey.Node


def pygfx_creation() -> Step:
    from pygfx import WorldObject

    return WorldObject


def nodes(sources: Sources) -> Iterator[Row]:
    def transposed(ours: np.ndarray, theirs: np.ndarray) -> bool:
        """Panda3D's matrices are for row vectors."""
        return same_numbers(ours.transpose(0, 2, 1), theirs)

    crowds = Entrant("marey", marey_crowd), Entrant("Panda3D", panda_crowd)
    yield versus(f"Move {CROWD:,} nodes and read their world matrices", *crowds, target=20, agree=transposed)
    yield versus("Create a node", Entrant("marey", marey_creation), Entrant("pygfx", pygfx_creation), target=10)
    chains = Entrant("marey", marey_chain), Entrant("pygfx", pygfx_chain)
    yield versus(f"Edit the root of a chain {DEPTH} deep and read the leaf", *chains, target=2, agree=same_numbers)
    yield from edits(sources)
