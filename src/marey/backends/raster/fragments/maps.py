"""A material's maps in the form that `texturing` reads."""

from marey.backends.raster.layout import COLOR_MAP, EMISSIVE_MAP, NORMAL_MAP, OCCLUSION_MAP, MapSet
from marey.drawlist.draws import MaterialMaps
from marey.shading.textures import Sampler, sampler_of


def map_set(maps: MaterialMaps) -> MapSet:
    return MapSet(
        samplers=[_sampler(maps, kind) for kind in range(len(maps.textures))],
        detailed=any(maps.textures[1:]),
        color_pair=maps.uv_sets if maps.vertex_colors else -1,
        opacity=-1 if maps.opacity is None else maps.opacity,
        cutoff=-1 if maps.cutoff is None else maps.cutoff,
    )


def _sampler(maps: MaterialMaps, kind: int) -> Sampler:
    if (texture := maps.textures[kind]) is None:
        return Sampler()
    return sampler_of(
        texture,
        srgb=kind in (COLOR_MAP, EMISSIVE_MAP),
        alpha=kind == COLOR_MAP and maps.opacity is not None,
        strength={NORMAL_MAP: maps.normal_scale, OCCLUSION_MAP: maps.occlusion_strength}.get(kind, 1),
    )
