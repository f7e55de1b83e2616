"""Building, searching, copying and dropping trees, small and very large."""

import copy
import gc
import pickle
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import marey
from marey import Node, NodeGroup


@pytest.fixture
def body():
    body = Node("body", position=(0, 0, 1))
    for side, y in ("left", 1), ("right", -1):
        arm = Node(side, position=(0, y, 0))
        arm.add(Node("hand", position=(2, 0, 0)))
        body.add(arm)
    return body


def names(nodes):
    return " ".join(node.name for node in nodes)


def chain(length):
    nodes = [Node(f"n{index}", position=(1, 0, 0)) for index in range(length)]
    for parent, child in pairwise(nodes):
        parent.add(child)
    return nodes


def test_walk_is_depth_first_and_can_skip_hidden_branches(body):
    assert names(body.walk()) == "body left hand right hand"
    body.find("left").visible = False
    assert names(body.walk(visible_only=True)) == "body right hand"


def test_find_takes_a_name_or_a_path(body):
    left, right = body.children
    assert body.find("hand").parent is left
    assert body.find("right/hand") is body.find("body/right/hand") is right.children[0]
    assert body.find("body") is body
    assert names(body.find_all("*t")) == "left right"
    assert names(right.children[0].ancestors()) == "right body"
    with pytest.raises(KeyError, match="did you mean 'hand'"):
        body.find("hnad")


def test_a_name_with_a_slash_is_found_as_it_is(body):
    body.add(odd := Node("right/hand"))
    assert body.find("right/hand") is odd


def test_the_tree_prints(body):
    body.find("right").visible = False
    assert body.tree() == "body\n├── left\n│   └── hand\n└── right [hidden]\n    └── hand"


@pytest.mark.parametrize("link", [lambda a, b: b.add(Node(), a), lambda a, b: a.set_parent(b)])
@pytest.mark.parametrize("name", ["body", "left", "hand"])
def test_a_cycle_is_refused_and_nothing_changes(body, link, name):
    before = body.tree(), body.revision
    with pytest.raises(ValueError, match=r"'body'.*cycle"):
        link(body, body.find(name))
    assert (body.tree(), body.revision) == before


def test_add_and_remove_refuse_what_they_cannot_do(body):
    with pytest.raises(TypeError, match="unpack"):
        body.add([Node()])
    with pytest.raises(ValueError, match="not a child"):
        body.remove(body.find("left"), body.find("hand"))
    assert len(body.children) == 2


def test_the_revision_follows_structure_but_not_poses(body):
    hand, seen = body.find("hand"), {body.revision}
    hand.position = (1, 1, 1)
    assert body.revision in seen
    for edit in lambda: hand.add(Node()), lambda: setattr(hand, "visible", False), lambda: hand.set_parent(None):
        edit()
        assert body.revision not in seen
        seen.add(body.revision)


def test_a_copy_is_a_free_subtree_of_its_own(body):
    arm = body.find("left")
    arm.visible, arm.mass = False, 3
    twin = arm.copy()
    twin.position += (0, 0, 5)
    assert (twin.parent, twin.tree(), twin.mass) == (None, arm.tree(), 3)
    assert_array_equal(twin.find("hand").world_position, (2, 1, 5))
    assert_array_equal(arm.find("hand").world_position, (2, 1, 1))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_pickled_nodes_keep_their_tree_and_their_references(body, clone):
    hand = body.find("hand")
    hand.other, body.limbs = body.find("right/hand"), NodeGroup(body.children)
    new_hand, new_body = clone((hand, body))
    assert new_hand.root is new_body is not body
    assert new_hand.other is new_body.find("right/hand")
    new_body.limbs.positions = (0, 7, 0)
    assert_array_equal([new_hand.world_position, hand.world_position], [(2, 7, 1), (2, 1, 1)])


def test_a_chain_ten_thousand_deep_works():
    nodes = chain(10_000)
    root, leaf = nodes[0], nodes[-1]
    root.rotate((0, 0, 1), np.pi / 2)
    for twin in root, root.copy(), pickle.loads(pickle.dumps(leaf)).root, copy.deepcopy(root):
        assert_allclose(twin.find("n9999").world_position, (1, 9999, 0), atol=1e-8)
    assert_allclose(NodeGroup(nodes).world_positions[:, 1], np.arange(10_000), atol=1e-8)
    assert len(root.tree()) < 200 * len(nodes)
    leaf.add(marey.Mesh(marey.box(2)))
    assert_allclose(root.bounds(), [(0, 9998, -1), (2, 10_000, 1)], atol=1e-8)
    with pytest.raises(ValueError, match="cycle"):
        leaf.add(root)
    nodes[5000].set_parent(None)
    assert_allclose(leaf.world_position, (1, 9999, 0), atol=1e-8)


def test_a_hundred_thousand_nodes_move_together():
    root, nodes = Node(position=(0, 0, 1)), [Node() for _ in range(100_000)]
    root.add(*nodes)
    group, positions = NodeGroup(nodes), np.random.default_rng(0).normal(size=(100_000, 3))
    group.positions = positions
    assert_array_equal(group.world_positions, positions + root.position)
    assert_array_equal(nodes[-1].position, positions[-1])


def test_threads_may_read_one_tree_at_once():
    nodes = chain(150)
    nodes[-1].add(marey.Mesh(marey.box(2)))
    group = NodeGroup(nodes)

    def read(start):
        singly = [node.world_position[0] for node in nodes[start::7]]
        scales = [node.scale[1] for node in nodes[start::7]]
        return singly, group.world_positions[start::7, 0], scales, group.scales[:, 1], nodes[0].bounds()[0, 0]

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(7) as pool:
            for step in range(2, 12):
                nodes[step].set_parent(None, keep_world=False)
                nodes[step - 1].add(nodes[step])
                group.matrices = [Node(position=(step, 0, 0), scale=(1, 1 + step / 100, 1)).matrix] * 150
                for start, (singly, bulk, scales, all_scales, low) in enumerate(pool.map(read, range(7))):
                    assert_array_equal([singly, bulk], [step * np.arange(1, 151)[start::7]] * 2)
                    assert_allclose(
                        [*scales, *all_scales, low], [1 + step / 100] * (len(scales) + 150) + [150 * step - 1]
                    )
    finally:
        sys.setswitchinterval(interval)


def test_a_node_keeps_its_ancestors_alive():
    leaf = chain(3)[-1]
    gc.collect()
    assert_array_equal(leaf.world_position, (3, 0, 0))


def test_a_removed_leaf_is_freed_at_once(body):
    body.add(mesh := marey.Mesh(marey.box(1)))
    body.bounds(), mesh.bounds(), body.children, pickle.dumps(mesh), NodeGroup(body.walk()).world_matrices
    gc.disable()
    try:
        body.remove(mesh)
        mesh.bounds()
        watch = weakref.ref(mesh)
        del mesh
        assert watch() is None
    finally:
        gc.enable()


def test_dropped_trees_with_large_meshes_do_not_pile_up():
    points, watches = np.zeros((350_000, 3)), []
    for _ in range(20):
        root = Node()
        root.add(marey.Mesh(marey.Geometry(points, [(0, 1, 2)])))
        watches.append(weakref.ref(root))
        del root
    assert sum(watch() is not None for watch in watches) < 15


def test_rows_are_reused_and_handed_back():
    root = Node()
    root.add(*(Node(position=(index, 0, 0)) for index in range(2000)))
    root.remove(*root.children[:-1])
    for _ in range(500):
        root.add(visitor := Node())
        root.remove(visitor)
    assert len(root._tree.store.matrices) < 100
    assert_array_equal(root.children[0].position, (1999, 0, 0))
