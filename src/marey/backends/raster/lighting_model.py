"""The seam between the rasteriser and a way of lighting. For each layer of a tile, the colour pass runs

    set_up_attributes -> (fragments are collected, and their texels looked up) -> shade -> accumulate

and after the last layer, `resolve`. A lighting model supplies the named stages. Culling, coverage, transparency,
sensors and shadow passes are the same for all models.
"""

from typing import Any, NamedTuple, Protocol

import numpy as np

from marey.backends.raster.layout import ViewData
from marey.drawlist.snapshot import Snapshot
from marey.drawlist.view import View
from marey.jit.stages import Stage
from marey.jit.structs import Slices

ShadowPass = tuple[View, Any]
"""From where to draw a shadow map, and the float32 array or `Slices` for its depth."""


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
        """Set `data.lighting` to a struct for its stages. Give the shadow maps to draw first."""
        ...

    def stages(self, features: Features) -> ShadingStages: ...


def shadow_passes(data: ViewData, views: list[View]) -> list[ShadowPass]:
    """Find memory for some shadow maps. Of N views, those that one thread draws in turn use the same."""
    if not views:
        return []
    sizes = np.array([view.intrinsics.size[0] * view.intrinsics.size[1] for view in views])
    ends = sizes.cumsum(axis=0)
    room = int(ends[-1].max())
    if data.shadow_texels.size < (texels := room * (int(np.max(data.thread)) + 1)):
        data.shadow_texels = np.empty(texels * 5 // 4, np.float32)
    starts = ends - sizes + room * data.thread
    return [(view, Slices(data.shadow_texels, *place)) for view, *place in zip(views, starts, sizes, strict=True)]
