"""From a mesh in some style, or from lines or points, to the draws that show it."""

from dataclasses import replace
from weakref import WeakKeyDictionary

from marey.drawlist.draws import (
    COLOR_PASS,
    DOUBLE_SIDED,
    EXTENDED,
    FLAT,
    HOLD_OUT,
    OCCLUSION_PASS,
    SENSOR_ALPHA,
    SENSOR_PASS,
    SHADOW_ALPHA,
    SHADOW_PASS,
    SHEER_PASS,
    STROKE,
    TRANSMISSIVE,
    TRANSPARENT,
    VARYING_ALPHA,
    Draw,
    MaterialMaps,
    pack_extensions,
    pack_material,
)
from marey.drawlist.geometry import BufferGeometry, creases_of, edges_of, is_dense, strokes_of, triangles_of
from marey.scene.color import Color
from marey.scene.geometry.shape import Shape
from marey.scene.material import Extensions, FrozenMaterial
from marey.scene.strokes import FrozenStroke
from marey.scene.texture import Bitmap, Texture, as_bitmap

_NO_TEXTURES = (None,) * 5
_WIRE_WIDTH = 1.0
_WIRE_ON_PAPER = 0.06
"""The most luminance that a wire has on a light background."""
_PALE_WIRE = 0.36
"""The same, or else the share of its colour, for a wire of a dense mesh that is not a crease."""
_EDGE_SHADE = 0.1
_CLEAREST = 0.9
"""The share of a light that a face of clear glass lets through."""
_CUTOFF_SLACK = 1 - 1e-5
"""An alpha that equals the cut-off passes, however filtering has rounded it."""
_IN_ALPHA = 5, 8
"""Among a material's textures, glTF keeps specular and sheen roughness in the alpha."""

_alphas: WeakKeyDictionary[Bitmap, Bitmap] = WeakKeyDictionary()


def mesh_draws(shape: Shape, material: FrozenMaterial, style: str, light_background: bool) -> list[Draw]:
    surface = _surface(triangles_of(shape), material, FLAT if style == "flat" else 0)
    if style in ("solid", "flat") or not surface.flags & COLOR_PASS:
        return [surface]
    blends = material.alpha_mode == "blend" or (material.alpha_mode == "opaque" and material.opacity < 1)
    color, opacity = material.color, material.opacity if blends else None
    if style == "edges":
        ink, pale = _dimmed(color, _EDGE_SHADE), _dimmed(color, _PALE_WIRE)
    elif light_background:
        ink, pale = (_dimmed(color, most / max(luminance(color), most)) for most in (_WIRE_ON_PAPER, _PALE_WIRE))
    else:
        ink, pale = color, _dimmed(color, _PALE_WIRE)
    wires = [_stroke(edges_of(shape), pale if is_dense(shape) else ink, opacity, _WIRE_WIDTH)]
    if is_dense(shape):  # Its creases come first, so as to win where they tie.
        wires.insert(0, color_only(_stroke(creases_of(shape), ink, opacity, _WIRE_WIDTH)))
    if style == "wireframe":
        return wires
    if style == "edges":
        return [surface, *map(color_only, wires)]
    screen = Draw(
        surface.geometry, surface.flags & SENSOR_PASS | COLOR_PASS | HOLD_OUT | DOUBLE_SIDED, pack_material(color)
    )
    return [screen, *map(color_only, wires)]


def stroke_draws(stroke: FrozenStroke) -> list[Draw]:
    return [_stroke(strokes_of(stroke), stroke.color, stroke.color[3], stroke.width)]


def color_only(draw: Draw) -> Draw:
    """The draw as a helper: in colour only."""
    return draw._replace(flags=draw.flags & ~(SENSOR_PASS | SHADOW_PASS | SHEER_PASS | OCCLUSION_PASS))


def luminance(color: Color) -> float:
    return 0.2126 * color[0] + 0.7152 * color[1] + 0.0722 * color[2]


def _dimmed(color: Color, factor: float) -> Color:
    return tuple(factor * channel for channel in color)


def _surface(geometry: BufferGeometry, material: FrozenMaterial, flags: int) -> Draw:
    uv_sets, colors = len(geometry.connectivity.uv_sets), geometry.connectivity.colors
    textures = tuple(texture if texture and texture.uv_set < uv_sets else None for texture in material.textures)
    if len(textures) > len(_NO_TEXTURES):
        textures = tuple(_alpha_of(each) if each and kind in _IN_ALPHA else each for kind, each in enumerate(textures))
    masked = material.alpha_mode == "mask"
    varying = material.alpha_mode != "opaque" and (
        geometry.connectivity.fades or bool(textures[0] and textures[0].image.has_alpha)
    )
    alpha = 1.0 if varying else float(material.opacity >= material.alpha_cutoff) if masked else material.opacity
    maps = None
    if colors is not None or any(textures):
        opacity, cutoff = (
            material.opacity if varying else None,
            material.alpha_cutoff * _CUTOFF_SLACK if masked else None,
        )
        maps = MaterialMaps(
            textures, uv_sets, colors is not None, opacity, cutoff, material.normal_scale, material.occlusion_strength
        )
    flags |= _passes(alpha, varying) | DOUBLE_SIDED * material.double_sided
    glass = material.extensions.transmission * (1 - material.metallic) if material.extensions else 0
    if alpha > 0:
        flags |= SHEER_PASS if glass or alpha < 1 or (varying and not masked) else SHADOW_PASS
        flags |= OCCLUSION_PASS * (alpha * (1 - glass) >= SHADOW_ALPHA)
    clarity = _CLEAREST * glass * luminance(material.color)
    constants = pack_material(
        material.color,
        alpha,
        material.metallic,
        material.roughness,
        True,
        not material.unlit,
        material.emissive,
        clarity,
    )
    draw = Draw(geometry, flags, constants, maps)
    return _extended(draw, material.extensions) if material.extensions else draw


def _extended(draw: Draw, extensions: Extensions) -> Draw:
    if extensions.thickness is None:
        low, high = draw.geometry.bounds
        extensions = extensions._replace(thickness=min(high - low))
    flags = EXTENDED | (TRANSMISSIVE | TRANSPARENT) * (extensions.transmission > 0)
    return draw._replace(flags=draw.flags | flags, extensions=pack_extensions(extensions))


def _alpha_of(texture: Texture) -> Texture:
    """A grey texture of another's alpha."""
    if texture.image not in _alphas:
        _alphas[texture.image] = as_bitmap(texture.image.pixels[..., 3])
    return replace(texture, image=_alphas[texture.image])


def _stroke(geometry: BufferGeometry, color: Color, opacity: float | None, width: float) -> Draw:
    """An opacity of None ignores the alpha of the vertex colours too."""
    varying = opacity is not None and geometry.connectivity.fades
    alpha = 1.0 if varying or opacity is None else opacity
    maps = (
        None
        if geometry.connectivity.colors is None
        else MaterialMaps(_NO_TEXTURES, 0, True, opacity if varying else None)
    )
    flags = _passes(alpha, varying) | STROKE | DOUBLE_SIDED
    return Draw(geometry, flags, pack_material(color, alpha, glossy=False, lit=False), maps, width)


def _passes(alpha: float, varying: bool) -> int:
    flags = COLOR_PASS * (alpha > 0) | SENSOR_PASS * (alpha >= SENSOR_ALPHA)
    return flags | TRANSPARENT * (varying or alpha < 1) | VARYING_ALPHA * varying
