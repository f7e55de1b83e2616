"""The counterpart of MuJoCo's `MjrContext`, `mjr_render` and `mjr_readPixels`."""

import warnings
from functools import cache
from typing import Any

import mujoco
import numpy as np

from marey.backends.raster.classic.layout import ADDITIVE, TWICE
from marey.backends.raster.classic.rasteriser import ClassicRasteriser, Tally
from marey.jit.structs import StructList
from marey.jit.threads import usable_cores
from marey.maths.arrays import Size
from marey.mujoco import own_shapes
from marey.mujoco.assets import Assets, Stock, packed
from marey.mujoco.listing import DRAWS, LACKING, Listing, add_draw, arrange, list_draws
from marey.mujoco.parts import part_tables
from marey.mujoco.records import Records

_FLAGS = {name.removeprefix("mjRND_"): int(flag) for name, flag in mujoco.mjtRndFlag.__members__.items()}
_SEGMENT, _IDCOLOR, _DEPTH = _FLAGS["SEGMENT"], _FLAGS["IDCOLOR"], _FLAGS.get("DEPTH")
_UV_PRIMITIVES = tuple(map(int, mujoco.mj_versionString().split(".")[:2])) >= (3, 12)
_RGB_ROLE = int(mujoco.mjtTextureRole.mjTEXROLE_RGB) if hasattr(mujoco, "mjtTextureRole") else 0
_FIRST_DECOR = int(mujoco.mjtGeom.mjGEOM_ARROW)
_ZERO_NEAR = 0


@cache
def name_once(what: str) -> None:
    """Say that something is left out of the pictures."""
    warnings.warn(f"marey does not draw {what}", stacklevel=1)


class Offscreen:
    """Draws any `MjvScene` of a model. It reads the model as it is at each frame. One thread at a time may use it."""

    def __init__(self, model: Any, *, threads: int | None = None, assets: Assets | None = None) -> None:
        self.model, self.assets = model, assets or Assets(model)
        self.read_depth_map = _ZERO_NEAR
        """A `mujoco.mjtDepthMap`."""
        self._watches = assets is None
        self._rasteriser = ClassicRasteriser(threads or usable_cores())
        self._listing = _listing_of(model, self.assets, self._rasteriser)
        self._scene: Any = None
        self._settings: tuple[Any, ...] = ()
        self._stock: Stock | None = None
        self._visual = model.vis.quality, model.vis.map, model.vis.global_, model.vis.rgba.fog, model.stat
        self._tessellation: tuple[Any, ...] = ()
        self.resize(model.vis.global_.offwidth, model.vis.global_.offheight)

    def resize(self, width: int, height: int) -> None:
        """As `mjr_resizeOffscreen`."""
        self.width, self.height = width, height
        self._color, self._depth = np.zeros((height, width, 3), np.uint8), np.zeros((height, width), np.float32)

    def upload_texture(self, number: int) -> None:
        """Have the next frame show even the least change to a texture, however large that is."""
        self.assets.forget([self.assets.textures + _checked(number, self.model.ntex, "texture")])

    def upload_mesh(self, number: int) -> None:
        first = self.assets.meshes + 2 * _checked(number, self.model.nmesh, "mesh")
        self.assets.forget([first, first + 1])

    def upload_hfield(self, number: int) -> None:
        self.assets.forget([self.assets.height_fields + _checked(number, self.model.nhfield, "height field")])

    def render(self, viewport: Any, scene: Any) -> None:
        """As `mjr_render`."""
        width, height = viewport.width, viewport.height
        if width <= 0 or height <= 0:
            return
        ours, theirs = self._overlap(viewport)
        if self._color[ours].shape[:2] == (height, width) == (height, self.width):
            self.draw(scene, self._color[ours], self._depth[ours])
        else:
            color, depth = np.zeros((height, width, 3), np.uint8), np.zeros((height, width), np.float32)
            self.draw(scene, color, depth)
            self._color[ours], self._depth[ours] = color[theirs], depth[theirs]

    def read_pixels(self, rgb: np.ndarray | None, depth: np.ndarray | None, viewport: Any) -> None:
        """As `mjr_readPixels`: the bottom row comes first."""
        (ours, theirs), shape = self._overlap(viewport), (viewport.height, viewport.width)
        if rgb is not None:
            rgb.reshape(*shape, 3)[::-1][theirs] = self._color[ours]
        if depth is not None:
            values = self._depth[ours]
            depth.reshape(shape)[::-1][theirs] = 1 - values if int(self.read_depth_map) == _ZERO_NEAR else values

    def _overlap(self, viewport: Any) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
        """The rows and columns that a viewport shares with the buffer: in the buffer, and in the viewport."""
        ours, theirs, top = [], [], self.height - viewport.bottom - viewport.height
        for start, length, whole in (top, viewport.height, self.height), (viewport.left, viewport.width, self.width):
            low = max(start, 0)
            high = max(min(start + length, whole), low)
            ours.append(slice(low, high))
            theirs.append(slice(low - start, high - start))
        return tuple(ours), tuple(theirs)

    def draw(self, scene: Any, color: np.ndarray | None = None, depth: np.ndarray | None = None) -> None:
        """Draw into contiguous arrays, top row first: (H, W, 3) bytes, and (H, W) float32 from 1 near to 0 far."""
        flags, (height, width) = scene.flags, (depth if color is None else color).shape[:2]  # type: ignore[union-attr]
        shows_depth = color is not None and _DEPTH is not None and flags[_DEPTH]
        if shows_depth and depth is None:
            depth = np.empty((height, width), np.float32)
        if flags[_SEGMENT]:
            segids, geoms = self.segment(scene, (width, height), depth, color is not None)
            if color is not None:
                _segment_colors(geoms["segid"].max(initial=0), flags[_IDCOLOR]).take(
                    segids, axis=0, out=color, mode="clip"
                )
        else:
            self._draw_eyes(scene, (width, height), False, color, depth, None)
        if color is not None and (frame := scene.framewidth) > 0:
            left = width // 2 if scene.stereo else 0
            for side in np.s_[:frame, left:], np.s_[-frame:, left:], np.s_[:, left : left + frame], np.s_[:, -frame:]:
                color[side] = np.rint(255 * scene.framergb.clip(0, 1))
        if shows_depth:
            color[:] = np.rint(255 * depth)[..., None]  # type: ignore[index, operator]

    def segment(
        self, scene: Any, size: Size, depth: np.ndarray | None, wants_ids: bool = True
    ) -> tuple[Any, np.ndarray]:
        """Draw as under `mjRND_SEGMENT`. Gives `segid` + 1 for each pixel, or 0, and the scene's `records.GEOM`s."""
        ids = np.empty(size[::-1], np.int32) if wants_ids else None
        self._draw_eyes(scene, size, True, None, depth, ids)
        return ids, self._geoms.array[: scene.ngeom]

    def _draw_eyes(self, scene: Any, size: Size, segments: bool, *images: Any) -> None:
        if not scene.stereo:
            self._draw_eye(scene, size, segments, None, *images)
            return
        half = size[0] // 2
        for eye in 0, 1:
            halves = [None if image is None else np.zeros_like(image[:, :half], order="C") for image in images]
            if half:
                self._draw_eye(scene, (half, size[1]), segments, eye, *halves)
            for image, part in zip(images, halves, strict=True):
                if image is not None:
                    image[:, eye * half :] = 0
                    image[:, eye * half : (eye + 1) * half] = part

    def _draw_eye(self, scene: Any, size: Size, segments: bool, eye: int | None, *images: Any) -> None:
        listing, rasteriser = self._listing, self._rasteriser
        if scene is not self._scene:
            self._geoms, self._lights, self._cameras = (Records(scene, name) for name in ("geoms", "lights", "camera"))
            listing.lights, listing.cameras, self._scene = self._lights.array, self._cameras.array, scene
        geoms, cameras = self._geoms.read(scene.ngeom), self._cameras.read(2)
        listing.light_count = len(self._lights.read(scene.nlight))
        if not scene.camera[0].frustum_near >= mujoco.mjMINVAL:
            if len(geoms):
                raise mujoco.FatalError("mjvScene frustum_near too small in mjr_render")
            for image in images:
                if image is not None:
                    image.fill(0)
            return
        if eye is not None:
            cameras[1 - eye] = cameras[eye]
        if scene.enabletransform:
            _into_model_space(cameras, scene)
        self._follow_settings(scene, size, segments)
        if self._watches:
            self.assets.forget_edited()
        if not segments and np.count_nonzero(geoms["label"]):
            name_once("MuJoCo's text labels")
        geoms, own = self._with_own_shapes(scene, geoms)
        if "matid" not in self._geoms.fields:
            geoms["matid"] = geoms["texid"]

        listing.geom_count = len(geoms)
        if geoms.base is not vars(listing).get("geoms") or geoms.base is None:
            listing.geoms = geoms if geoms.base is None else geoms.base
            listing.reserve(keys=len(listing.geoms), order=len(listing.geoms))
        arrange(listing)
        listing.order[: len(geoms)] = listing.keys[: len(geoms)].argsort(kind="stable")
        while True:
            self._take_stock(own)
            list_draws(listing)
            tally = listing.tally.tolist()
            if tally[LACKING]:
                self.assets.make(listing.wanted.nonzero()[0].tolist())
                listing.wanted.fill(0)
            elif tally[DRAWS] > len(listing.draws):
                rasteriser.reserve(2 * tally[DRAWS])
                listing.draws, listing.starts = rasteriser.draws, rasteriser.starts
            else:
                break
        counts = Tally._make(tally[:LACKING])
        if counts.strokes or counts.wires or rasteriser.scene.stroke_radius:
            rasteriser.scene.stroke_radius = (
                listing.draws["width"][: counts.draws].max(initial=0) / 2 * bool(counts.strokes or counts.wires)
            )
        rasteriser.draw(counts, 1 if segments else self._samples, *images)

    def _with_own_shapes(self, scene: Any, geoms: np.ndarray) -> tuple[np.ndarray, list[Any]]:
        """The geoms, with more for the vertices and edges of flexes, and the packs and sizes of their own shapes."""
        types, own, more = geoms["type"], [], []
        if not np.count_nonzero(types >= _FIRST_DECOR):
            return geoms, []
        for index in np.flatnonzero(
            (types == own_shapes.SKIN) | (types == own_shapes.FLEX) | (types == own_shapes.DISC)
        ):
            geoms["own_shape"][index] = len(own)
            own.append(packed(own_shapes.own_shape(self.model, scene, geoms[index])))
            if types[index] == own_shapes.FLEX and (scene.flexvertopt or scene.flexedgeopt):
                more.append(own_shapes.flex_frame(scene, geoms[index]))
        return np.concatenate([geoms, *more]) if more else geoms, own

    def _take_stock(self, own: list[Any]) -> None:
        if (stock := self.assets.stock) is self._stock and not own:
            return
        self._stock, ((structs, addresses), states) = stock, stock
        if own:
            packs, sizes = zip(*own, strict=True)
            structs, addresses = [*structs, *packs], np.append(addresses, [pack.address for pack in packs])
            states = np.append(states, sizes)
        self._rasteriser.scene.packs = self._rasteriser.look.samplers = StructList(structs, addresses)
        self._listing.states = states

    def _follow_settings(self, scene: Any, size: Size, segments: bool) -> None:
        """Take in the scene's flags and the model's visual settings, if any has changed."""
        quality, map_, global_, fog, statistics = self._visual
        tessellation = quality.numslices, quality.numstacks, quality.numquads, map_.haze
        lengths = statistics.extent, map_.zfar, map_.shadowclip, map_.fogstart, map_.fogend
        scale = scene.scale if scene.enabletransform else 1.0
        others = quality.shadowsize, quality.offsamples, map_.shadowscale, global_.linewidth, fog.tobytes()
        if (
            settings := (scene.flags.tobytes(), size, segments, tessellation, lengths, scale, others)
        ) == self._settings:
            return
        if self._watches and self._settings and tessellation != self._settings[3]:
            self.assets.forget([*range(self.assets.meshes), *range(self.assets.height_fields, self.assets.textures)])
        self._settings, listing, look = settings, self._listing, self._rasteriser.look
        on = {name: bool(scene.flags[flag]) for name, flag in _FLAGS.items() if flag < len(scene.flags)}
        self._rasteriser.set_sizes(size, quality.shadowsize)
        self._samples = 4 if quality.offsamples else 1

        far, clip, fog_start, fog_end = (lengths[0] * length for length in lengths[1:])
        listing.far, listing.shadow_clip, listing.shadow_scale, listing.scale = far, clip, map_.shadowscale, scale
        listing.line_width, listing.quads = global_.linewidth, min(max(quality.numquads, 1), 200)
        listing.segments, listing.cull_face, listing.haze = segments, on["CULL_FACE"], on["HAZE"]
        listing.shadows = on["SHADOW"] and quality.shadowsize > 0 and not segments
        listing.reflection, listing.wireframe = on["REFLECTION"] and not on.get("DEPTH"), on["WIREFRAME"]
        skyboxes = np.flatnonzero(self.model.tex_type == int(mujoco.mjtTexture.mjTEXTURE_SKYBOX))
        listing.skybox = skyboxes[0] if on["SKYBOX"] and len(skyboxes) else -1
        look.blending = ADDITIVE if on["ADDITIVE"] else TWICE
        rate = scale / (fog_end - fog_start or 1)
        look.fog = np.array([*fog[:3], fog_end / scale, rate] if on["FOG"] else [], np.float32)


def _listing_of(model: Any, assets: Assets, rasteriser: ClassicRasteriser) -> Listing:
    rasteriser.scene.stroke_radius = 0
    listing = Listing(look=rasteriser.look, draws=rasteriser.draws, starts=rasteriser.starts, add_draw=add_draw)
    listing.parts, listing.first_parts = part_tables()
    listing.meshes, listing.height_fields = assets.meshes, assets.height_fields
    listing.textures, listing.own_shapes, listing.wanted = (
        assets.textures,
        assets.count,
        np.zeros(assets.count, np.uint8),
    )
    listing.uv_primitives, listing.haze_color = _UV_PRIMITIVES, model.vis.rgba.haze
    listing.plane_geoms = np.flatnonzero(model.geom_type == int(mujoco.mjtGeom.mjGEOM_PLANE))
    listing.geom_materials, listing.material_textures = model.geom_matid, model.mat_texid.reshape(-1)[_RGB_ROLE:]
    listing.texture_roles = model.mat_texid.size // max(model.nmat, 1)
    listing.material_uniform = model.mat_texuniform.view(np.uint8)
    listing.material_repeat = model.mat_texrepeat.view(np.float32)
    listing.mirror_plane = np.zeros(4)
    listing.reserve(sky=1, tally=LACKING + 1, placing=12)
    return listing


def _into_model_space(cameras: np.ndarray, scene: Any) -> None:
    rotation = np.empty((3, 3))
    mujoco.mju_quat2Mat(rotation.reshape(9), scene.rotate.astype(float))
    cameras["pos"] = (cameras["pos"] - scene.translate) @ rotation / scene.scale
    cameras["forward"], cameras["up"] = cameras["forward"] @ rotation, cameras["up"] @ rotation
    for name in "center", "width", "bottom", "top", "near", "far":
        cameras[f"frustum_{name}"] /= scene.scale


def _segment_colors(last: int, by_id: bool) -> np.ndarray:
    """The colour for each `segid` + 1."""
    if by_id:
        return np.arange(last + 2, dtype="<u4").view(np.uint8).reshape(-1, 4)[:, :3]
    colors = [[0.1 + 0.8 * mujoco.mju_Halton(segid + 10, base) for base in (2, 3, 5)] for segid in range(last + 1)]
    return np.rint(255 * np.array([(0, 0, 0), *colors])).astype(np.uint8)


def _checked(number: int, count: int, kind: str) -> int:
    if not 0 <= number < count:
        raise mujoco.FatalError(f"Invalid {kind} index {number}")
    return number
