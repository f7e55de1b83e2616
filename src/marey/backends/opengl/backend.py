"""The OpenGL back end: a pass for each shadow map, the colour passes, and one pass for all the sensors."""

from collections.abc import Collection
from functools import lru_cache, partial

import numpy as np

from marey.backends.opengl import geometry, textures
from marey.backends.opengl.bending import Bending
from marey.backends.opengl.device import Device, DriverError
from marey.backends.opengl.painting import Painter
from marey.backends.opengl.plan import Plan
from marey.backends.opengl.sensing import sense
from marey.backends.opengl.targets import Targets
from marey.drawlist.snapshot import Snapshot
from marey.drawlist.view import View

_bending = lru_cache(4)(Bending)


class OpenGLBackend:
    name = "opengl"
    draws_stacks = False

    def __init__(self, device: Device) -> None:
        self._device = device
        self._plan: Plan | None = None
        # Two sizes are kept, so that picking one pixel does not cost the picture its targets.
        self._painter = lru_cache(2)(lambda size: Painter(device, Targets(device)))

    def draw(
        self, snapshot: Snapshot, view: View, outputs: Collection[str], *, samples: int, shadows: bool
    ) -> dict[str, np.ndarray]:
        try:
            return self._device.run(partial(self._draw, snapshot, view, outputs, samples, shadows))
        except DriverError:
            self._device.run(self._forget)
            raise

    def _forget(self) -> None:
        """An upload that failed, as for want of memory, must not be drawn from again."""
        self._plan = None
        self._painter.cache_clear()
        _bending.cache_clear()
        geometry.forget()
        textures.forget()

    def _draw(
        self, snapshot: Snapshot, view: View, outputs: Collection[str], samples: int, shadows: bool
    ) -> dict[str, np.ndarray]:
        if self._plan is None or self._plan.draw_list is not snapshot.draw_list:
            self._plan = Plan(self._device, snapshot.draw_list, self._plan)
        plan = self._plan
        plan.place(snapshot.matrices, view.eye)
        bending = None if view.intrinsics.lens is None else _bending(self._device.gl, view.intrinsics)
        painter = self._painter(view.intrinsics.size)
        images = painter.paint(plan, snapshot, view, bending, samples, shadows) if "color" in outputs else {}
        if sensors := tuple(name for name in outputs if name != "color"):
            images |= sense(self._device, painter.targets, plan, view, bending, sensors)
        return images
