"""The model's side of `lighting_model`: a view's lights and shadow maps, and the stages that read them."""

from itertools import islice

import numpy as np

from marey.backends.raster.fragments.attribute_setup import set_up_attributes
from marey.backends.raster.layout import ALL_MAPS, ViewData
from marey.backends.raster.lighting_model import Features, ShadingStages, ShadowPass, depth_maps
from marey.backends.raster.output.resolve import accumulate, accumulate_toned, resolve, resolve_linear
from marey.backends.raster.pbr.backdrop import shade_backdrop
from marey.backends.raster.pbr.coarse import shade_coarsely, shade_maps_coarsely
from marey.backends.raster.pbr.shade import shader
from marey.backends.raster.pbr.surfaces import gather_surfaces
from marey.backends.raster.pbr.visibility import find_visibility, look_up
from marey.drawlist.draws import MATTE, NO_EXTENSIONS
from marey.drawlist.occlusion import occlusion_plan
from marey.drawlist.prefiltering import with_key_light
from marey.drawlist.shadows import shadow_plans
from marey.drawlist.snapshot import Snapshot
from marey.drawlist.view import View
from marey.shading.albedo import albedo_tables
from marey.shading.lights import Lights


class PbrModel:
    own_attributes = 0

    def light(self, data: ViewData, snapshot: Snapshot, view: View, shadows: bool) -> list[ShadowPass]:
        snapshot, lights = with_key_light(snapshot), vars(data).get("lighting")
        if view.shape or lights is None or lights.lighting != snapshot.lighting:
            lights = data.lighting = Lights(snapshot.lighting, view.shape)
        lights.measure_from(view.eye)
        if snapshot.is_rich:
            lights.albedos, lights.extensions = albedo_tables(), _extensions_of(snapshot)

        cast = shadow_plans(snapshot, view) if shadows else [[]] * lights.count
        seen = occlusion_plan(snapshot, view) if shadows else None
        plans = [plan for some in cast for plan in some] + ([seen] if seen else [])
        maps = depth_maps(data, plans, view.eye)
        remaining, shares = iter(maps), int(seen is not None)
        for light, some in zip(lights.punctual, cast, strict=True):
            if some or light.shadow_count:
                light.shadows, light.shadow_count = list(islice(remaining, len(some))), len(some)
                light.share, shares = shares, shares + bool(some)
        lights.occluded, lights.occluders = seen is not None, next(remaining, 0)
        if maps:
            lights.shares, lights.find_visibility, lights.look_up = shares, find_visibility, look_up
        return list(zip(plans, maps, strict=True))

    def stages(self, features: Features) -> ShadingStages:
        coarse = not any(features._replace(mapped=0))
        return ShadingStages(
            set_up_attributes,
            shader(features.shadowed, features.mapped == ALL_MAPS, features.rich),
            accumulate_toned if features.toned or features.linear else accumulate,
            resolve_linear if features.linear else resolve,
            gather_surfaces,
            shade_coarsely if coarse else None,
            shade_maps_coarsely if coarse and features.mapped else None,
            shade_backdrop if features.backdrop else None,
        )


def _extensions_of(snapshot: Snapshot) -> np.ndarray:
    """A row for each draw, and one more for the helper floor."""
    rows = snapshot.extensions_in_world().tobytes() or NO_EXTENSIONS * len(snapshot.draw_list.draws)
    return np.frombuffer(rows + MATTE, np.float32)
