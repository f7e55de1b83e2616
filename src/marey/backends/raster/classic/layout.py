"""The data that the classic model's stages share.

A colour comes in terms. The first has emission and every light that casts no shadow. Each light that casts one has a
term of its own, which is clamped at the vertices like the first, and added wherever the light arrives.
"""

import numpy as np

from marey.backends.raster.layout import PassData, Tile, ViewData
from marey.jit.lanes import WIDTH
from marey.jit.structs import Struct, array, dereference, integer, single, struct, structs
from marey.shading.phong import PHONG_LIGHT
from marey.shading.textures import Sampler

MOST_LIGHTS = 8
MAIN_VIEW, MIRROR_VIEW, SHADOW_VIEWS = range(3)
"""Places in `Look.views`. The last is the first of one for each light that casts shadows."""

MIRROR_PASS = 1 << 16
"""A draw's flag: it shows in the mirror."""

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

GRID_AXIS = np.dtype([("cells", "f4"), ("edge", "f4")])
"""So many equal cells from -edge to edge, and one more at each end, as far as -1 and 1."""
SURFACE = np.dtype(
    [("flags", "i4"), ("texture", "i4"), ("lightmap", "i4"), ("color", "f4", 3)]
    + [(name, "f4") for name in ("alpha", "emission", "specular", "shininess")]
    + [("scale", "f4", 3), ("shift", "f4", 3), ("grid", GRID_AXIS, 2)]
)
"""How a draw looks. `texture` is -1 for none, and `scale` and `shift` apply to its coordinates."""

MOST_CELLS = 200
LIGHTMAP_ROW = 13 * WIDTH
LIGHTMAP = LIGHTMAP_ROW * (MOST_CELLS + 3)
"""The length of one term's lightmap."""

WEIGHTS, SURFACE_NUMBER, ALPHAS, MIRRORS, COORDINATES, TERMS = 0, 9, 10, 11, 12, 24
"""A triangle's attributes: the planes of 1 / w (of nearness if orthographic) and of two barycentric weights over w; its
draw if that has a texture or a grid, or -1; its corners' alphas, packed; whether it is a mirror; three planes of
texture coordinates over w; and for each term, the packed colours of its corners and a spare."""

BATCH = 16 * WIDTH
"""The fragments that are shaded at a time."""
OPAQUE, UNDERCOAT, ONCE, TWICE, ADDITIVE = range(5)
"""Where a batch's colours go: to the pixels; to the samples, to be blended over later; or how they are blended."""


class Look(Struct):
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
    light_from_camera = array(np.float32)
    """For each that casts shadows, a 3x4 matrix to the screen space of its view."""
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

    cull, fill_lightmap, draw_tiles, paint, shade_batch = integer(), integer(), integer(), integer(), integer()
    light_vertices, interpolate, apply_textures, cast_shadows = integer(), integer(), integer(), integer()
    blend, cover_filled = integer(), integer()


class Canvas(Struct):
    """What `Tile.own` points to: a thread's scratch memory for this model."""

    mirrored = integer()
    """1 if this draws the picture in the mirror."""
    mirror = struct(Tile)
    """Otherwise, the tile that does."""
    reflected = integer()
    """Whether that one has been drawn for the current tile."""
    mode, terms = integer(), integer()

    count = integer()
    blocks = array(np.int32)
    fragments = array(np.int32)
    """For each in the batch: its owners, which become offsets of attributes; and a bit for each of the four samples
    that it covers, plus 16 times their number."""
    places = array(np.int32)
    """For each winner, 1 more than its place in `needed`, or 0."""
    needed, needed_count = array(np.int32), integer()
    """The winners that the batch shows."""

    texels = array(np.float32)
    """For each fragment: red, green, blue and alpha."""
    cells = array(np.float32)
    """For each fragment: its place in a lightmap or -1, and how far across and up it lies in that cell."""
    colors = array(np.float32)
    """For each fragment: alpha, depth, and red, green and blue for each term."""

    points, point_boxes = array(np.float32), array(np.float32)
    """The batch as a light sees it: see `shadows`."""
    undercoat = array(np.float32)
    """For each sample: red, green and blue, and the share of them that will show."""


look_at, canvas_at = dereference(Look), dereference(Canvas)
