"""The OpenGL back end: a pass for each shadow map, the colour passes, and one pass for all the sensors."""

from collections.abc import Collection
from functools import lru_cache, partial

import numpy as np

from marey.drawlist.parts import SENSED, SENSED_ALPHA
from marey.drawlist.snapshot import OUTPUTS, Snapshot
from marey.drawlist.view import View
from marey.opengl import passes
from marey.opengl.bending import Bending
from marey.opengl.device import Device
from marey.opengl.painting import Painter
from marey.opengl.passes import Settings
from marey.opengl.plan import Plan
from marey.opengl.programs import UNITS, features, uniforms
from marey.opengl.targets import Targets

_SENSING = uniforms(solid_alpha=SENSED_ALPHA, stroke_lift=0)
_bending = lru_cache(8)(Bending)


class OpenGLBackend:
    def __init__(self, device: Device) -> None:
        self._device, self._targets = device, Targets(device)
        self._painter = Painter(device, self._targets)
        self._plan: Plan | None = None

    def draw(
        self, snapshot: Snapshot, view: View, outputs: Collection[str], *, samples: int, shadows: bool
    ) -> dict[str, np.ndarray]:
        return self._device.run(partial(self._draw, snapshot, view, outputs, samples, shadows))

    def _draw(
        self, snapshot: Snapshot, view: View, outputs: Collection[str], samples: int, shadows: bool
    ) -> dict[str, np.ndarray]:
        if self._plan is None or self._plan.parts is not snapshot.parts:
            self._plan = Plan(self._device, snapshot.parts, self._plan)
        plan, images = self._plan, {}
        plan.place(snapshot.matrices, view.eye)
        bending = None if view.intrinsics.lens is None else _bending(self._device.gl, view.intrinsics)
        if "color" in outputs:
            images |= self._painter.paint(plan, snapshot, view, bending, samples, shadows)
        if sensors := tuple(name for name in outputs if name != "color"):
            images |= self._sense(plan, view, bending, sensors)
        return images

    def _sense(self, plan: Plan, view: View, bending: Bending | None, names: tuple[str, ...]) -> dict[str, np.ndarray]:
        sensing = Settings(features(**{name.upper(): number for number, name in enumerate(names)}), _SENSING)

        def measure(view_settings: Settings, size: tuple[int, int]) -> dict[str, np.ndarray]:
            target = self._targets.get("sensors", size, names, depth=True)
            target.start()
            passes.draw(self._device, plan, SENSED, view_settings | sensing)
            return target.read_sensors()

        if bending is None:
            return measure(passes.seen_from(view, view.eye, plan.reach), view.intrinsics.size)
        shape = view.intrinsics.size[::-1]
        images = {name: np.full(shape + OUTPUTS[name][1], -(name == "faces"), OUTPUTS[name][0]) for name in names}
        for facet in bending.facets:
            facet.nudges.use(UNITS["nudges"])
            for name, fine in measure(facet.settings(view, plan.reach), facet.intrinsics.size).items():
                images[name][facet.window][facet.seen] = fine.reshape(-1, *fine.shape[2:]).take(facet.texels, axis=0)
        return images
