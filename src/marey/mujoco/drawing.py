"""One picture of an `MjvScene`: its records are read, the assets that it needs are made, and its draws are drawn."""

import warnings
from functools import cache
from typing import Any

import mujoco
import numpy as np

from marey.backends.raster.classic.layout import ADDITIVE, MOST_CELLS, TWICE
from marey.backends.raster.classic.rasteriser import ClassicRasteriser, Images, Tally
from marey.backends.raster.layout import Pack
from marey.jit.structs import StructList
from marey.maths.arrays import Size
from marey.mujoco.assets import Assets, Stock
from marey.mujoco.listing import DRAWS, LACKING, Listing, add_draw, arrange, list_draws
from marey.mujoco.own_shapes import OwnShapes
from marey.mujoco.parts import part_tables
from marey.mujoco.records import Records

FLAGS = {name.removeprefix("mjRND_"): int(flag) for name, flag in mujoco.mjtRndFlag.__members__.items()}
del FLAGS["mjNRNDFLAG"]

_VERSION = tuple(map(int, mujoco.mj_versionString().split(".")[:2]))
_RGB_ROLE = int(mujoco.mjtTextureRole.mjTEXROLE_RGB) if hasattr(mujoco, "mjtTextureRole") else 0


@cache
def name_once(what: str) -> None:
    """Say that something is left out of the pictures."""
    warnings.warn(f"marey does not draw {what}", stacklevel=1)


class SceneDrawer:
    geoms: np.ndarray
    """The `records.GEOM`s of the last picture."""

    def __init__(self, model: Any, assets: Assets, threads: int) -> None:
        self._model, self._assets, self._own_shapes = model, assets, OwnShapes(model)
        self._rasteriser = ClassicRasteriser(threads)
        self._rasteriser.frame.back_faces_cast = _VERSION < (3, 3)
        self._listing = _listing_of(model, assets, self._rasteriser)
        self._visual = model.vis.quality, model.vis.map, model.vis.global_, model.vis.rgba.fog, model.stat
        self._scene: Any = None
        self._settings: tuple[Any, ...] = ()
        self._stock: Stock | None = None

    def draw(self, scene: Any, size: Size, images: Images, eye: int | None = None) -> None:
        """Without a colour image, it is drawn as under `mjRND_SEGMENT`. The eye is 0, 1, or None for their mean."""
        listing, segments = self._listing, images.color is None
        self._read(scene, eye)
        if not scene.camera[0].frustum_near >= mujoco.mjMINVAL:
            if scene.ngeom:
                raise mujoco.FatalError("mjvScene frustum_near too small in mjr_render")
            for image in images:
                if image is not None:
                    image.fill(0)
            return
        self._follow_settings(scene, size, segments)
        if not segments and np.count_nonzero(self.geoms["label"]):
            name_once("MuJoCo's text labels")
        listing.geoms, own = self._own_shapes.add_to(scene, self.geoms)
        listing.reserve(keys=len(listing.geoms))
        arrange(listing)
        listing.order = listing.keys[: len(listing.geoms)].argsort(kind="stable")
        self._rasteriser.draw(self._list_draws(own), 1 if segments else self._samples, images)

    def _read(self, scene: Any, eye: int | None) -> None:
        listing = self._listing
        if scene is not self._scene:
            self._geoms, self._lights, self._cameras = (Records(scene, name) for name in ("geoms", "lights", "camera"))
            listing.lights, listing.cameras, self._scene = self._lights.array, self._cameras.array, scene
        self.geoms, cameras = self._geoms.read(scene.ngeom), self._cameras.read(2)
        listing.light_count = len(self._lights.read(scene.nlight))
        if "matid" in self._geoms.absent:  # Before MuJoCo 3.2, a geom with a texture always showed it.
            self.geoms["matid"] = self.geoms["texid"]
        if eye is not None:
            cameras[1 - eye] = cameras[eye]
        if scene.enabletransform:
            _into_model_space(cameras, scene)

    def _list_draws(self, own: list[tuple[Pack, int]]) -> Tally:
        """The first try finds out what is missing."""
        listing, rasteriser = self._listing, self._rasteriser
        while True:
            self._take_stock(own)
            list_draws(listing)
            tally = listing.tally.tolist()
            if tally[LACKING]:
                self._assets.make(listing.wanted.nonzero()[0].tolist())
                listing.wanted.fill(0)
            elif tally[DRAWS] > len(listing.draws):
                rasteriser.reserve(2 * tally[DRAWS])
                listing.draws, listing.starts = rasteriser.draws, rasteriser.starts
            else:
                return Tally._make(tally[:LACKING])

    def _take_stock(self, own: list[tuple[Pack, int]]) -> None:
        if (stock := self._assets.stock) is self._stock and not own:
            return
        self._stock, ((structs, addresses), states) = stock, stock
        if own:
            packs, sizes = zip(*own, strict=True)
            structs, addresses = [*structs, *packs], np.append(addresses, [pack.address for pack in packs])
            states = np.append(states, sizes)
        self._rasteriser.scene.packs = self._rasteriser.frame.samplers = StructList(structs, addresses)
        self._listing.states = states

    def _follow_settings(self, scene: Any, size: Size, segments: bool) -> None:
        """Take in the scene's flags and the model's visual settings, if any has changed."""
        quality, map_, global_, fog, statistics = self._visual
        lengths = statistics.extent, map_.zfar, map_.shadowclip, map_.fogstart, map_.fogend
        scale = scene.scale if scene.enabletransform else 1.0
        others = quality.shadowsize, quality.offsamples, quality.numquads, map_.shadowscale, global_.linewidth
        if (
            settings := (scene.flags.tobytes(), size, segments, lengths, scale, others, fog.tobytes())
        ) == self._settings:
            return
        self._settings, listing, frame = settings, self._listing, self._rasteriser.frame
        on = {name: bool(scene.flags[flag]) for name, flag in FLAGS.items()}
        self._rasteriser.set_sizes(size, quality.shadowsize)
        self._samples = 4 if quality.offsamples else 1

        far, clip, fog_start, fog_end = (lengths[0] * length for length in lengths[1:])
        listing.far, listing.shadow_clip, listing.shadow_scale, listing.scale = far, clip, map_.shadowscale, scale
        listing.line_width, listing.quads = global_.linewidth, min(max(quality.numquads, 1), MOST_CELLS)
        listing.segments, listing.cull_face, listing.haze = segments, on["CULL_FACE"], on["HAZE"]
        listing.shadows = on["SHADOW"] and quality.shadowsize > 0 and not segments
        listing.reflection, listing.wireframe = on["REFLECTION"] and not on.get("DEPTH"), on["WIREFRAME"]
        skyboxes = np.flatnonzero(self._model.tex_type == int(mujoco.mjtTexture.mjTEXTURE_SKYBOX))
        listing.skybox = skyboxes[0] if on["SKYBOX"] and len(skyboxes) else -1
        frame.blending = ADDITIVE if on["ADDITIVE"] else TWICE
        rate = scale / (fog_end - fog_start or 1)
        frame.fog = np.array([*fog[:3], fog_end / scale, rate] if on["FOG"] else [], np.float32)


def _listing_of(model: Any, assets: Assets, rasteriser: ClassicRasteriser) -> Listing:
    parts, first_parts = part_tables()
    listing = Listing(
        frame=rasteriser.frame,
        scene=rasteriser.scene,
        draws=rasteriser.draws,
        starts=rasteriser.starts,
        add_draw=add_draw,
        parts=parts,
        first_parts=first_parts,
        meshes=assets.meshes,
        height_fields=assets.height_fields,
        textures=assets.textures,
        own_shapes=assets.count,
        closed_radii=assets.closed_radii,
        wanted=np.zeros(assets.count, np.uint8),
        uv_primitives=_VERSION >= (3, 12),
        haze_color=model.vis.rgba.haze,
        plane_geoms=np.flatnonzero(model.geom_type == int(mujoco.mjtGeom.mjGEOM_PLANE)),
        geom_materials=model.geom_matid,
        material_textures=model.mat_texid.reshape(-1)[_RGB_ROLE:],
        texture_roles=model.mat_texid.size // max(model.nmat, 1),
        material_uniform=model.mat_texuniform.view(np.uint8),
        material_repeat=model.mat_texrepeat,
        mirror_plane=np.zeros(4),
    )
    listing.reserve(tally=LACKING + 1, placing=12)
    return listing


def _into_model_space(cameras: np.ndarray, scene: Any) -> None:
    rotation = np.empty((3, 3))
    mujoco.mju_quat2Mat(rotation.reshape(9), scene.rotate.astype(float))
    cameras["pos"] = (cameras["pos"] - scene.translate) @ rotation / scene.scale
    cameras["forward"], cameras["up"] = cameras["forward"] @ rotation, cameras["up"] @ rotation
    for name in "center", "width", "bottom", "top", "near", "far":
        cameras[f"frustum_{name}"] /= scene.scale
