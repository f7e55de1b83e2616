"""A material's maps in the form that kernels read."""

from marey.drawlist.draws import MaterialMaps
from marey.jit.structs import Struct, integer, single, structs
from marey.shading.textures import Sampler, sampler_of

COLOR_MAP, METALLIC_ROUGHNESS_MAP, NORMAL_MAP, EMISSIVE_MAP, OCCLUSION_MAP = range(5)
SPECULAR_MAP, SPECULAR_COLOR_MAP, SHEEN_MAP, SHEEN_ROUGHNESS_MAP = range(5, 9)
CLEARCOAT_MAP, CLEARCOAT_ROUGHNESS_MAP, TRANSMISSION_MAP, MAP_KINDS = range(9, 13)
SRGB_MAPS = COLOR_MAP, EMISSIVE_MAP, SPECULAR_COLOR_MAP, SHEEN_MAP


class MapSet(Struct):
    """`drawlist.draws.MaterialMaps`, with -1 for None."""

    samplers = structs(Sampler)
    kinds = integer()
    """How many there are. Those of the extensions may be left off."""
    detailed = integer()
    """Whether it has a texture other than colour."""
    color_pair = integer()
    opacity, cutoff = single(), single()


def map_set(maps: MaterialMaps) -> MapSet:
    return MapSet(
        samplers=[_sampler(maps, kind) for kind in range(len(maps.textures))],
        kinds=len(maps.textures),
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
        srgb=kind in SRGB_MAPS,
        alpha=kind == COLOR_MAP and maps.opacity is not None,
        strength={NORMAL_MAP: maps.normal_scale, OCCLUSION_MAP: maps.occlusion_strength}.get(kind, 1),
    )
