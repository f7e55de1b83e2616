"""Environments and tables of albedo as textures, uploaded once."""

from functools import cache
from weakref import WeakKeyDictionary

import moderngl

from marey.backends.opengl.device import Device
from marey.backends.opengl.passes import Settings
from marey.backends.opengl.programs import UNITS, features, uniforms
from marey.backends.opengl.targets import texture_of
from marey.drawlist.lighting import Environment
from marey.drawlist.octahedral import radiance_map
from marey.drawlist.prefiltering import prefiltered
from marey.scene.color import BLACK
from marey.scene.panorama import Panorama
from marey.shading.albedo import albedo_tables

_uploads: WeakKeyDictionary[Panorama, dict[str, moderngl.Texture]] = WeakKeyDictionary()


def bind(device: Device, environment: Environment) -> Settings:
    """Return what environment.glsl needs."""
    panorama = environment.panorama
    atlas, levels, key = prefiltered(panorama)
    known = _uploads.setdefault(panorama, {})
    for name, texels in (
        {"prefiltered": atlas} | ({"backdrop": radiance_map(panorama)} if environment.backdrop else {})
    ).items():
        if name not in known:
            known[name] = texture_of(device.gl, texels)
        known[name].use(UNITS[name])
    values = uniforms(
        map_from_world=environment.panorama_from_world,
        environment_radiance=environment.radiance,
        key_color=key.color if key else BLACK,
        levels=levels,
    )
    return Settings(features(ENVIRONMENT=True, KEYED=key is not None), values)


@cache
def albedos(device: Device) -> moderngl.Texture:
    return texture_of(device.gl, albedo_tables()[0])


def forget() -> None:
    _uploads.clear()
    albedos.cache_clear()
