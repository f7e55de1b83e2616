"""The data that the path tracer's stages share.

A picture is traced in tiles, each by one thread, in waves of samples. A sample gathers light in four layers, which are
denoised apart. Positions are measured from the world's origin.
"""

import numpy as np

from marey.backends.raytrace.layout import BATCH, RAY, Tracer, WorldData, zeros
from marey.jit.lanes import WIDTH
from marey.jit.structs import Struct, array, integer, repeated, single, struct
from marey.shading.lights import Lights
from marey.shading.maps import MAP_KINDS, OCCLUSION_MAP

TILE_BITS = 6
TILE_WIDTH, TILE_HEIGHT = 1 << TILE_BITS, 16
WAVE = 4096
BACKLOG = 5 * BATCH
"""Paths that wait for their next bounce. A batch is taken as soon as there is one, and may leave two."""

SHARP, DIRECT, BOUNCED, GLOSSY = 0, 4, 8, 12
"""The layers, as places in a row of 16 floats, and as planes of the film. Each is red, green, blue and a square.

`SHARP` has no noise: it is emission, and the light of lamps that have no size. `DIRECT` is what matte surfaces scatter
from lamps with a size, and `BOUNCED` from all else. `GLOSSY` is reflected and refracted.
"""
ALBEDO, GLOSS, GUIDE_NORMAL, GUIDE_POINT, COVERAGE, FOOTPRINT, GUIDE_ROUGHNESS, COUNT = 16, 19, 22, 25, 28, 29, 30, 31
"""The film's next planes: sums over what the camera sees. A footprint is a pixel's width there."""
SPARE, PLANES = 32, 36
"""Four planes for the denoiser to write to."""
APRON = 16
"""The empty pixels at each side of the film."""

PATH = 12
"""A path's row: the first fields of a hit, up to `POINT`, and spares."""

_places = iter(range(0, 1 << 16, WIDTH))


def _field(size: int = 1) -> int:
    return min(next(_places) for _ in range(size))


# The fields of 16 hits. Integers are kept as their bits.
THROUGHPUT = _field(3)
SLOT = _field()
"""Where its light goes: a sample's row, and a layer."""
SLOT_BITS = WIDTH.bit_length() - 1
INDEX = _field()
"""Its place in the low-discrepancy sequence."""
BOUNCES, PDF = _field(), _field()
CONE = _field()
"""The width of its pixel's beam."""
BLUR = _field()
"""The least roughness that it sees: after a matte bounce, sharp caustics would only be fireflies. It is -1 for a path
that has only gone through glass."""
POINT, FACE_NORMAL, NORMAL, TO_EYE, WEIGHTS = (_field(3) for _ in range(5))
DISTANCE, INSTANCE, TRIANGLE_ROW, BEHIND = (_field() for _ in range(4))
CLEARANCE, BULGE = _field(), _field()
"""How far off the face a ray must start to be sure of missing it, and how far off it the smooth surface lies."""
COLOR, ALPHA, METALLIC, ROUGHNESS, LIT, EMISSION = _field(3), _field(), _field(), _field(), _field(), _field(3)
COAT_NORMAL, EXTENSION_TEXELS = _field(3), _field(3 * (MAP_KINDS - OCCLUSION_MAP - 1))
BSDF, LAYERS = _field(10), _field(19)
CHANCES, DIFFUSE_WAY, GLOSSY_WAY = _field(4), _field(3), _field(3)
"""The odds of going on by a matte lobe, the specular, the clearcoat and glass; and the directions taken, or zero."""
WAY, LENGTH, LIGHT, LIGHT_PDF = _field(3), _field(), _field(3), _field()
"""A connection: its direction and length, the radiance along it over the density of its choice, and that density."""
DIFFUSE, DIFFUSE_PDF, GLOSSY_SHARE, GLOSSY_PDF = _field(3), _field(), _field(3), _field()
"""For `WAY`: each kind of lobe times the cosine, and the density with which it would have chosen that direction."""
HITS = _field()

FLOOR = -2
"""In place of an instance."""


class Photo(Struct):
    """One picture's scene, camera, film and stages."""

    world = struct(WorldData)
    materials, extensions = array(np.float32), array(np.float32)
    """A row for each instance."""
    albedo_tables = array(np.float32)
    has_layers = integer()

    lights = struct(Lights)
    sizes, casts = array(np.float32), array(np.int32)
    """Of each punctual light: its radius, or the sine of a sun's, and whether it casts shadows."""
    environment = integer()
    shows_environment = integer()
    backdrop = repeated(4)
    """The colour that shows through glass, and 1, or 0 to see the sky there."""
    lamps, lamp_sums, lamp_densities = array(np.float32), array(np.float32), array(np.float32)

    floor_axes, floor_normal, floor_color = repeated(12), repeated(3), repeated(3)
    """The axes are three rows, which take a point to squares and to a height."""
    floor_radius, floor_contrast = single(), single()
    """A radius of 0 stands for no floor."""
    catches = integer()
    """Whether this exposure is that of a floor that shows only shadows."""
    kept = array(np.float32)
    """After that one: the light that such a floor leaves to each pixel of `background`. Otherwise it is empty."""

    width, height = integer(), integer()
    eye, forward, rays = repeated(3), repeated(3), repeated(9)
    """The rays are as `View.rays`, or with a lens the camera's axes."""
    lens = array(np.float32)
    """Empty, or (3, H + 1, W + 1): the directions through the corners of the pixels."""
    orthographic = integer()
    near, far, pixel_size = single(), single(), single()

    seed, first_tile = integer(), integer()
    round = integer()
    pilot, paths, samples = integer(), integer(), integer()
    """Every pixel has `pilot` paths in round 0. In round 1 it has its number in `counts`."""
    counts = array(np.int32)
    pattern = array(np.float32)
    """`camera.sample_pattern`, or empty if edges get no samples of their own."""
    gain, brightest, least_roughness = single(), single(), single()
    film = array(np.float32)
    """Row by row, each of `PLANES`, `stride` long."""
    stride = integer()
    source, target, step, layer = integer(), integer(), integer(), integer()
    """A pass of the denoiser."""

    neutral, is_opaque = integer(), integer()
    background, overlay = array(np.int32), array(np.int32)
    """Rows of `stride - 2 * APRON` sRGB pixels. The overlay may be empty."""
    color, alpha, linear = array(np.uint8), array(np.uint8), array(np.float32)

    trace_wave, launch, trace, sort_hits, find_surfaces, apply_maps, peel = (integer() for _ in range(7))
    prepare, evaluate, illuminate, connect, bounce = (integer() for _ in range(5))
    aim_at_environment, look_at_environment, aim_at_lamps = (integer() for _ in range(3))


class Worker(Struct):
    """One thread's scratch memory."""

    photo, tracer, shadows = struct(Photo), struct(Tracer), struct(Tracer)
    paths = array(np.float32)
    """That of each ray of `tracer`."""
    met = array(np.int32)
    """The rays that hit something."""
    hits, spill = array(np.float32), array(np.float32)
    queued_rays, queued_paths, queued = array(np.float32), array(np.float32), integer()

    x, y = integer(), integer()
    """The tile's corner."""
    pixels, numbers, totals = array(np.int32), array(np.int32), array(np.int32)
    """For each sample of the wave: its pixel in the tile, and that it is the so-manyth of so many there."""
    light = array(np.float32)
    """A row for each sample."""
    sums = array(np.float32)
    """For each pixel of the tile, three rows: light, its squares, and the planes from `ALBEDO` on."""

    def __init__(self, photo: Photo) -> None:
        super().__init__(photo=photo, tracer=Tracer(photo.world), shadows=Tracer(photo.world))
        self.paths, self.met = zeros(BATCH * PATH + WIDTH), zeros(BATCH + WIDTH, np.int32)
        self.hits, self.spill = zeros(BATCH // WIDTH * HITS), zeros(2 * WIDTH * WIDTH)
        self.queued_rays, self.queued_paths = zeros(BACKLOG * RAY), zeros(BACKLOG * PATH)
        self.pixels, self.numbers, self.totals = (zeros(WAVE + WIDTH, np.int32) for _ in range(3))
        self.light, self.sums = zeros(WAVE * WIDTH), zeros(TILE_WIDTH * TILE_HEIGHT * 3 * WIDTH)
