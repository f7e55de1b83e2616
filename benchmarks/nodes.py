"""The scene graph beside Panda3D's and pygfx's: `pip install panda3d pygfx`, then `python benchmarks/nodes.py`.

Each case is built once for each library, and checked to give the same answer in both before it is timed.
"""

import timeit
from itertools import cycle, pairwise

import numpy as np

import marey

CROWD = 10_000
DEPTH = 10


def _crowd_positions():
    return np.random.default_rng(0).normal(size=(2, CROWD, 3))


def marey_crowd():
    root, group = marey.Node(position=(1, 2, 3)), marey.NodeGroup(marey.Node() for _ in range(CROWD))
    root.add(*group)
    frames = cycle(_crowd_positions())

    def run():
        group.positions = next(frames)
        return group.world_matrices

    return run


def panda_crowd():
    from panda3d.core import NodePath

    root = NodePath("root")
    root.set_pos(1, 2, 3)
    nodes = [root.attach_new_node("") for _ in range(CROWD)]
    frames = cycle(_crowd_positions().tolist())

    def run():
        for node, position in zip(nodes, next(frames), strict=True):
            node.set_pos(*position)
        return [node.get_net_transform().get_mat() for node in nodes]

    return run


def marey_chain():
    nodes = [marey.Node(position=(1, 0, 0)) for _ in range(DEPTH)]
    for parent, child in pairwise(nodes):
        parent.add(child)
    root, leaf, heights = nodes[0], nodes[-1], cycle((1.0, 2.0))

    def run():
        root.position = (0.0, 0.0, next(heights))
        return leaf.world_matrix

    return run


def pygfx_chain():
    from pygfx import WorldObject

    nodes = [WorldObject() for _ in range(DEPTH)]
    for parent, child in pairwise(nodes):
        child.local.position = (1, 0, 0)
        parent.add(child)
    root, leaf, heights = nodes[0], nodes[-1], cycle((1.0, 2.0))

    def run():
        root.local.position = (0.0, 0.0, next(heights))
        return leaf.world.matrix

    return run


def measure():
    """Give rows of (case, marey's seconds, the peer's name, its seconds)."""
    from pygfx import WorldObject

    crowds, chains = (marey_crowd(), panda_crowd()), (marey_chain(), pygfx_chain())
    # Panda3D's matrices are for row vectors, and single precision.
    np.testing.assert_allclose(crowds[0](), np.array(crowds[1]()).transpose(0, 2, 1), atol=1e-5)
    np.testing.assert_allclose(chains[0](), chains[1]())
    return [
        _row(f"Move {CROWD:,} nodes and read their world matrices", "Panda3D", *crowds, calls=2),
        _row("Create a node", "pygfx", marey.Node, WorldObject, calls=200),
        _row(f"Edit the root of a chain {DEPTH} deep and read the leaf", "pygfx", *chains, calls=1000),
    ]


def _row(case, peer, ours, theirs, calls):
    """Time the two by turns, so that a busy machine slows both, and keep the best round of each."""
    rounds = [[timeit.timeit(run, number=calls) for run in (ours, theirs)] for _ in range(15)]
    our_seconds, their_seconds = (np.min(rounds, axis=0) / calls).tolist()
    return case, our_seconds, peer, their_seconds


if __name__ == "__main__":
    for case, ours, peer, theirs in measure():
        print(f"{case}: {ours * 1e6:,.1f} µs, {peer} {theirs * 1e6:,.1f} µs ({theirs / ours:.1f}x)")
