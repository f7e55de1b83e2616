"""The pass that finds depth, ids, normals, faces and barycentrics, all at each pixel's centre."""

import numpy as np

from marey.backends.opengl import passes
from marey.backends.opengl.bending import Bending
from marey.backends.opengl.device import Device
from marey.backends.opengl.passes import Settings
from marey.backends.opengl.plan import Plan
from marey.backends.opengl.programs import features, uniforms
from marey.backends.opengl.targets import Targets
from marey.drawlist.draws import SENSOR_ALPHA, SENSOR_PASS
from marey.drawlist.snapshot import OUTPUTS
from marey.drawlist.view import View
from marey.maths.arrays import Size

_UNIFORMS = uniforms(solid_alpha=SENSOR_ALPHA, stroke_lift=0)


def sense(
    device: Device, targets: Targets, plan: Plan, view: View, bending: Bending | None, names: tuple[str, ...]
) -> dict[str, np.ndarray]:
    sensing = Settings(features(**{name.upper(): number for number, name in enumerate(names)}), _UNIFORMS)

    def measure(aim: Settings, size: Size) -> dict[str, np.ndarray]:
        target = targets.get("sensors", size, names, depth=True)
        target.start()
        passes.draw(device, plan, SENSOR_PASS, aim | sensing)
        return target.read_sensors()

    if bending is None:
        return measure(passes.seen_from(view, view.eye, plan.reach), view.intrinsics.size)
    shape = view.intrinsics.size[::-1]
    images = {name: np.full(shape + OUTPUTS[name][1], -(name == "faces"), OUTPUTS[name][0]) for name in names}
    for facet in bending.facets(nudged=True):
        assert facet.taps
        seen, texels, _ = facet.taps
        for name, fine in measure(facet.aim(view, plan.reach), facet.intrinsics.size).items():
            images[name][facet.window][seen] = fine.reshape(-1, *fine.shape[2:]).take(texels, axis=0)
    return images
