"""The seam between the rasteriser and a way of lighting. For each layer of a tile, the colour pass runs

    set_up_attributes -> (fragments are collected, and their texels looked up) -> shade -> accumulate

and after the last layer, `resolve`. A lighting model supplies the named stages. Culling, coverage, transparency,
sensors and shadow passes are the same for all models.
"""

from itertools import accumulate, islice
from typing import NamedTuple, Protocol

import numpy as np

from marey.backends.raster.layout import ViewData
from marey.drawlist.shadows import MapPlan
from marey.drawlist.snapshot import Snapshot
from marey.drawlist.view import View
from marey.jit.stages import Stage
from marey.jit.structs import Slices
from marey.shading.depth_maps import DepthMap, depth_map, room_for

ShadowPass = tuple[MapPlan, DepthMap]
"""A map to draw, and where it goes."""


class Features(NamedTuple):
    """What a colour pass has in it, so that a model need not compile the rest."""

    shadowed: bool
    distorted: bool
    mapped: int
    """As `SceneData.mapped`."""
    rich: bool = False
    """Whether there is an environment, or a material with extensions."""
    backdrop: bool = False
    toned: bool = False
    linear: bool = False
    """Whether the pass writes the output of that name, in place of colour."""


class ShadingStages(NamedTuple):
    """Each takes a `Tile`."""

    set_up_attributes: Stage
    """Leaves what `fragments.attribute_setup` does. A model's own attributes are the last floats of each row."""
    shade: Stage
    """Writes `Tile.radiance` for each fragment. It also takes which texels there are, as `SceneData.mapped`."""
    accumulate: Stage
    """Adds `Tile.radiance` to `Tile.light`."""
    resolve: Stage
    """Turns `Tile.light` into the picture."""
    gather_surfaces: Stage | None = None
    """For `shade` to call."""
    shade_coarsely: Stage | None = None
    """May write whole blocks of `Tile.pixels` before any fragment is collected, and take them off `Tile.pending`."""
    shade_maps_coarsely: Stage | None = None
    shade_backdrop: Stage | None = None
    """Adds a last layer to `Tile.light`, behind the helper floor."""


class LightingModel(Protocol):
    """It keeps nothing of a view for itself, so that one model can serve many views at once."""

    own_attributes: int
    """How many floats it needs for each primitive: a multiple of 4."""

    def light(self, data: ViewData, snapshot: Snapshot, view: View, shadows: bool) -> list[ShadowPass]:
        """Set `data.lighting` to a struct for its stages. Give the shadow maps to draw first.

        Without shadows, a helper floor, an environment or extensions, a new pose alone does not call it again.
        """
        ...

    def stages(self, features: Features) -> ShadingStages: ...


def depth_maps(data: ViewData, plans: list[MapPlan], origin: np.ndarray) -> list[DepthMap]:
    """Find memory for some maps. Of N views, those that one thread draws in turn use the same."""
    if not plans:
        return []
    sizes = [size for plan in plans for size in room_for(plan)]
    *starts, end = accumulate(sizes, initial=0)
    room = int(np.max(end)) if data.shape else end
    if data.shadow_texels.size < (texels := room * (int(np.max(data.thread)) + 1 if data.shape else 1)):
        data.shadow_texels = np.empty(texels * 5 // 4, np.float32)
    parts = (
        Slices(data.shadow_texels, start + room * data.thread, size) for start, size in zip(starts, sizes, strict=True)
    )
    return [depth_map(plan, origin, islice(parts, 4)) for plan in plans]
