"""The rules of `mjr_render`: from a scene's records to a frame of the classic lighting model.

`arrange` settles the views, the lights and the order of the geoms, and `list_draws` then writes their draws.
"""

import math
from typing import Any

import numpy as np

from marey.backends.raster.classic.layout import (
    BACKDROP,
    BY_BLOCKS,
    BY_POSITION,
    CUBE,
    GRID,
    HAZE,
    MAIN_VIEW,
    MIRROR_PASS,
    MIRROR_TOP,
    MIRROR_VIEW,
    MOST_CELLS,
    MOST_LIGHTS,
    SHADOW_VIEWS,
    UNLIT,
    WIRE,
    ClassicFrame,
)
from marey.backends.raster.classic.lightmaps import set_grid
from marey.backends.raster.classic.views import GlFrustum, aim_camera, aim_light, aim_mirror, axes_of, unit
from marey.backends.raster.layout import SceneData
from marey.drawlist.draws import COLOR_PASS, DOUBLE_SIDED, DRAW, SHADOW_PASS, STROKE, TRANSPARENT
from marey.jit.compiler import inline
from marey.jit.lanes import maximum, minimum
from marey.jit.memory import read, write
from marey.jit.stages import Stage, call
from marey.jit.structs import Struct, array, integer, single, struct
from marey.jit.vectors import Vector, cross, dot, minus, plus, plus_scaled, scaled
from marey.mujoco.parts import (
    FIXED,
    HAZE_SHAPE,
    MESHES,
    OWN,
    PART,
    SKY_SHAPE,
    SQUARE_FROM_BELOW,
    TUBE,
)
from marey.mujoco.records import CAMERA, GEOM, LIGHT

MISSING = -1
UNUSABLE, PICTURE, CUBE_MAP = range(3)
"""The states of a texture."""
DRAWS, GRIDS, SHADOWS, BLENDED, STROKES, WIRES, LACKING = range(7)
"""Places in `Listing.tally`: those of a `Tally`, and whether some asset is missing."""

# MuJoCo's constants, which no version has changed.
_PLANE, _SPHERE, _CAPSULE, _CYLINDER, _BOX = 0, 2, 3, 5, 6
_SPOT, _DIRECTIONAL = 0, 1
_DECOR, _OBJECT_GEOM = 4, 5

_NEIGHBOURS = 128
_OPAQUE = 0.995
_FROM_BEHIND = 0.3
"""What is left of a plane's alpha when it is seen from behind."""
_SKY = 0.7
"""The sky's radius, as a share of the far plane's distance."""
_PLANES_LAST, _OPAQUE_FIRST, _MIRROR_LAST = 1e10, 2e10, 4e10
"""Keys for the order of geoms."""


class Listing(Struct):
    frame, scene = struct(ClassicFrame), struct(SceneData)
    geoms, lights, cameras = array(GEOM), array(LIGHT), array(CAMERA)
    light_count = integer()
    scale = single()
    """That of the scene's model transformation. The cameras have been moved into the model's space."""

    # The scene's flags.
    segments, shadows, reflection, wireframe = integer(), integer(), integer(), integer()
    cull_face, haze = integer(), integer()

    # The model.
    skybox = integer()
    """A texture, or -1."""
    uv_primitives = integer()
    """Whether pictures follow the primitives' own uvs, as they do from MuJoCo 3.12 on."""
    plane_geoms, geom_materials = array(np.int64), array(np.int32)
    material_textures, texture_roles = array(np.int32), integer()
    material_uniform, material_repeat = array(np.uint8), array(np.float32)
    far, shadow_clip, shadow_scale, line_width, quads = single(), single(), single(), single(), single()
    haze_color = array(np.float32)

    parts, first_parts = array(PART), array(np.int64)
    states = array(np.int64)
    """As `Stock.states`, followed by the sizes of the geoms' own shapes."""
    meshes, height_fields, textures, own_shapes = integer(), integer(), integer(), integer()
    """Where each kind starts there."""
    closed_radii = array(np.float64)

    keys, order = array(np.float64), array(np.int64)
    """See-through geoms come first, from the nearest. Of two opaque ones in one place, the first in order shows."""
    mirror = integer()
    """The geom that reflects, or -1."""
    mirror_plane = array(np.float64)
    """Its normal, and its distance from the origin."""
    sky_radius = single()

    draws, starts = array(DRAW), array(np.int64)
    wanted = array(np.uint8)
    """Which assets are `MISSING` and needed."""
    tally = array(np.int64)
    placing = array(np.float64)
    """The columns of the matrix of the draw that `add_draw` is to add."""
    add_draw = integer()


@Stage
def arrange(listing: Listing) -> None:
    frame, camera = listing.frame, _camera(listing)
    aim_camera(frame, camera)
    listing.sky_radius = _SKY * camera.far
    listing.mirror, frame.reflectance = -1, 0
    for index in range(listing.geoms.size):
        geom, key = listing.geoms[index], _OPAQUE_FIRST - index
        if not listing.segments:
            if geom.type == _PLANE and (geom.rgba[3] < _OPAQUE or _is_behind(frame, geom)):
                key = _PLANES_LAST
            elif geom.rgba[3] < _OPAQUE:
                away = minus(_vector(geom.pos), camera.eye)
                key = minimum(math.sqrt(dot(away, away)) - _radius(geom), _PLANES_LAST)
            elif listing.mirror < 0 and geom.reflectance > 0 and (geom.type == _PLANE or geom.type == _BOX):
                listing.mirror, key = index, _MIRROR_LAST
        write(listing.keys, index, key)

    if listing.mirror >= 0 and listing.reflection:
        geom = listing.geoms[listing.mirror]
        normal = _axis(geom, 2)
        point = plus_scaled(_vector(geom.pos), normal, geom.size[2] if geom.type == _BOX else 0.0)
        if dot(minus(camera.eye, point), normal) > 0:
            frame.reflectance = geom.reflectance
            aim_mirror(frame, camera, point, normal)
            _put(listing.mirror_plane, (*normal, dot(normal, point)))
    _set_lights(listing, camera)


@inline
def _camera(listing: Listing) -> GlFrustum:
    """The mean of the two eyes."""
    a, b, grid = listing.cameras[0], listing.cameras[1], listing.frame.views[MAIN_VIEW].grid
    axes = axes_of(plus(_vector(a.forward), _vector(b.forward)), plus(_vector(a.up), _vector(b.up)))
    centre, half = 0.5 * (a.frustum_center + b.frustum_center), 0.5 * (a.frustum_width + b.frustum_width)
    bottom, top = 0.5 * (a.frustum_bottom + b.frustum_bottom), 0.5 * (a.frustum_top + b.frustum_top)
    near, far = 0.5 * (a.frustum_near + b.frustum_near), 0.5 * (a.frustum_far + b.frustum_far)
    if not half:
        half = 0.5 * (top - bottom) * grid.width / grid.height
    eye = scaled(plus(_vector(a.pos), _vector(b.pos)), 0.5)
    return GlFrustum(eye, axes, centre - half, centre + half, bottom, top, near, far, a.orthographic != 0)


@inline
def _radius(geom: Any) -> float:
    x, y, z = _vector(geom.size)
    if geom.objtype == _OBJECT_GEOM:
        return geom.modelrbound
    if geom.type == _SPHERE or geom.type == _CAPSULE:
        return x + z * (geom.type == _CAPSULE)
    if geom.type == _CYLINDER or geom.type == _BOX:
        return math.sqrt(x * x + y * y * (geom.type == _BOX) + z * z)
    return max(x, y, z)


@inline
def _set_lights(listing: Listing, camera: GlFrustum) -> None:
    """OpenGL has eight lights, and no kinds but spot and directional."""
    frame = listing.frame
    frame.light_count, frame.shadow_count, frame.ambient = 0, 0, 0.3
    for casting in range(2):
        for index in range(listing.light_count):
            light = listing.lights[index]
            if light.type != _SPOT and light.type != _DIRECTIONAL:
                continue
            frame.ambient = 0
            if index >= MOST_LIGHTS or (light.castshadow != 0 and listing.shadows != 0) != casting:
                continue
            position, direction = _vector(light.pos), unit(_vector(light.dir))
            if casting:
                aim_light(frame, camera, frame.shadow_count, _light_frustum(listing, camera, light))
                frame.shadow_count += 1
            for at in range(frame.light_count, 2 * MOST_LIGHTS, MOST_LIGHTS):
                lamp, is_cone = frame.lights[at], 0 <= light.cutoff <= 90
                lamp.is_spot, lamp.exponent = light.type == _SPOT, min(max(light.exponent, 0), 128) * is_cone
                lamp.cos_cutoff = math.cos(math.radians(light.cutoff)) if is_cone else -2
                for axis in range(3):
                    lamp.position[axis], lamp.direction[axis] = position[axis] - camera.eye[axis], direction[axis]
                    lamp.attenuation[axis] = light.attenuation[axis] * listing.scale**axis
                    lamp.ambient[axis], lamp.diffuse[axis] = light.ambient[axis], light.diffuse[axis]
                    lamp.specular[axis] = light.specular[axis]
                position, direction = _reflected(listing, position, 1), _reflected(listing, direction, 0)
            frame.light_count += 1


@inline
def _light_frustum(listing: Listing, camera: GlFrustum, light: Any) -> GlFrustum:
    forward, near, far = _vector(light.dir), camera.near * listing.scale, camera.far * listing.scale
    up = cross(forward, (-1.0, 0.0, 0.0))
    if dot(up, up) <= 0.01:
        up = cross(forward, (0.0, 1.0, 0.0))
    half = float(listing.shadow_clip)
    if light.type == _SPOT:
        half = near * math.tan(math.radians(min(light.cutoff * listing.shadow_scale, 80)))
    return GlFrustum(_vector(light.pos), axes_of(forward, up), -half, half, -half, half, near, far, light.type != _SPOT)


@Stage
def list_draws(listing: Listing) -> None:
    """Draws past the end of `draws` are counted, and not written."""
    frame, tally = listing.frame, listing.tally
    for place in range(tally.size):
        write(tally, place, 0)
    frame.grid_count, listing.scene.stroke_radius = 0, 0
    has_sky = not listing.segments and listing.skybox >= 0 and _state(listing, listing.textures + listing.skybox) > 0
    if has_sky and listing.haze:
        _add_haze(listing)
    for place in range(listing.geoms.size):
        index = read(listing.order, place)
        geom = listing.geoms[index]
        if 0 <= geom.type <= TUBE and not (listing.segments and geom.segid < 0):
            for part in range(read(listing.first_parts, geom.type), read(listing.first_parts, geom.type + 1)):
                _add_part(listing, index, listing.parts[part])
    if has_sky:
        radius = np.float64(listing.sky_radius)
        _put(listing.placing, (radius, 0.0, 0.0, 0.0, 0.0, radius, 0.0, -radius, 0.0, *_vector(frame.eye)))
        number = call(listing.add_draw, listing, SKY_SHAPE, COLOR_PASS | BY_BLOCKS)
        if number >= 0:
            surface = frame.surfaces[number]
            surface.flags, surface.texture = UNLIT | BACKDROP | CUBE | BY_POSITION, listing.textures + listing.skybox
    write(tally, GRIDS, frame.grid_count)
    write(tally, SHADOWS, frame.shadow_count)


@inline
def _add_haze(listing: Listing) -> None:
    """It stands on the first endless plane."""
    for index in range(listing.geoms.size):
        geom = listing.geoms[index]
        if geom.type == _PLANE and geom.size[0] == 0 and geom.size[1] == 0:
            radius, eye, normal = np.float64(listing.sky_radius), _vector(listing.frame.eye), _axis(geom, 2)
            up = scaled(normal, dot(minus(eye, _vector(geom.pos)), normal))
            _put(
                listing.placing,
                (*scaled(_axis(geom, 0), radius), *scaled(_axis(geom, 1), radius), *up, *minus(eye, up)),
            )
            if not _is_behind(listing.frame, geom):
                number = call(listing.add_draw, listing, HAZE_SHAPE, COLOR_PASS | TRANSPARENT)
                if number >= 0:
                    surface = listing.frame.surfaces[number]
                    surface.flags = UNLIT | HAZE
                    _put(surface.color, _vector(listing.haze_color))
            return


@inline
def _add_part(listing: Listing, index: int, part: Any) -> None:
    """One draw for the camera and the mirror, and one for the lights."""
    frame, geom, plain = listing.frame, listing.geoms[index], int(part.source == FIXED)
    shape = _shape_of(listing, geom, part)
    if shape < 0:
        return
    x, y, z, shift = _stretch(part, geom, 0), _stretch(part, geom, 1), _stretch(part, geom, 2), _stretch(part, geom, 3)
    from_behind, cells = geom.type == _PLANE and _is_behind(frame, geom), ((0.0, 0.0, 0.0), (0.0, 0.0, 0.0))
    if geom.type == _PLANE:
        cells = _plane_cells(listing, geom, 0), _plane_cells(listing, geom, 1)
        x, y = cells[0][0], cells[1][0]
    origin = plus_scaled(_vector(geom.pos), _axis(geom, 2), shift)
    if part.in_world:
        _put(listing.placing, (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0))
    else:
        _put(
            listing.placing,
            (*scaled(_axis(geom, 0), x), *scaled(_axis(geom, 1), y), *scaled(_axis(geom, 2), z), *origin),
        )

    flags = COLOR_PASS | part.draw_flags | (0 if listing.cull_face else DOUBLE_SIDED)
    if read(listing.keys, index) <= _PLANES_LAST:
        flags |= TRANSPARENT
    elif geom.type == _PLANE and not (listing.wireframe or listing.segments):
        flags |= BY_BLOCKS
    if frame.reflectance and index != listing.mirror:
        flags |= MIRROR_PASS
    casts = geom.castshadow != 0 and geom.category != _DECOR and not (flags & STROKE or listing.wireframe)
    number = call(
        listing.add_draw, listing, SQUARE_FROM_BELOW if from_behind else shape + plain * listing.segments, flags
    )
    if number >= 0:
        draw, surface = listing.draws[number], frame.surfaces[number]
        draw.id, draw.width = geom.segid + 1, listing.line_width
        if flags & STROKE:
            draw.width *= part.width if part.width else geom.size[0]
        if flags & STROKE or listing.wireframe:
            listing.scene.stroke_radius = maximum(draw.width / 2, listing.scene.stroke_radius)
        if not listing.segments:
            _paint(listing, index, part, surface, number)
            surface.alpha *= _FROM_BEHIND if from_behind else 1
            if frame.shadow_count and not flags & TRANSPARENT:
                twin = _find_twin(listing, number)
                if twin >= 0:  # What its twin does in the mirror and for the lights need not be done twice.
                    draw.flags &= ~(listing.draws[twin].flags & MIRROR_PASS)
                    casts &= not listing.draws[twin + 1].flags & SHADOW_PASS
            _map_texture(listing, geom, part, surface, x, y)
            for axis in range(2):
                set_grid(surface.grid[axis], cells[axis][1], cells[axis][2])

    if casts and frame.shadow_count:
        call(listing.add_draw, listing, shape + plain, _shadow_flags(listing, geom, part, shape))


@inline
def _shape_of(listing: Listing, geom: Any, part: Any) -> int:
    """Its number among the assets, or -1 if the geom names none."""
    if part.source == FIXED:
        return part.shape
    if part.source == OWN:
        return listing.own_shapes + geom.own_shape
    start = listing.meshes if part.source == MESHES else listing.height_fields
    end = listing.height_fields if part.source == MESHES else listing.textures
    return start + geom.dataid if 0 <= geom.dataid < end - start else -1


@inline
def _shadow_flags(listing: Listing, geom: Any, part: Any, shape: int) -> int:
    """Of a closed shape that no light's near plane cuts, the side toward a light hides all that the other would."""
    x, y, z = _vector(geom.size)
    is_closed, radius = part.is_closed != 0, 2 * (x + y) + z
    if part.source == MESHES:
        is_closed, radius = read(listing.closed_radii, shape) > 0, read(listing.closed_radii, shape)
    if is_closed and not listing.frame.back_faces_cast and _is_past_lights(listing.frame, _vector(geom.pos), radius):
        return SHADOW_PASS
    return SHADOW_PASS | DOUBLE_SIDED | (BY_BLOCKS if geom.type == _PLANE else 0)


@inline
def _find_twin(listing: Listing, number: int) -> int:
    """The earlier draw that hides this one, or -1. It would be a body's visual or colliding geom, and so nearby."""
    draws, matrices = listing.draws, listing.frame.views[MAIN_VIEW].matrices
    for other in range(number - 1, max(number - _NEIGHBOURS, -1), -1):
        if (
            draws[other].geometry == draws[number].geometry
            and draws[other].flags & (COLOR_PASS | TRANSPARENT) == COLOR_PASS
        ):
            last = 11
            while last >= 0 and read(matrices, 16 * other + last) == read(matrices, 16 * number + last):
                last -= 1
            if last < 0:
                listing.frame.surfaces[other].twin = number
                write(listing.tally, BLENDED, 1)
                return other
    return -1


@inline
def _stretch(part: Any, geom: Any, row: int) -> float:
    return dot(_vector(part.stretch[row]), _vector(geom.size)) + part.stretch[row, 3]


@inline
def _plane_cells(listing: Listing, geom: Any, axis: int) -> Vector:
    """Along one axis of a plane: half its length, and its `GRID_AXIS`."""
    half = np.float64(geom.size[axis])
    if not 0 <= geom.dataid < listing.plane_geoms.size:
        return half, np.float64(listing.quads), 1.0
    if half > 0:
        spacing = maximum(np.float64(geom.size[2]), half / (MOST_CELLS - 2))
        cells = 2 * np.floor(minimum(half / spacing, MOST_CELLS) / 2)
        return half, cells, minimum(cells * spacing / half, 1.0)
    material, reach = read(listing.geom_materials, read(listing.plane_geoms, geom.dataid)), 1.05 * listing.far
    repeat = read(listing.material_repeat, 2 * material + axis) if 0 <= material < listing.material_uniform.size else 0
    return reach + (2 / repeat if repeat > 0 else 2 * reach / (MOST_CELLS - 2)), float(MOST_CELLS), 1.0


@inline
def _paint(listing: Listing, index: int, part: Any, surface: Any, number: int) -> None:
    frame, geom = listing.frame, listing.geoms[index]
    _put(surface.color, _vector(geom.rgba))
    surface.alpha, surface.emission, surface.specular = geom.rgba[3], geom.emission, geom.specular
    surface.shininess, surface.flags = 128 * minimum(maximum(geom.shininess, 0), 1), part.surface_flags
    if index == listing.mirror and frame.reflectance:
        surface.flags |= MIRROR_TOP
    if listing.wireframe:
        surface.flags |= WIRE
        write(listing.tally, WIRES, 1)
    if surface.flags & GRID:
        surface.lightmap = frame.grid_count
        write(frame.grids, frame.grid_count, number)
        frame.grid_count += 1


@inline
def _map_texture(listing: Listing, geom: Any, part: Any, surface: Any, half_x: float, half_y: float) -> None:
    """`half_x` and `half_y` are a plane's. The coordinates of a plane's points run from -1 to 1."""
    texture, uniform, repeat = geom.texid, geom.texuniform != 0, (geom.texrepeat[0], geom.texrepeat[1])
    if texture < 0 and 0 <= geom.matid < listing.material_uniform.size:
        texture = read(listing.material_textures, geom.matid * listing.texture_roles)
        uniform = read(listing.material_uniform, geom.matid) != 0
        repeat = read(listing.material_repeat, 2 * geom.matid), read(listing.material_repeat, 2 * geom.matid + 1)
    if geom.matid < 0 or not 0 <= texture < listing.own_shapes - listing.textures or surface.flags & UNLIT:
        return
    kind, is_plane = _state(listing, listing.textures + texture), geom.type == _PLANE
    if kind <= UNUSABLE or (kind == CUBE_MAP and geom.texcoord):
        return
    by_uv = kind == PICTURE and (geom.texcoord != 0 or (part.has_uvs != 0 and listing.uv_primitives != 0))
    surface.texture = listing.textures + texture
    surface.flags |= (0 if by_uv else BY_POSITION) | (CUBE if kind == CUBE_MAP else 0)
    for axis in range(3):
        size, sign = geom.size[axis], 1 - 2 * axis
        half = (half_y if axis else half_x) if is_plane and geom.dataid >= 0 else 1.0
        scale, shift = size if uniform and (size > 0 or kind == CUBE_MAP) else 1.0, 0.0
        if kind == CUBE_MAP:
            scale *= half
        elif axis == 2 or (by_uv and not listing.uv_primitives):
            scale = 1.0
        elif not by_uv:
            scale, shift = (
                0.5 * sign * scale * repeat[axis] * half / (size if geom.dataid >= 0 and size > 0 else 1),
                -0.5,
            )
        else:
            scale *= repeat[axis] if repeat[axis] > 0 else 1
            if is_plane:
                scale, shift = (0.5 * sign * scale, 0.5 * scale) if size > 0 else (0.5 * sign * scale * half, 0.0)
                shift -= 0.5 * (geom.size[0] <= 0 or geom.size[1] <= 0)
        surface.scale[axis], surface.shift[axis] = scale, shift


@Stage
def add_draw(listing: Listing, shape: int, flags: int) -> int:
    """Add a draw at `placing`, with a white surface. Gives its number, or -1 if there is no room."""
    frame, tally, number = listing.frame, listing.tally, read(listing.tally, DRAWS)
    packets = maximum(_state(listing, shape), 0)
    write(tally, DRAWS, number + 1)
    write(tally, BLENDED, read(tally, BLENDED) | flags & TRANSPARENT)
    write(tally, STROKES, read(tally, STROKES) | flags & STROKE)
    if number >= listing.draws.size:
        return -1
    draw, surface = listing.draws[number], frame.surfaces[number]
    draw.node, draw.geometry, draw.flags, draw.width = number, shape, flags * (packets > 0), 0
    write(listing.starts, number + 1, read(listing.starts, number) + packets)
    surface.flags, surface.texture, surface.twin, surface.alpha = 0, -1, -1, 1
    for axis in range(3):
        surface.color[axis], surface.scale[axis], surface.shift[axis] = 1, 1, 0
    for column in range(4):
        upright = _vector(listing.placing[3 * column :])
        mirrored = _reflected(listing, upright, column == 3)
        for row in range(3):
            write(frame.views[MAIN_VIEW].matrices, 16 * number + 4 * row + column, upright[row])
            write(frame.views[MIRROR_VIEW].matrices, 16 * number + 4 * row + column, mirrored[row])
    return number


@inline
def _state(listing: Listing, asset: int) -> int:
    """That of an asset that the frame needs."""
    if read(listing.states, asset) == MISSING:
        write(listing.wanted, asset, 1)
        write(listing.tally, LACKING, 1)
    return read(listing.states, asset)


@inline
def _is_past_lights(frame: ClassicFrame, centre: Vector, radius: float) -> bool:
    """Whether a ball is beyond the near plane of every light that casts shadows."""
    for light in range(frame.shadow_count):
        view = frame.views[SHADOW_VIEWS + light]
        depth = dot(_vector(view.screen_from_world[8:]), centre) + read(view.screen_from_world, 11)
        if depth - radius <= (-view.nearest if view.orthographic else 1 / view.nearest):
            return False
    return True


@inline
def _is_behind(frame: ClassicFrame, geom: Any) -> bool:
    return dot(minus(_vector(frame.eye), _vector(geom.pos)), _axis(geom, 2)) < 0


@inline
def _reflected(listing: Listing, vector: Vector, is_point: int) -> Vector:
    normal = _vector(listing.mirror_plane)
    return plus_scaled(vector, normal, 2 * (is_point * read(listing.mirror_plane, 3) - dot(vector, normal)))


@inline
def _axis(geom: Any, column: int) -> Vector:
    return np.float64(geom.mat[column]), np.float64(geom.mat[3 + column]), np.float64(geom.mat[6 + column])


@inline
def _vector(values: Any) -> Vector:
    return np.float64(values[0]), np.float64(values[1]), np.float64(values[2])


@inline
def _put(values: Any, numbers: Vector) -> None:
    for index in range(len(numbers)):
        values[index] = numbers[index]
