"""`mujoco.Renderer` with no OpenGL."""

import copy
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from marey.drawlist.recycling import Recycler
from marey.jit.threads import usable_cores
from marey.mujoco.offscreen import Offscreen

_MODES = {"color": (np.uint8, (3,)), "depth": (np.float32, ()), "segmentation": (np.int32, (2,))}
_FIXED, _ALL = int(mujoco.mjtCamera.mjCAMERA_FIXED), int(mujoco.mjtCatBit.mjCAT_ALL)
_POSING = mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_camlight, mujoco.mj_flex, mujoco.mj_tendon


class Renderer:
    """Draws MuJoCo's scenes as `mujoco.Renderer` does, with its methods and results, on the CPU.

    `threads` defaults to the cores that this process may use. Text is not drawn, so `font_scale` has no effect.
    """

    def __init__(
        self,
        model: mujoco.MjModel,
        height: int = 240,
        width: int = 320,
        max_geom: int = 10000,
        font_scale: Any = None,
        *,
        threads: int | None = None,
    ) -> None:
        for name, asked in ("width", width), ("height", height):
            if asked > (most := getattr(model.vis.global_, f"off{name}")):
                raise ValueError(
                    f"Image {name} {asked} > framebuffer {name} {most}. Ask for less, or put"
                    f' <visual><global off{name}="{asked}"/></visual> in the model.'
                )
            if asked < 1:
                raise ValueError(f"Image {name} must be at least 1, not {asked}.")
        self._model, self._height, self._width = model, height, width
        self._scene, self._scene_option = mujoco.MjvScene(model=model, maxgeom=max_geom), mujoco.MjvOption()
        self._threads = threads or usable_cores()
        self._offscreen: Offscreen | None = Offscreen(model, threads=self._threads)
        self._workers: list[tuple[Offscreen, mujoco.MjvScene, mujoco.MjData]] = []
        self._mode, self._recycler = "color", Recycler()

    @property
    def model(self) -> mujoco.MjModel:
        return self._model

    @property
    def scene(self) -> mujoco.MjvScene:
        """What `update_scene` has listed. Its flags may be set, and geoms may be added to it."""
        return self._scene

    @property
    def height(self) -> int:
        return self._height

    @property
    def width(self) -> int:
        return self._width

    def enable_depth_rendering(self) -> None:
        self._mode = "depth"

    def disable_depth_rendering(self) -> None:
        self._mode = "color" if self._mode == "depth" else self._mode

    def enable_segmentation_rendering(self) -> None:
        self._mode = "segmentation"

    def disable_segmentation_rendering(self) -> None:
        self._mode = "color" if self._mode == "segmentation" else self._mode

    def update_scene(
        self,
        data: mujoco.MjData,
        camera: int | str | mujoco.MjvCamera = -1,
        scene_option: mujoco.MjvOption | None = None,
    ) -> None:
        """List what there is to draw. `camera` is a name, a number, -1 for the free camera, or an `MjvCamera`."""
        self._update(self._scene, data, self._camera(camera), scene_option)

    def render(self, *, out: np.ndarray | None = None) -> np.ndarray:
        """(H, W, 3) uint8 colours, (H, W) float32 depth, or (H, W, 2) int32 object ids and types, with -1 for none."""
        offscreen, image = self._open(), self._image((), out)
        self._draw(offscreen, self._scene, image)
        return _delivered(image, out)

    def render_batch(
        self,
        qpos: ArrayLike,
        camera: int | str | mujoco.MjvCamera = -1,
        scene_option: mujoco.MjvOption | None = None,
        *,
        mocap_pos: ArrayLike | None = None,
        mocap_quat: ArrayLike | None = None,
        out: np.ndarray | None = None,
    ) -> np.ndarray:
        """What `render` gives for each row of (N, nq) `qpos`, stacked. Rows are drawn on all cores.

        `mocap_pos` is (N, nmocap, 3) and `mocap_quat` (N, nmocap, 4). No forces or contacts are worked out. The flags
        of `scene` apply, and it is left as it was.
        """
        model, assets, view = self._model, self._open().assets, self._camera(camera)
        states = {"qpos": np.asarray(qpos, float)}
        states |= {
            name: np.asarray(rows, float)
            for name, rows in (("mocap_pos", mocap_pos), ("mocap_quat", mocap_quat))
            if rows is not None
        }
        count = len(np.atleast_2d(states["qpos"]))
        for name, shape in ("qpos", (model.nq,)), ("mocap_pos", (model.nmocap, 3)), ("mocap_quat", (model.nmocap, 4)):
            if name in states and states[name].shape != (count, *shape):
                raise ValueError(f"{name} must have the shape {(count, *shape)}, not {states[name].shape}")
        images = self._image((count,), out)
        while len(self._workers) < max(min(self._threads, count), 1):
            scene = mujoco.MjvScene(model=model, maxgeom=self._scene.maxgeom)
            self._workers.append((Offscreen(model, threads=1, assets=assets), scene, mujoco.MjData(model)))
        assets.forget_edited()

        waiting = deque(range(count))

        def work(offscreen: Offscreen, scene: mujoco.MjvScene, data: mujoco.MjData) -> None:
            scene.flags[:], own_view = self._scene.flags, copy.copy(view)
            mujoco.mj_resetData(model, data)
            try:
                while (row := _next(waiting)) is not None:
                    for name, rows in states.items():
                        getattr(data, name)[:] = rows[row]
                    for step in _POSING:
                        step(model, data)
                    mujoco.mjv_updateCamera(model, data, own_view, scene)  # Endless planes are centred on the last one.
                    self._update(scene, data, own_view, scene_option)
                    self._draw(offscreen, scene, images[row])
            finally:
                waiting.clear()

        with ThreadPoolExecutor(len(self._workers), "marey") as pool:
            others = [pool.submit(work, *worker) for worker in self._workers[1:]]
            work(*self._workers[0])
            for other in others:
                other.result()
        return _delivered(images, out)

    def close(self) -> None:
        """Free its memory. It cannot draw after this."""
        self._offscreen, self._workers, self._recycler = None, [], Recycler()

    def __enter__(self) -> "Renderer":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open(self) -> Offscreen:
        if self._offscreen is None:
            raise RuntimeError("render cannot be called after close.")
        return self._offscreen

    def _camera(self, camera: int | str | mujoco.MjvCamera) -> mujoco.MjvCamera:
        if isinstance(camera, mujoco.MjvCamera):
            return camera
        model, number = self._model, camera
        if isinstance(camera, str) and (number := mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_CAMERA, camera)) < 0:
            raise ValueError(f'The camera "{camera}" does not exist.')
        if not -1 <= number < model.ncam:  # type: ignore[operator]
            raise ValueError(f"The camera id {number} is out of range [-1, {model.ncam}).")
        view = mujoco.MjvCamera()
        if number == -1:
            mujoco.mjv_defaultFreeCamera(model, view)
        else:
            view.type, view.fixedcamid = _FIXED, number
        return view

    def _update(self, scene: mujoco.MjvScene, data: mujoco.MjData, view: mujoco.MjvCamera, option: Any) -> None:
        mujoco.mjv_updateScene(self._model, data, option or self._scene_option, None, view, _ALL, scene)

    def _image(self, leading: tuple[int, ...], out: np.ndarray | None) -> np.ndarray:
        """`out`, if that can be drawn into."""
        dtype, channels = _MODES[self._mode]
        shape = (*leading, self._height, self._width, *channels)
        if out is not None and out.shape != shape:
            raise ValueError(
                f"Expected `out.shape == {shape}` for {self._mode} rendering. Got `out.shape={out.shape}`."
            )
        if out is not None and out.dtype == dtype and out.flags.carray:
            return out
        return self._recycler.empty(self._mode, shape, dtype)

    def _draw(self, offscreen: Offscreen, scene: mujoco.MjvScene, image: np.ndarray) -> None:
        size = self._width, self._height
        if self._mode == "color":
            offscreen.draw(scene, image)
        elif self._mode == "depth":
            offscreen.segment(scene, size, image, None)
            near, far = (
                self._model.stat.extent * share for share in (self._model.vis.map.znear, self._model.vis.map.zfar)
            )
            if getattr(scene.camera[0], "orthographic", False):
                image[:] = far - image.astype(float) * (far - near)
            else:
                np.divide(1, image * np.float32(1 / near - 1 / far) + np.float32(1 / far), out=image)
        else:
            ids = np.empty(image.shape[:2], np.int32)
            geoms = offscreen.segment(scene, size, None, ids)
            objects, shown = np.full((geoms["segid"].max(initial=-1) + 2, 2), -1, np.int32), geoms[geoms["segid"] >= 0]
            objects[shown["segid"] + 1] = np.column_stack([shown["objid"], shown["objtype"]])
            objects.take(ids, axis=0, out=image, mode="clip")


def _next(waiting: deque[int]) -> int | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None


def _delivered(image: np.ndarray, out: np.ndarray | None) -> np.ndarray:
    if out is None or out is image:
        return image
    np.copyto(out, image, casting="unsafe")
    return out
