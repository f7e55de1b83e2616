"""The pass that finds depth, ids, normals, faces and barycentrics, all at each pixel's centre."""

import numpy as np

from marey.backends.opengl import passes
from marey.backends.opengl.device import Device
from marey.backends.opengl.distortion import Distortion
from marey.backends.opengl.draw_calls import DrawCalls
from marey.backends.opengl.passes import Settings
from marey.backends.opengl.programs import features, uniforms
from marey.backends.opengl.targets import Targets
from marey.drawlist.draws import SENSOR_ALPHA, SENSOR_PASS
from marey.drawlist.snapshot import OUTPUTS
from marey.drawlist.view import View
from marey.maths.arrays import Size

_UNIFORMS = uniforms(solid_alpha=SENSOR_ALPHA, stroke_lift=0)


def draw_sensors(
    device: Device,
    targets: Targets,
    calls: DrawCalls,
    view: View,
    distortion: Distortion | None,
    names: tuple[str, ...],
) -> dict[str, np.ndarray]:
    outputs = Settings(features(**{name.upper(): number for number, name in enumerate(names)}), _UNIFORMS)

    def measure(aim: Settings, size: Size) -> dict[str, np.ndarray]:
        target = targets.get("sensors", size, names, depth=True)
        target.start()
        passes.draw(device, calls, SENSOR_PASS, aim | outputs)
        return target.read_sensors()

    if distortion is None:
        return measure(passes.seen_from(view, view.eye, calls.extent), view.intrinsics.size)
    shape = view.intrinsics.size[::-1]
    images = {name: np.full(shape + OUTPUTS[name][1], -(name == "faces"), OUTPUTS[name][0]) for name in names}
    for facet in distortion.facets(ray_tested=True):
        assert facet.taps
        seen, texels, _ = facet.taps
        for name, fine in measure(facet.aim(view, calls.extent), facet.intrinsics.size).items():
            images[name][facet.window][seen] = fine.reshape(-1, *fine.shape[2:]).take(texels, axis=0)
    return images
