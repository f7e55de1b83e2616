"""Shader programs. Each is compiled with just the features that its draws use."""

import re
from functools import cache, lru_cache
from importlib.resources import files

import moderngl
import numpy as np
from numpy.typing import ArrayLike

from marey.backends.opengl.device import Device
from marey.drawlist import occlusion, shadows
from marey.drawlist.draws import COPLANAR, DARK
from marey.drawlist.prefiltering import SIDES
from marey.scene.material import TEXTURES
from marey.shading import brdf, lights, prefiltered, preview, tone_mapping

Features = frozenset[str]
"""Preprocessor definitions, each a name or a name and a value."""
Uniforms = dict[str, bytes]

MAPS = ("color_map", *(name.replace("texture", "map") for name in TEXTURES[1:]))
_SAMPLERS = (
    *MAPS,
    "matrices",
    "materials",
    "map_depths",
    "odd_levels",
    "even_levels",
    "light",
    "background",
    "opaque_nearness",
    "layer_ends",
    "previous_ends",
    "rays",
    "ray_offsets",
    "extension_rows",
    "albedos",
    "prefiltered",
    "backdrop",
)
UNITS = {name: unit for unit, name in enumerate(_SAMPLERS)}
"""The texture unit of each sampler, which is the same in all programs."""

TABLE_WIDTH = 256
"""The draws in one row of the textures `matrices` and `materials`."""

NOTHING_THERE = 2.0**100
"""The depth of an empty texel of a depth map."""

_CONSTANTS = {
    "TABLE_WIDTH": TABLE_WIDTH,
    "NORMAL_OFFSET": shadows.NORMAL_OFFSET,
    "DEPTH_OFFSET": shadows.DEPTH_OFFSET,
    "STEEPEST": shadows.STEEPEST,
    "DEPTH_RAMP": shadows.DEPTH_RAMP,
    "LEVEL_RADIUS": shadows.LEVEL_RADIUS,
    "CREASE": shadows.CREASE,
    "OCCLUSION_REACH": occlusion.OCCLUSION_REACH,
    "OCCLUSION_LIFT": occlusion.OCCLUSION_LIFT,
    "OCCLUSION_GAIN": occlusion.OCCLUSION_GAIN,
    "NOTHING_THERE": NOTHING_THERE,
    "COPLANAR": COPLANAR,
    "DARK": DARK,
    "DIELECTRIC_F0": brdf.DIELECTRIC_F0,
    "LEAST_ALPHA": brdf.LEAST_ALPHA,
    "HORIZON_SHARPNESS": lights.HORIZON_SHARPNESS,
    "POLISH_GAIN": lights.POLISH_GAIN,
    "LEAST_SHEEN_ALPHA": brdf.LEAST_SHEEN_ALPHA,
    "FROST": preview.FROST,
    "KEY_FADE": prefiltered.KEY_FADE,
    "LAST_LEVEL": len(SIDES) - 1,
    **{name: getattr(tone_mapping, name) for name in ("F90", "START", "DESATURATION", "BLINDING")},
}


def uniforms(**values: ArrayLike) -> Uniforms:
    """All uniforms are floats. A matrix's rows become GLSL's columns, so shaders write `vector * matrix`."""
    return {name: np.asarray(value, np.float32).tobytes() for name, value in values.items()}


def features(**values: object) -> Features:
    """True defines a name, False leaves it out, and anything else is its value."""
    return frozenset(
        name if value is True else f"{name} {value}" for name, value in values.items() if value is not False
    )


class Program:
    def __init__(
        self, device: Device, defined: Features, vertex: str, fragment: str, geometry: str | None = None
    ) -> None:
        shader_depth = "DEEP" in defined or not device.has_clip_control
        defined |= features(CLIP_CONTROL=device.has_clip_control, SHADER_DEPTH=shader_depth, **_CONSTANTS)
        head = "#version 330 core\n" + "".join(f"#define {line}\n" for line in sorted(defined))
        self.linked = device.gl.program(
            vertex_shader=head + _source(vertex),
            fragment_shader=head + _source(fragment),
            geometry_shader=geometry and head + _source(geometry),
        )
        members = {name: self.linked[name] for name in self.linked}
        self.attributes = [name for name, member in members.items() if isinstance(member, moderngl.Attribute)]
        self._uniforms = {name: member for name, member in members.items() if isinstance(member, moderngl.Uniform)}
        self._values: Uniforms = {}
        for name in UNITS.keys() & members.keys():
            self._uniforms.pop(name).value = UNITS[name]

    def set(self, values: Uniforms) -> None:
        """`values` must hold every uniform that the program uses, and may hold more."""
        for name, uniform in self._uniforms.items():
            if values[name] != self._values.get(name):
                uniform.write(values[name])
                self._values[name] = values[name]


@lru_cache(256)
def surface_program(device: Device, fragment: str, defined: Features) -> Program:
    geometry = None
    if "STROKE" in defined:
        geometry = "stroke.geom"
    elif "RAY_TESTED" in defined:
        geometry = "conservative.geom"
    elif any(line.startswith("BARYCENTRICS") for line in defined):
        geometry = "barycentrics.geom"
    return Program(device, defined, "transform.vert", fragment, geometry)


def draw_fullscreen(device: Device, fragment: str, defined: Features, values: Uniforms) -> None:
    """Run a fragment shader over the whole viewport, at the greatest depth."""
    program, triangle = _fullscreen_program(device, fragment, defined)
    program.set(values)
    triangle.render(vertices=3)


@lru_cache(64)
def _fullscreen_program(device: Device, fragment: str, defined: Features) -> tuple[Program, moderngl.VertexArray]:
    program = Program(device, defined, "fullscreen.vert", fragment)
    return program, device.gl.vertex_array(program.linked, [])


@cache
def _source(name: str) -> str:
    text = (files("marey.backends.opengl") / "shaders" / f"{name}.glsl").read_text("utf-8")
    return re.sub(r'#include "(\w+)"', lambda match: _source(match[1]), text)
