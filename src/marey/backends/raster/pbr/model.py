"""The model's side of `lighting_model`: a view's lights and shadow maps, and the stages that read them."""

from itertools import islice

from marey.backends.raster.fragments.attribute_setup import set_up_attributes
from marey.backends.raster.layout import ALL_MAPS, ViewData
from marey.backends.raster.lighting_model import Features, ShadingStages, ShadowPass, shadow_passes
from marey.backends.raster.output.resolve import accumulate, resolve
from marey.backends.raster.pbr.coarse import shade_coarsely, shade_maps_coarsely
from marey.backends.raster.pbr.shade import shader
from marey.drawlist.shadows import shadow_views
from marey.drawlist.snapshot import Snapshot
from marey.drawlist.view import View
from marey.shading.lights import Lights
from marey.shading.shadow_maps import shadow_map


class PbrModel:
    own_attributes = 0

    def light(self, data: ViewData, snapshot: Snapshot, view: View, shadows: bool) -> list[ShadowPass]:
        lights = vars(data).get("lighting")
        if view.shape or lights is None or lights.lighting != snapshot.lighting:
            lights = data.lighting = Lights(snapshot.lighting, view.shape)
        lights.measure_from(view.eye)

        light_views = shadow_views(snapshot, view) if shadows else [[]] * lights.count
        passes = shadow_passes(data, [each for some in light_views for each in some])
        maps = (shadow_map(light_view, view.eye, depth) for light_view, depth in passes)
        for light, some in zip(lights.punctual, light_views, strict=True):
            if some or light.shadow_count:
                light.shadows, light.shadow_count = list(islice(maps, len(some))), len(some)
        return passes

    def stages(self, features: Features) -> ShadingStages:
        coarse = not (features.shadowed or features.distorted)
        return ShadingStages(
            set_up_attributes,
            shader(features.shadowed, features.mapped == ALL_MAPS),
            accumulate,
            resolve,
            shade_coarsely if coarse else None,
            shade_maps_coarsely if coarse and features.mapped else None,
        )
