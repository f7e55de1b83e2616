"""From a mesh in some style, or from lines or points, to the draws that show it."""

from marey.drawlist.batches import Batch, edges_of, strokes_of, triangles_of
from marey.drawlist.parts import (
    CASTING_ALPHA,
    CASTS,
    DOUBLE_SIDED,
    FLAT,
    HOLD_OUT,
    PAINTED,
    PATCHY,
    SEE_THROUGH,
    SENSED,
    SENSED_ALPHA,
    STROKE,
    Draw,
    Maps,
    look,
)
from marey.scene.color import Color
from marey.scene.geometry.shape import Shape
from marey.scene.material import Finish
from marey.scene.strokes import Marks

_NO_TEXTURES = (None,) * 5
_WIRE_WIDTH = 1.0
_WIRE_ON_PAPER = 0.06
"""The most luminance that a wire has on a light background."""
_EDGE_SHADE = 0.1


def mesh_draws(shape: Shape, finish: Finish, style: str, light_background: bool) -> list[Draw]:
    surface = _surface(triangles_of(shape), finish, FLAT if style == "flat" else 0)
    if style in ("solid", "flat") or not surface.flags & PAINTED:
        return [surface]
    blends = finish.alpha_mode == "blend" or surface.flags & (SEE_THROUGH | PATCHY) == SEE_THROUGH
    color, opacity = finish.color, finish.opacity if blends else None
    if style == "edges":
        return [surface, unsensed(_stroke(edges_of(shape), _dimmed(color, _EDGE_SHADE), opacity, _WIRE_WIDTH))]
    if light_background:
        color = _dimmed(color, _WIRE_ON_PAPER / max(luminance(color), _WIRE_ON_PAPER))
    wires = _stroke(edges_of(shape), color, opacity, _WIRE_WIDTH)
    if style == "wireframe":
        return [wires]
    screen = Draw(surface.batch, surface.flags & SENSED | PAINTED | HOLD_OUT | DOUBLE_SIDED, look(color))
    return [screen, unsensed(wires)]


def stroke_draws(marks: Marks) -> list[Draw]:
    return [_stroke(strokes_of(marks), marks.color, marks.color[3], marks.width)]


def unsensed(draw: Draw) -> Draw:
    """The draw as a helper: in colour only."""
    return draw._replace(flags=draw.flags & ~(SENSED | CASTS))


def luminance(color: Color) -> float:
    return 0.2126 * color[0] + 0.7152 * color[1] + 0.0722 * color[2]


def _dimmed(color: Color, factor: float) -> Color:
    return tuple(factor * channel for channel in color)


def _surface(batch: Batch, finish: Finish, flags: int) -> Draw:
    uv_sets, colors = len(batch.connectivity.uv_sets), batch.connectivity.colors
    textures = tuple(texture if texture and texture.uv_set < uv_sets else None for texture in finish.textures)
    masked = finish.alpha_mode == "mask"
    patchy = finish.alpha_mode != "opaque" and (
        batch.connectivity.fades or bool(textures[0] and textures[0].image.has_alpha)
    )
    alpha = 1.0 if patchy else float(finish.opacity >= finish.alpha_cutoff) if masked else finish.opacity
    maps = None
    if colors is not None or any(textures):
        opacity, cutoff = finish.opacity if patchy else None, finish.alpha_cutoff if masked else None
        maps = Maps(
            textures, uv_sets, colors is not None, opacity, cutoff, finish.normal_scale, finish.occlusion_strength
        )
    flags |= _passes(alpha, patchy) | DOUBLE_SIDED * finish.double_sided
    constants = look(finish.color, alpha, finish.metallic, finish.roughness, True, not finish.unlit, finish.emissive)
    return Draw(batch, flags, constants, maps)


def _stroke(batch: Batch, color: Color, opacity: float | None, width: float) -> Draw:
    """An opacity of None ignores the alpha of the vertex colours too."""
    patchy = opacity is not None and batch.connectivity.fades
    alpha = 1.0 if patchy or opacity is None else opacity
    maps = None if batch.connectivity.colors is None else Maps(_NO_TEXTURES, 0, True, opacity if patchy else None)
    flags = _passes(alpha, patchy) & ~CASTS | STROKE | DOUBLE_SIDED
    return Draw(batch, flags, look(color, alpha, glossy=False, lit=False), maps, width)


def _passes(alpha: float, patchy: bool) -> int:
    flags = PAINTED * (alpha > 0) | SENSED * (alpha >= SENSED_ALPHA) | CASTS * (alpha >= CASTING_ALPHA)
    return flags | SEE_THROUGH * (patchy or alpha < 1) | PATCHY * patchy
