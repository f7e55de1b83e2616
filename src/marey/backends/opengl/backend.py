"""The OpenGL back end: a pass for each shadow map, the colour passes, and one pass for all the sensors."""

from collections.abc import Collection
from functools import lru_cache, partial

import numpy as np

from marey.backends.opengl import environments, geometry, textures
from marey.backends.opengl.color_pass import ColorPass
from marey.backends.opengl.device import Device, DriverError
from marey.backends.opengl.distortion import Distortion
from marey.backends.opengl.draw_calls import DrawCalls
from marey.backends.opengl.sensor_pass import draw_sensors
from marey.backends.opengl.targets import Targets
from marey.backends.opengl.tessellation import Tessellation
from marey.caching import MEGABYTE, Cache
from marey.drawlist.prefiltering import with_key_light
from marey.drawlist.snapshot import COLOR_OUTPUTS, Snapshot
from marey.drawlist.view import View
from marey.scene.cameras.intrinsics import Intrinsics

_distortions: Cache[Distortion] = Cache(lambda it: it.nbytes, least=128 * MEGABYTE, most=4096 * MEGABYTE)


class OpenGLBackend:
    name = "opengl"
    draws_stacks = False

    def __init__(self, device: Device) -> None:
        self._device = device
        self._calls: DrawCalls | None = None
        # Two sizes are kept, so that picking one pixel does not cost the picture its targets.
        self._color_pass = lru_cache(2)(lambda size: ColorPass(device, Targets(device)))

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
        self._calls = None
        self._color_pass.cache_clear()
        _distortions.clear()
        geometry.forget()
        textures.forget()
        environments.forget()

    def _distortion(self, intrinsics: Intrinsics) -> Distortion | None:
        if intrinsics.lens is None:
            return None
        make = partial(Distortion, self._device.gl, intrinsics)
        return make() if intrinsics.size == (1, 1) else _distortions.get((self._device, intrinsics), make)

    def _draw(
        self, snapshot: Snapshot, view: View, outputs: Collection[str], samples: int, shadows: bool
    ) -> dict[str, np.ndarray]:
        if self._calls is None or self._calls.draw_list is not snapshot.draw_list:
            self._calls = DrawCalls(self._device, snapshot.draw_list, self._calls)
        calls, sensors = self._calls, {name: None for name in outputs if name not in COLOR_OUTPUTS}
        calls.place(snapshot.matrices, view.eye)
        if tessellation := Tessellation.of(snapshot.draw_list, snapshot.matrices, view.eye, calls.suspects):
            calls = DrawCalls(self._device, tessellation.draw_list, calls)
            calls.place(tessellation.matrices, view.eye, tessellation.clearance)
        restored = tessellation if sensors.keys() & {"faces", "barycentrics"} else None

        distortion = self._distortion(view.intrinsics)
        color_pass = self._color_pass(view.intrinsics.size)
        images: dict[str, np.ndarray] = {}
        for name in filter(COLOR_OUTPUTS.__contains__, outputs):
            images |= color_pass.draw(name, calls, with_key_light(snapshot), view, distortion, samples, shadows)
        if sensors:
            names = tuple(sensors | dict.fromkeys(("ids", "faces") if restored else ()))
            sensed = draw_sensors(self._device, color_pass.targets, calls, view, distortion, names)
            if restored:
                restored.restore(sensed)
            images |= {name: sensed[name] for name in sensors}
        return images
