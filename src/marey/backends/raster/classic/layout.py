"""The data that the classic model's stages share.

A colour comes in terms. The first has emission and every light that casts no shadow. Each light that casts one has a
term of its own, which is clamped at the vertices like the first, and added wherever the light arrives.
"""

import numpy as np

from marey.backends.raster.layout import BLOCK, COLUMNS, PassData, Tile, ViewData
from marey.jit.compiler import inline
from marey.jit.lanes import WIDTH, Floats, iota, to_float
from marey.jit.structs import Struct, array, dereference, integer, single, struct, structs
from marey.shading.phong import PHONG_LIGHT
from marey.shading.textures import Sampler

MOST_LIGHTS = 8
MAIN_VIEW, MIRROR_VIEW, SHADOW_VIEWS = range(3)
"""Places in `ClassicFrame.views`. The last is the first of one for each light that casts shadows."""

MIRROR_PASS, BY_BLOCKS = 1 << 16, 1 << 17
"""A draw's flags: it shows in the mirror; it is a few huge triangles, for `backdrops` to cover."""

# A surface's flags.
UNLIT = 1
BACKDROP = 2
"""It has only the first term."""
HAZE = 4
"""Its alpha is its u. It is blended once, and hides what is behind it from later draws."""
GRID = 8
"""A square that is lit as if it were cut into cells: see `lightmaps`."""
CUBE = 16
"""Its texture is a cube map."""
BY_POSITION = 32
"""Its texture coordinates are its positions, not its uvs."""
MIRROR_TOP = 64
"""Its faces that look along its z add the picture in the mirror to their own colour."""
WIRE, QUADS = 128, 256
"""Only its edges are drawn; and not that from the last corner of each triangle to the first."""

GRID_AXIS = np.dtype([(name, "f4") for name in ("cells", "edge", "inner_rate", "outer_rate")])
"""So many equal cells from -edge to edge, and one more at each end, as far as -1 and 1. Rates are in cells."""
SURFACE = np.dtype(
    [("flags", "i4"), ("texture", "i4"), ("lightmap", "i4"), ("twin", "i4"), ("color", "f4", 3)]
    + [(name, "f4") for name in ("alpha", "emission", "specular", "shininess")]
    + [("scale", "f4", 3), ("shift", "f4", 3), ("grid", GRID_AXIS, 2)]
)
"""How a draw looks. `texture` is -1 for none, and `scale` and `shift` apply to its coordinates. `twin` is a later
draw of the same shape in the same place, or -1."""

MOST_CELLS = 200
LIGHTMAP_ROW = 13 * WIDTH
LIGHTMAP = LIGHTMAP_ROW * (MOST_CELLS + 3)
"""The length of one term's lightmap."""

WEIGHTS, SURFACE_NUMBER, ALPHAS, MIRRORS, COORDINATES, TERMS = 0, 9, 10, 11, 12, 24
"""A triangle's attributes. First come the planes of 1 / w (of nearness if orthographic) and of two barycentric weights
over w; its draw if that has a texture or a grid, or -1; its corners' alphas, packed; and whether it is a mirror. If it
has that draw, then three planes of texture coordinates over w, the slopes of 1 / w, and the draw again. Last, for each
term, the packed colours of its corners and a spare."""

BATCH = 16 * WIDTH
"""The fragments that are shaded at a time."""
LOOKUPS = 16
"""Texture look-ups wait until there are this many, and so stay in the first-level cache."""
SURFACES, TEXTURED, ON_GRID, IN_MIRROR = 1, 2, 4, 8
"""A fragment's traits, each of which some lane has: a texture or a grid; a texture; a grid; it is the mirror."""
OPAQUE, UNDERCOAT, ONCE, TWICE, ADDITIVE = range(5)
"""Where a batch's colours go: to the pixels; to the samples, to be blended over later; or how they are blended."""


class ClassicFrame(Struct):
    """What `ViewData.lighting` points to: all that one frame has besides its draws."""

    surfaces = array(SURFACE)
    samplers = structs(Sampler)

    views, passes = structs(ViewData), structs(PassData)
    eye = array(np.float64)
    lens = array(np.float32)
    """The principal point, and 1 over each focal length."""

    lights = array(PHONG_LIGHT)
    """Those that cast shadows come last. From `MOST_LIGHTS` on are their mirror images."""
    light_count, shadow_count = integer(), integer()
    light_from_pixels = array(np.float32)
    """For each that casts shadows, in the screen space of its view: the camera's `View.rays`, forward and eye."""
    back_faces_cast = integer()
    """Whether only faces that look away from a light cast shadows, with no offset. Otherwise all do, with one."""
    ambient = single()
    reflectance = single()
    """That of the mirror, or 0 if there is none in view."""

    grids = array(np.int32)
    """The draws that have a lightmap."""
    grid_count = integer()
    lightmaps = array(np.int32)
    """For each of them, one for each term and then one for the mirror."""

    fog = array(np.float32)
    """Its colour, the depth at which it is whole, and 1 over the distance in which it gathers. Empty for none."""
    blending = integer()
    """`TWICE` or `ADDITIVE`."""
    depth = array(np.float32)
    """An output, from 1 at the near plane to 0 at the far one. Empty if it is not wanted."""

    # The stages that others call.
    cull, fill_lightmap, draw_tiles = integer(), integer(), integer()
    cover_filled, cover_backdrops, draw_blended = integer(), integer(), integer()
    shade_batch, light_vertices, place_fragments, apply_textures = integer(), integer(), integer(), integer()
    shade_term, add_reflection, cast_shadows, blend = integer(), integer(), integer(), integer()


class ClassicScratch(Struct):
    """What `Tile.own` points to: a thread's scratch memory for this model."""

    mirrored = integer()
    """1 if this draws the picture in the mirror."""
    mirror = struct(Tile)
    """Otherwise, the tile that does."""
    reflected = integer()
    """Whether that one has been drawn for the current tile."""
    mode, terms = integer(), integer()
    hidden = integer()
    """Whether the batch is of twins, which have no first term."""

    sole_owners = array(np.int32)
    """For each block, the backdrop that owns all its samples, or nobody."""
    block_planes, block_bounds = array(np.float32), array(np.float32)
    """For each row of blocks, in lanes: that owner's plane of nearness; bounds on the samples' nearness."""

    # The batch. For each fragment:
    count = integer()
    blocks, traits = array(np.int32), array(np.int32)
    fragments = array(np.int32)
    """Its owners, which become offsets of attributes; a bit for each sample that it covers, plus 16 for each."""
    places = array(np.float32)
    """Its depth, its second and third corners' weights, and the bits of twice `SURFACE_NUMBER` plus `MIRRORS`."""
    cells = array(np.int32)
    """Twice its place in the lightmaps, plus 1 in the upper half of that cell; or -1."""
    texels, colors = array(np.float32), array(np.float32)

    needed, needed_count = array(np.int32), integer()
    """The winners that the batch shows."""
    needed_places = array(np.int32)
    """For each winner, 1 more than its place in `needed`, or 0."""

    lookups, fetches = array(np.float32), array(np.float32)
    lookup_notes, fetch_notes = array(np.int32), array(np.int32)
    """See `texturing`. The notes are a look-up's fragment and texture, and a fetch's look-up and level."""

    lit, corners, added = array(np.int32), array(np.int32), array(np.float32)
    """The fragments in which one term is not black, with its packed colours at their corners and its value."""
    points, point_boxes, candidates = array(np.float32), array(np.float32), array(np.int32)
    """Those fragments as the term's light sees them: see `shadows`."""

    undercoat = array(np.float32)
    """For each sample: red, green and blue, and the share of them that will show."""


frame_at, scratch_at = dereference(ClassicFrame), dereference(ClassicScratch)


@inline
def centres_of(block: int) -> tuple[Floats, Floats]:
    """The pixels of a block, from the tile's origin."""
    return to_float(iota() & 3) + BLOCK * (block % COLUMNS), to_float(iota() >> 2) + BLOCK * (block // COLUMNS)
