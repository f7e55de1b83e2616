"""The stages that finish a `DepthMap`: its pyramid, and the opacity of see-through casters."""

import math

from marey.backends.raster.fragments.collection import look_up_texels
from marey.backends.raster.geometry.projection import nearness_of
from marey.backends.raster.layout import BEHIND, DRAW_NUMBER, FRAGMENT, PIXELS, TEXELS, Tile
from marey.backends.raster.output.sensors import deliver
from marey.drawlist.draws import CLARITY, MATERIAL_SIZE
from marey.jit.lanes import WIDTH, float_bits, minimum, where
from marey.jit.memory import gather, load, load_many, read, store
from marey.jit.stages import Stage, call
from marey.jit.structs import dereference
from marey.shading.depth_maps import DepthMap, halve

map_at = dereference(DepthMap)


@Stage
def reduce_depths(tile: Tile, part: int) -> None:
    """Make one part of each of the levels that the pass asks for."""
    pass_ = tile.pass_
    for level in range(pass_.first_level, pass_.last_level + 1):
        halve(map_at(tile.view_.depth_map), level, part, pass_.parts, tile.spare)


@Stage
def add_sheer_layer(tile: Tile) -> None:
    """In place of shading a layer: keep each texel's least depth in `Tile.spare`, and after those its opacity."""
    scene = tile.scene
    if tile.layer == 0:
        for at in range(0, PIXELS, WIDTH):
            store(tile.spare, at, math.inf)
            store(tile.spare, PIXELS + at, 0)
    call(tile.pass_.set_up_attributes, tile)
    call(tile.pass_.collect_fragments, tile)
    look_up_texels(tile)
    for fragment in range(tile.fragment_count):
        nearness, weight, owner = load_many(tile.fragments, fragment * FRAGMENT + 2 * WIDTH, 3)
        draw = float_bits(gather(tile.attributes, float_bits(owner) * scene.attribute_stride + DRAW_NUMBER)) & ~BEHIND
        alpha = gather(scene.materials, draw * MATERIAL_SIZE + 3) * (
            1 - gather(scene.materials, draw * MATERIAL_SIZE + CLARITY)
        )
        if scene.mapped:
            alpha *= load(tile.texels, fragment * scene.texel_stride + 3 * WIDTH)
        store(tile.radiance, fragment * TEXELS + 3 * WIDTH, alpha)
        at, stopped = read(tile.fragment_blocks, fragment) * WIDTH, where(weight > 0, weight * alpha, 0)
        store(
            tile.spare,
            at,
            minimum(where(stopped > 0, nearness_of(tile.view_, nearness), math.inf), load(tile.spare, at)),
        )
        store(tile.spare, PIXELS + at, load(tile.spare, PIXELS + at) + stopped)


@Stage
def write_sheer_layers(tile: Tile) -> None:
    map_ = map_at(tile.view_.depth_map)
    deliver(tile, tile.spare, map_.depth)
    for at in range(0, PIXELS, WIDTH):
        store(tile.spare, at, load(tile.spare, PIXELS + at))
    deliver(tile, tile.spare, map_.opacity)
