"""The poses of many nodes as arrays."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from marey.maths.arrays import Floats, as_finite
from marey.maths.components import Components, evaluate, split
from marey.maths.quaternion import Quaternion, RotationLike, as_rotation, from_unit_components
from marey.scene.attributes import Guarded
from marey.scene.graph.factors import NO_SHEAR, ROTATION, SCALE, SHEAR, decompose, recompose
from marey.scene.graph.gathering import WorldPlan, by_store
from marey.scene.graph.node import Node, require_nodes, tree_nodes
from marey.scene.graph.pose_checks import as_affine
from marey.scene.graph.readout import readout
from marey.scene.graph.store import UNFACTORED, Rows, Store


class NodeGroup(Guarded):
    """A fixed list of nodes whose poses are read and assigned as arrays, in the list's order.

    The nodes may be anywhere, and may move between trees. It is quickest when they share one tree.

    >>> root, balls = Node(position=(0, 0, 1)), [Node() for _ in range(2)]
    >>> root.add(*balls)
    >>> group = NodeGroup(balls)
    >>> group.positions = [(1, 0, 0), (2, 0, 0)]
    >>> group.world_positions
    array([[1., 0., 1.],
           [2., 0., 1.]])
    """

    __slots__ = ("_layout", "_nodes")

    def __init__(self, nodes: Iterable[Node]) -> None:
        self._nodes = tuple(nodes)
        require_nodes(self._nodes, "NodeGroup")
        self._layout: _Layout | None = None

    @property
    def nodes(self) -> tuple[Node, ...]:
        return self._nodes

    @property
    def matrices(self) -> Floats:
        """The local matrices, (N, 4, 4)."""
        matrices = np.empty((len(self), 4, 4))
        for store, rows, places in self._current().parts:
            matrices[places] = store.matrices[rows]
        return readout(matrices)

    @matrices.setter
    def matrices(self, matrices: ArrayLike) -> None:
        checked = as_affine(matrices, "matrices", (len(self._nodes), 4, 4))
        for store, rows, places in self._current().parts:
            store.matrices[rows] = checked[places]
            store.moved(rows, add=UNFACTORED)

    @property
    def positions(self) -> Floats:
        """The local positions, (N, 3)."""
        positions = np.empty((len(self), 3))
        for store, rows, places in self._current().parts:
            positions[places] = store.matrices[rows, :3, 3]
        return readout(positions)

    @positions.setter
    def positions(self, positions: ArrayLike) -> None:
        checked = as_finite(positions, "positions", (len(self), 3), (3,))
        if checked.ndim == 1:
            checked = np.broadcast_to(checked, (len(self), 3))
        for store, rows, places in self._current().parts:
            store.matrices[rows, :3, 3] = checked[places]
            store.moved(rows, keep=UNFACTORED)

    @property
    def rotations(self) -> Quaternion:
        """The local rotations, a batch of N."""
        return from_unit_components(split(self._factors()[:, ROTATION]))

    @rotations.setter
    def rotations(self, rotations: RotationLike | Iterable[RotationLike]) -> None:
        batch = Quaternion.stack(rotations) if isinstance(rotations, list | tuple) else as_rotation(rotations)  # type: ignore[arg-type]
        if batch.shape not in ((), (len(self),)):
            raise ValueError(f"rotations must be one rotation or a batch of {len(self)}, not of shape {batch.shape}")
        self._set_factor(ROTATION, batch.as_xyzw())

    @property
    def scales(self) -> Floats:
        """The local scales, (N, 3)."""
        return readout(self._factors()[:, SCALE].copy())

    @scales.setter
    def scales(self, scales: ArrayLike) -> None:
        self._set_factor(SCALE, as_finite(scales, "scales", (len(self), 3), (3,), (len(self), 1), ()))

    @property
    def world_matrices(self) -> Floats:
        """The world matrices, as a new array (N, 4, 4) that belongs to the caller."""
        return self._current().world_plan.read()

    @property
    def world_positions(self) -> Floats:
        """The world positions, as a new array (N, 3) that belongs to the caller."""
        return self.world_matrices[:, :3, 3].copy()

    def __len__(self) -> int:
        return len(self._nodes)

    def __iter__(self) -> Iterator[Node]:
        return iter(self._nodes)

    def __getitem__(self, index: int) -> Node:
        return self._nodes[index]

    def __reduce__(self) -> tuple[Any, ...]:
        return NodeGroup, (self._nodes,)

    def __repr__(self) -> str:
        return f"<NodeGroup of {len(self)} nodes>"

    def _current(self) -> _Layout:
        layout = self._layout
        if layout is None or not layout.world_plan.is_current():
            members = tree_nodes(self._nodes)
            layout = self._layout = _Layout(by_store(members), WorldPlan(members))
        return layout

    def _factors(self) -> Floats:
        """The factors (N, 16), up to date."""
        factors, is_stale = np.empty((len(self), 16)), np.empty(len(self), bool)
        for store, rows, places in self._current().parts:
            # Flags first: another reader may refresh a row's factors, and clears its flag only afterward.
            is_stale[places] = store.flag_array()[rows] >= UNFACTORED
            factors[places] = store.factors[rows]
        if is_stale.any():
            linear = np.asarray(self.matrices)[is_stale, :3, :3].reshape(-1, 9)
            factors[is_stale] = evaluate(decompose, split(linear), packed=True)
        return factors

    def _set_factor(self, which: slice, values: Floats) -> None:
        factors = self._factors()
        factors[:, which] = values
        has_shear = (factors[:, SHEAR] != NO_SHEAR).any()

        def multiply(parts: Components) -> Components:
            return recompose(parts[ROTATION], parts[SCALE], parts[SHEAR] if has_shear else None)

        linear = evaluate(multiply, split(factors), packed=True).reshape(-1, 3, 3)
        for store, rows, places in self._current().parts:
            store.factors[rows], store.matrices[rows, :3, :3] = factors[places], linear[places]
            store.moved(rows)


class _Layout(NamedTuple):
    """Where a group's rows are, for as long as the plan is current."""

    parts: list[tuple[Store, Rows, Rows]]
    world_plan: WorldPlan
