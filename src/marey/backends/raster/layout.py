"""The data that the stages share, and how a picture is cut up.

A picture is drawn in tiles of 64x64 pixels, each by one thread from start to finish, in scratch memory that stays in
its cache. A tile is 4x4 patches of 4x4 blocks of 4x4 pixels, and a block fills the lanes.
Scratch arrays hold block after block, row by row, and then the same again for each further sample.
These sizes are not settings: kernels find places by shifts and masks, give each of a tile's patches and each of a
patch's blocks one lane or one bit, and count on the side of a tile to keep `coverage.edges` within int32.

Geometry comes in packets of 16 primitives, which also fill the lanes. Depth is compared as nearness, which is linear
across the screen and greater for nearer things: 1 / depth, or -depth in an orthographic view.
"""

import numpy as np

from marey.drawlist.draws import DRAW
from marey.jit.lanes import WIDTH
from marey.jit.structs import Struct, array, integer, repeated, single, struct, structs
from marey.shading.maps import MapSet

BLOCK = 4
COLUMNS, ROWS = 16, 16
BLOCKS = COLUMNS * ROWS
TILE_WIDTH, TILE_HEIGHT = BLOCK * COLUMNS, BLOCK * ROWS
PIXELS = BLOCKS * WIDTH
PATCH, ALL_PATCHES = BLOCK * BLOCK, 2**WIDTH - 1
"""The side of a patch, in pixels, and a bit for each patch of a tile."""

NOBODY = -1
"""The owner of a sample that nothing covers. Any other owner is 16 times a winning packet's slot, plus a lane."""

MOST_BANDS = 1 << 16
"""More than the rows of tiles in any picture. `ViewData.serial` grows by this for each culling."""

SLICE = 512
"""Packets that one thread culls at a time."""

PACKET = 9 * WIDTH
"""Three corners, each x, y and z."""
PAIR = 6 * WIDTH
"""Two values for each of three corners."""
BOUNDS = 10 * WIDTH
"""For 16 packets: a box's centre and half sides, then the axis and the sine of a cone that holds all normals."""
PLACEMENT, NORMAL_MATRIX, MIRROR, LEAST_W = 24, 12, 21, 22
"""For a draw: screen from model (3x4), world from model for normals (3x3), -1 if it is mirrored or else 1, and the w
under which float32 does not resolve its vertices."""
EDGES, NEARNESS_PLANE, TURN, WEIGHT_PLANES, PRECISE = (WIDTH * lanes for lanes in (0, 9, 12, 13, 22))
"""A packet that is set up in float64: the line of each edge, the plane of nearness, the sign of the determinant, and
the three planes of `barycentric_planes`."""

SPILL = 38 * WIDTH
"""The length of `Tile.spill`. `coverage.large_triangles` needs the most."""
DEPTH_PLANE = 5 * WIDTH
"""For a packet: the two slopes and the constant of each triangle's nearness, and then its least and its greatest."""

STACK, STACK_ROOM = 64, 96
"""The see-through layers that a sample blends in one round, and how many it can hold while those are sought."""

MOST_HITS = 512
"""When so many hits of small triangles are waiting, they are tested."""

NORMAL_PLANES, DRAW_NUMBER, SLOPES, HEAD = 0, 9, 10, 12
"""A primitive's attributes start with three planes for its normal, its draw, and the two slopes of its nearness."""
TAIL = 8
"""After the head comes a tail for each pair of varyings: two planes, the constant of the plane to divide them by, and
the draw's maps."""
TANGENT = 12
"""If the scene has tangents, they follow the tails: three planes, the handedness or 0 for none, and two spare."""

BEHIND = -(2**31)
"""This bit of `DRAW_NUMBER` marks a face that is seen from behind."""

NO_MAPS, COLOR_ONLY, ALL_MAPS = range(3)
TEXELS = 4 * WIDTH
"""Red, green, blue and alpha."""
FRAGMENT, FETCH, BOXES = 5 * WIDTH, 4 * WIDTH, 4 * WIDTH * (ROWS + 1)
"""One entry of `Tile.fragments`, `Tile.fetches` and `SampleGrid.boxes`."""
PROBES = BLOCKS // 4 + 2
"""The most entries that probes add to a tile's fragments."""
SURFACES, SURFACE = 16, 18 * WIDTH
"""The entries of `Tile.surfaces`, and the length of each."""
QUEUES, QUEUE, LOOKUP = WIDTH, 32, 3 * WIDTH
"""The queues of `Tile.lookups`, the entries of each, and the length of an entry."""


WINDOW = np.dtype([(name, "f4") for name in ("origin_x", "origin_y", "left", "top", "right", "bottom", "pixel_size")])
"""A tile in the pinhole picture: the point that its samples are measured from, its box, and its largest pixel."""
BAND = np.dtype([(name, "f4") for name in ("top", "bottom", "pixel_size")])
"""The same for a row of tiles."""


class Pack(Struct):
    """A geometry in packets. Neighbours in space are neighbours here, and `faces` gives each one's original number."""

    origin = array(np.float64)
    corners = array(np.float32)
    normals = array(np.int16)
    bounds = array(np.float32)
    faces = array(np.int32)
    pairs = integer()
    varyings = array(np.float32)
    """For each packet, a `PAIR` for each UV set, and then two for the vertex colours."""
    tangents = array(np.float32)
    """For each packet, two `PAIR`s: x and y, then z and the handedness. Empty if the geometry has none."""


class SampleGrid(Struct):
    """Where the pixels of each tile lie in the pinhole picture: a regular grid, unless a lens bends it."""

    width, height = integer(), integer()
    columns, tiles = integer(), integer()
    windows, bands = array(WINDOW), array(BAND)
    optics = integer()
    """Only if it is distorted. The last is the address of its `Optics`."""
    distorted = integer()
    """1 if the tables below have an entry for every tile, or 0 if all tiles share one."""
    centres = array(np.float32)
    """For each block, x and y of each pixel, from the tile's origin."""
    steps = array(np.float32)
    """For each block, the change in x and y for a step right, and for a step down."""
    boxes = array(np.float32)
    """Lanes of left, top, right and bottom: for the blocks of each row, and last for the rows."""


class SceneData(Struct):
    """What there is to draw. Nothing here depends on a pose or a view."""

    draws = array(DRAW)
    materials = array(np.float32)
    packs = structs(Pack)
    maps = structs(MapSet)
    starts = array(np.int64)
    """Each draw's first packet, counting through all draws, and then their total."""
    slice_draws = array(np.int64)
    """The draw in which each slice starts."""
    attribute_stride = integer()
    """The length of one primitive's attributes."""
    tangent_at = integer()
    """Where its `TANGENT` lies among them, or 0."""
    stroke_radius = single()
    has_emission = integer()
    mapped = integer()
    """`NO_MAPS`, `COLOR_ONLY` or `ALL_MAPS`."""
    map_kinds, texel_stride = integer(), integer()
    """A fragment has `TEXELS` for so many kinds of map. With `ALL_MAPS`, the slopes of its normal map's UVs follow."""


class ViewData(Struct):
    """One picture of the scene: all that depends on its pose or on the camera, and the images to fill."""

    matrices = array(np.float64)
    """The pose: each node's world matrix."""

    # The camera.
    grid = struct(SampleGrid)
    screen_from_world = array(np.float64)
    rays, forward = repeated(9), repeated(3)
    orthographic = integer()
    focal = single()
    nearest, farthest = single(), single()
    clip = array(np.float32)
    """A plane of nearness across the picture, such as a mirror's, or empty. It cuts off all that is nearer, in place
    of the near and far planes, and a tile's `nearness` is measured from it."""

    # What lights the scene, and what lies behind it.
    lighting = integer()
    """The address of a struct that only the lighting model knows."""
    shadow_texels = array(np.float32)
    """Memory for its shadow maps."""
    depth_map = integer()
    """The address of the `DepthMap` that is being drawn."""
    thread = integer()
    """Of N views: the thread that draws it whole, and whose part of the scratch memory it has."""
    floor_planes = repeated(12)
    """`FloorPlane.squares_from_pixels`."""
    floor_normal, floor_color, floor_radius = repeated(3), repeated(3), single()
    """A radius of 0 means that no floor is in view."""
    floor_contrast = single()
    background = array(np.int32)
    background_stride, background_mask = integer(), integer()
    gain, neutral = single(), integer()
    """Its `Tone`."""

    # What culling leaves: the matrices of each draw, and the packets in view with their boxes, slice by slice.
    placements = array(np.float32)
    survivor_counts = array(np.int32)
    survivor_boxes = array(np.float32)
    survivors = array(np.int32)
    serial = integer()
    """Added to a row of tiles, a number that no earlier culling has used."""

    # Outputs. Those that are not wanted are empty.
    color, alpha, linear = array(np.uint8), array(np.uint8), array(np.float32)
    depth, ids, faces = array(np.float32), array(np.int32), array(np.int32)
    normals, barycentrics = array(np.float32), array(np.float32)


class PassData(Struct):
    """How to draw: colour, sensors or a shadow map. It is the same for every view and pose."""

    samples = integer()
    offsets = array(np.float32)
    """Each sample's place in its pixel."""
    run_length = integer()
    """The tiles that a thread takes at a time."""
    shown, layered, held_out = integer(), integer(), integer()
    """The flags of draws that take part, that may let something show through, and that claim samples for nobody."""
    reads_only_winners = integer()
    """Whether samples are read only to shade what owns them, so that not all need be written."""
    two_sided = integer()
    solid_alpha = single()
    """Sensors and shadows treat alpha as 1 from here up, and as 0 below."""
    stroke_lift = single()
    no_depth = single()
    """The depth of a pixel that nothing covers."""

    first_level, last_level, parts = integer(), integer(), integer()
    """The levels of a map's pyramid to make, and the threads that share each."""

    # The stages that this pass needs, or 0.
    cover_triangles, cover_strokes, set_up_precisely = integer(), integer(), integer()
    write_underlay, depth_test, compact, draw_layers = integer(), integer(), integer(), integer()
    set_up_attributes, collect_fragments = integer(), integer()
    sample_textures, filter_textures, modulate = integer(), integer(), integer()
    shade_layer, shade, accumulate, shade_floor = integer(), integer(), integer(), integer()
    gather_surfaces, catch_shadows, reduce_depths = integer(), integer(), integer()
    shade_coarsely, shade_maps_coarsely, shade_backdrop = integer(), integer(), integer()
    resolve, write_depth_and_ids, write_surfaces = integer(), integer(), integer()


class Schedule(Struct):
    """The passes of N views. Thread t takes views t, t + threads and so on through all of them."""

    views = structs(ViewData)
    """For each pass, N."""
    passes = structs(PassData)
    view_count, pass_count, threads = integer(), integer(), integer()
    cull, draw_tiles = integer(), integer()


class Tile(Struct):
    """One thread's scratch memory, and the tile that it is drawing."""

    scene, view_, pass_ = struct(SceneData), struct(ViewData), struct(PassData)
    """Numba reserves the attribute `view`, as Python does the word `pass`."""
    schedule = struct(Schedule)
    own = integer()
    """The address of scratch memory that only the lighting model knows."""
    x, y = integer(), integer()
    """The top-left pixel."""
    entry = integer()
    """Its entry in the grid's tables."""
    origin_x, origin_y, pixel_size = single(), single(), single()
    left, top, right, bottom = single(), single(), single(), single()
    """With the line above, a copy of its `WINDOW`."""

    band, band_length = integer(), integer()
    band_spans = array(np.float32)
    band_packets = array(np.int32)
    """The packets that touch one row of tiles, as places in `survivors`. `band_spans` has their left and right."""
    packets = array(np.int32)
    """Those of them that touch the tile."""

    nearness = array(np.float32)
    owners = array(np.int32)
    unwritten = integer()
    """A bit for each patch in which those two are stale, and all samples have the underlay."""
    underlay_owner, underlay_lane, underlay = integer(), integer(), array(np.float32)
    """Nobody, or the triangle that fills the tile, and its lane of the `DEPTH_PLANE` with which `underlay` starts."""
    hit_count, first_hit_owner = integer(), integer()
    hits, hit_nearness = array(np.int32), array(np.float32)
    """Samples that lie inside small triangles, and wait for the depth test."""
    precise = array(np.float32)
    precise_packet = integer()
    """One `PRECISE` packet, and its draw and number in one integer, or -1."""

    has_layers, deferred_count = integer(), integer()
    deferred, deferred_depths = array(np.int32), array(np.float32)
    """The see-through packets over the tile, as places in `survivors`."""
    claim_count = integer()
    claims, claim_notes = array(np.float32), array(np.int32)
    """The blocks that one of them covers: its nearness in each, and pairs of the block's place and the owner."""
    stacks, stack_heights = array(np.float32), array(np.int32)
    """For each block of samples, its see-through layers (nearness, then the owner's bits), and how many."""
    stack_counts, stack_floors = array(np.int32), array(np.float32)
    """While they are filled: each sample's layers so far, and the least nearness that it still takes."""
    ceilings, ceiling_owners = array(np.float32), array(np.int32)
    """The last layer that each sample has sorted so far."""
    opaque_nearness, opaque_owners = array(np.float32), array(np.int32)
    """What lies behind them all."""
    layer = integer()
    transmittance = array(np.float32)
    """The share of light that the layers in front let through, or 0 once a sample is done."""

    winner_count, set_up_count = integer(), integer()
    winners = array(np.int32)
    """Pairs of draw and packet: those that may own a sample. The first `set_up_count` have been set up."""
    slots = array(np.int32)
    """Room for a number for each winner. Its length is the most that there can be."""
    attributes = array(np.float32)

    fragment_count = integer()
    fragments = array(np.float32)
    """Points to shade, 16 at a time: x, y, nearness, the weight of the result in its pixel, and the owner's bits."""
    fragment_blocks = array(np.int32)
    visibility, probes = array(np.float32), array(np.int32)
    """For each fragment, lanes for each kind of light that depth maps dim, and the probes that tell by how much."""
    texels = array(np.float32)
    """For each fragment, `TEXELS` of each map that the scene has."""
    queues = array(np.int32)
    """The length of each queue of look-ups, and then which sampler each is for."""
    lookups, lookup_places = array(np.float32), array(np.int32)
    """u, v and the mip level, which is -1 in lanes that want nothing. And where in `texels` the result goes."""
    fetches, fetch_notes = array(np.float32), array(np.int32)
    """Their parts, one for each level: an offset, how far right and down from there, and a weight. And that place, and
    the level."""
    surfaces = array(np.float32)
    """A `SURFACE` for each of the next few fragments to shade: a small G-buffer."""
    radiance = array(np.float32)
    """For each fragment, `TEXELS`: the light that leaves it, unclamped, and its alpha."""

    pending_count = integer()
    pending = array(np.int32)
    """The blocks whose pixels are not done yet."""
    finished = array(np.int32)
    """For each patch, a bit for each block that was shaded coarsely."""
    candidates = array(np.int32)
    """Five columns, of the triangles that may be shaded coarsely."""
    light = array(np.float32)
    """`TEXELS` of premultiplied linear colour for each block."""
    pixels = array(np.int32)
    spare = array(np.float32)
    """Two lanes for each block, for catching shadows and for making maps."""
    places = array(np.float64)
    """Each pixel's x and y in the pinhole picture, while a lens's grid is made."""
    spill = array(np.float32)
    spill_ints = array(np.int32)
    """Lanes put down so that a scalar loop can read them."""
