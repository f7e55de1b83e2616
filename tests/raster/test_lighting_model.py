"""The rasteriser draws with another lighting model: here, one that lights vertices and knows nothing of sRGB."""

import numpy as np
from contract.props import SIZE, assert_levels, on_black, pixel_camera, sheet

import marey
from marey.backends.raster.backend import SoftwareBackend
from marey.backends.raster.fragments.attribute_setup import plane_of, set_up_attributes, weight_planes
from marey.backends.raster.layout import FRAGMENT, PACKET, TEXELS, Tile
from marey.backends.raster.lighting_model import ShadingStages
from marey.backends.raster.output.resolve import accumulate, deliver_pixels
from marey.jit.lanes import WIDTH, float_bits, to_float
from marey.jit.memory import gather_rows, load, load_many, read, store, store_rows
from marey.jit.stages import Stage, call
from marey.jit.structs import Struct, dereference, integer, single
from marey.shading.srgb import packed


class Glow(Struct):
    per_unit = single()
    usual_set_up = integer()


glow_at = dereference(Glow)


@Stage
def light_vertices(tile: Tile):
    """A vertex is as bright as its x is large."""
    scene, glow, first = tile.scene, glow_at(tile.view_.lighting), tile.set_up_count
    call(glow.usual_set_up, tile)
    for slot in range(first, tile.winner_count):
        number, packet = read(tile.winners, 2 * slot), read(tile.winners, 2 * slot + 1)
        corners, at = scene.packs[scene.draws[number].geometry].corners, packet * PACKET
        a, b, c = load(corners, at), load(corners, at + 3 * WIDTH), load(corners, at + 6 * WIDTH)
        x, y, constant = plane_of(weight_planes(tile, number, packet)[0], a, b, c)
        own = (slot * WIDTH + 1) * scene.attribute_stride - 4
        store_rows(tile.attributes, own, scene.attribute_stride, (x, y, constant, to_float(glow.per_unit)))


@Stage
def shade(tile: Tile, _: int):
    for fragment in range(tile.fragment_count):
        x, y, _, _, owner = load_many(tile.fragments, fragment * FRAGMENT, 5)
        a, b, c, gain = gather_rows(tile.attributes, (float_bits(owner) + 1) * tile.scene.attribute_stride - 4, 4)
        store(tile.radiance, fragment * TEXELS, ((a * x + b * y + c) * gain, 1, 0, 0.5))


@Stage
def resolve(tile: Tile):
    for index in range(tile.pending_count):
        block = read(tile.pending, index)
        red, green, blue = load_many(tile.light, block * TEXELS, 3)
        store(tile.pixels, block * WIDTH, packed(255 * red, 255 * green, 255 * blue, to_float(255)))
    deliver_pixels(tile)


class VertexModel:
    own_attributes = 4

    def light(self, data, snapshot, view, shadows):
        data.lighting = Glow(per_unit=1 / 80, usual_set_up=set_up_attributes)
        return []

    def stages(self, features):
        return ShadingStages(light_vertices, shade, accumulate, resolve)


def test_a_second_model_needs_no_change_to_the_pipeline(monkeypatch):
    monkeypatch.setattr(SoftwareBackend.__init__, "__defaults__", (VertexModel(),))
    scene = on_black(sheet(depth=5, opacity=0.9), sheet(depth=9, opacity=0.9))
    frame = marey.Renderer(SIZE, samples=1, outputs=("color", "depth")).render(scene, pixel_camera())
    assert_levels(frame.rgb[..., 0], 0.75 * 255 * np.arange(80) / 80)
    assert_levels(frame.rgb[..., 1:], (0.75 * 255, 0))
    assert_levels(frame.depth, 5, 1e-4)
