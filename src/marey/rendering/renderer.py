"""From a subject and a camera to a `Frame`."""

import os
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import TYPE_CHECKING, Any, TypedDict
from weakref import WeakKeyDictionary, ref

import numpy as np
from numpy.typing import ArrayLike

from marey import forks, limits
from marey.drawlist.builder import SUBJECTS_OWN, Builders
from marey.drawlist.draws import COLOR_PASS, DrawList
from marey.drawlist.ids import IdMap
from marey.drawlist.lighting import Environment
from marey.drawlist.snapshot import GREY_FLOOR, OUTPUTS, SAMPLE_PATTERNS, Backend, FloorPlane, Snapshot, Tone
from marey.drawlist.view import View
from marey.jit.threads import usable_cores
from marey.keywords import spell_checked
from marey.maths.arrays import Floats, Size, as_size
from marey.rendering.default_floor import bounds_for_floor
from marey.rendering.default_lights import with_default_lights
from marey.rendering.frame import Frame
from marey.rendering.queries.frame_source import FrameSource
from marey.rendering.queries.picking import Picker
from marey.scene.attributes import Guarded
from marey.scene.background import as_background
from marey.scene.cameras.camera import Camera
from marey.scene.edits import Setting, between, finite, flag, one_of, optional
from marey.scene.graph.flattening import FlatTree
from marey.scene.graph.node import Node, require_subject
from marey.scene.helpers import FLOOR_STYLES, Floor
from marey.scene.lights import EnvironmentLight
from marey.scene.mesh import STYLES
from marey.scene.panorama import as_panorama

if TYPE_CHECKING:
    from marey.backends.raytrace.backend import PhotoBackend
    from marey.backends.raytrace.casting import Caster
    from marey.rendering.multiview import Frames

BACKENDS = ("software", "opengl", "auto")
_MOST_THREADS = 1024
_USUAL_PATHS, _MOST_PATHS = 64, 1 << 16


def _as_picture_size(value: Any, name: str) -> Size:
    size = as_size(value, name)
    limits.check("pixels along a side of the picture", max(size), limits.IMAGE_SIDE)
    return size


def _as_outputs(outputs: Iterable[str], name: str) -> tuple[str, ...]:
    names = tuple(dict.fromkeys([outputs] if isinstance(outputs, str) else outputs))
    if not names:
        raise ValueError(f"{name} must name at least one of {', '.join(OUTPUTS)}")
    return tuple(one_of(*OUTPUTS)(each, "each output") for each in names)


def _whole_number(least: int, most: int, also: str = "") -> Callable[[Any, str], int]:
    def check(value: Any, name: str) -> int:
        if not isinstance(value, int | np.integer) or not least <= value <= most:
            raise ValueError(f"{name} must be {also}a whole number from {least} to {most}, not {value!r}")
        return int(value)

    return check


def _as_environment(source: Any, name: str) -> EnvironmentLight:
    return source if isinstance(source, EnvironmentLight) else EnvironmentLight(as_panorama(source, name))


def _as_floor(floor: Any, name: str) -> Any:
    if isinstance(floor, str):
        return one_of(*FLOOR_STYLES)(floor, name)
    return floor if isinstance(floor, Floor) else flag(floor, name)


def as_threads(threads: int | None) -> int | None:
    return optional(_whole_number(1, _MOST_THREADS, "None or "))(threads, "threads")


class RenderOptions(TypedDict, total=False):
    """The keywords of `Renderer`. Every function and job that draws takes these, and passes them on."""

    samples: int
    shadows: bool
    style: str
    outputs: Iterable[str]
    backend: str
    threads: int | None
    background: Any
    floor: bool | str | Floor
    floor_height: float | None
    environment: Any
    backdrop: bool
    exposure: float
    tone_mapping: str
    quality: str
    paths: int | None
    seed: int


class Renderer(Guarded):
    """Draws pictures. It remembers its last subject, or several that it draws by turns, so a new pose is quickest.

    `samples` is 1, 4 or 8 for each pixel. `style` is for meshes that have none of their own. `outputs` are some of
    color, linear, depth, ids, normals, faces and barycentrics. `threads=None` takes the usable cores, or 1
    in a worker process. `background` replaces the subject's own. `floor=True` puts a helper floor under the
    lowest point of a subject that is not a `Scene`, unless the background is transparent or a photograph. With a
    `floor_height`, or with "chequered", "plain" or "shadow" for its style, any subject that holds no floor gets it.
    A `Floor` is drawn where it stands.

    `environment`, an `EnvironmentLight` or its source, replaces the subject's own and the default lights, and
    `backdrop` shows it. `exposure` is in stops: 1 doubles the light. `tone_mapping` is "none" or "neutral".

    `quality="photo"` traces up to `paths` paths of light for each pixel, 64 by default, with the noise of `seed`.

    All options but `backend` and `threads` can be assigned between frames. Threads that share one take turns.
    """

    size = Setting(_as_picture_size)
    outputs = Setting(_as_outputs)
    shadows: Setting[bool] = Setting(flag)
    style = Setting(one_of(*STYLES))
    floor: Setting[bool | str | Floor] = Setting(_as_floor)
    samples: Setting[int] = Setting(lambda samples, name: int(one_of(*SAMPLE_PATTERNS)(samples, name)))
    background: Setting[Any] = Setting(lambda it, name: it if it is SUBJECTS_OWN else as_background(it, name))
    floor_height: Setting[float | None] = Setting(optional(finite))
    environment: Setting[Any] = Setting(optional(_as_environment))
    backdrop: Setting[bool] = Setting(flag)
    exposure: Setting[float] = Setting(between(-64, 64, "a number of stops from -64 to 64"))
    tone_mapping = Setting(one_of("none", "neutral"))
    quality = Setting(one_of("fast", "photo"))
    paths: Setting[int | None] = Setting(optional(_whole_number(1, _MOST_PATHS)))
    seed = Setting(_whole_number(0, 2**63 - 1))

    _backend: Backend | None
    _tracer: "PhotoBackend | None"
    _caster: "Caster | None"

    @spell_checked
    def __init__(
        self,
        size: Size,
        *,
        samples: int = 4,
        shadows: bool = True,
        style: str = "solid",
        outputs: Iterable[str] = ("color", "depth", "ids"),
        backend: str = "software",
        threads: int | None = None,
        background: Any = SUBJECTS_OWN,
        floor: bool | str | Floor = True,
        floor_height: float | None = None,
        environment: Any = None,
        backdrop: bool = False,
        exposure: float = 0.0,
        tone_mapping: str = "none",
        quality: str = "fast",
        paths: int | None = None,
        seed: int = 0,
    ) -> None:
        self.size, self.outputs, self.shadows, self.style, self.floor = size, outputs, shadows, style, floor
        self.samples, self.background, self.floor_height = samples, background, floor_height
        if floor_height is not None and not self._has_default_floor:
            raise ValueError("floor_height is that of the default floor: leave it out, or leave out floor")
        self.environment, self.backdrop = environment, backdrop
        self.exposure, self.tone_mapping = exposure, tone_mapping
        if backdrop and (environment is None or background is not SUBJECTS_OWN):
            raise ValueError(
                "backdrop shows the environment in place of a background: give an environment, and no background"
            )
        self.quality, self.paths, self.seed = quality, paths, seed
        if paths is not None and quality != "photo":
            raise ValueError('paths is the effort of a photo: give quality="photo" too, or leave it out')
        self._threads = as_threads(threads)
        self._asked_for = one_of(*BACKENDS)(backend, "backend")
        self._start_afresh()
        if backend != "software":
            self._open()  # A missing driver is reported here, and not at the first frame.

    @property
    def threads(self) -> int:
        """How many threads the software back end uses."""
        return self._threads or usable_cores()

    @property
    def backend(self) -> str:
        """Either "software" or "opengl": what "auto" chose, if that was asked for."""
        return self._asked_for if self._asked_for != "auto" else self._open().name

    @property
    def _has_default_floor(self) -> bool:
        return self.floor is True or isinstance(self.floor, str)

    def render(self, subject: Node, camera: Camera | None = None) -> Frame:
        """Draw a node and all below it. With no camera it is framed, and with no lights it is lit."""
        with self._exclusive():
            snapshot = self._on_floor(subject, self._capture(subject))
            if camera is None:
                camera = Camera.looking_at(
                    subject if self._nodes[snapshot.draw_list] else _corners_or_origin(snapshot), size=self.size
                )
            return self._draw(snapshot, camera)

    @spell_checked
    def render_batch(
        self,
        subject: Node,
        cameras: Camera | Sequence[Camera] | None = None,
        *,
        joint_values: ArrayLike | None = None,
    ) -> "Frames":
        """Draw a subject from each of N cameras, in each of N poses (N, joints), or both, into stacked arrays.

        One camera serves every pose, and with none all poses are framed together. The model's pose is left as it was.
        """
        from marey.rendering.multiview import Frames, ViewBatch

        with self._exclusive():
            backend, snapshot = self._painter(), self._capture(subject)
            batch, stacks = ViewBatch(subject, cameras, joint_values, self.size), dict[str, np.ndarray]()
            side_by_side = self.threads if backend.draws_stacks else None
            with closing(batch.parts(partial(self._capture, subject), self._tree_of(snapshot), side_by_side)) as parts:
                for rows, posed, view in parts:
                    images = self._images(backend, self._on_floor(subject, posed), view)
                    for name, image in images.items():
                        if name not in stacks:
                            stacks[name] = np.empty((batch.count, *image.shape[len(view.shape) :]), image.dtype)
                        stacks[name][rows] = image
            return Frames(stacks, batch.views, batch.camera_from_world, self._nodes[snapshot.draw_list])

    def capture(self, subject: Node) -> Snapshot:
        """Freeze a subject as it is now, to `draw` later."""
        with self._exclusive():
            return self._capture(subject)

    def draw(self, snapshot: Snapshot, camera: Camera, *, default_floor: Floor | None = None) -> Frame:
        """Draw what `capture` gave, on the renderer's `floor` if that is a `Floor`.

        `default_floor` is drawn wherever `render` would have added a floor of its own.
        """
        with self._exclusive():
            if default_floor and self._wants_floor(snapshot):
                snapshot = _suiting_backdrop(_standing_on(default_floor, snapshot, self.floor_height))
            return self._draw(snapshot, camera)

    def _draw(self, snapshot: Snapshot, camera: Camera) -> Frame:
        view = View.of(camera, self.size)
        images = self._images(self._painter(), snapshot, view)
        nodes = self._nodes.get(snapshot.draw_list)
        picker = Picker(FrameSource(snapshot, view, nodes, _Sensors(self)), camera)
        return Frame(images, view, nodes, picker)

    def _capture(self, subject: Node) -> Snapshot:
        require_subject(subject)
        builder = self._builders.of(subject)
        light, environment = self.environment, None
        if light is not None:
            environment = Environment.of(light, light.world_matrix)._replace(backdrop=self.backdrop or light.backdrop)
        snapshot = builder.snapshot(self.style, self.background, environment)
        self._nodes[snapshot.draw_list] = builder.nodes
        return snapshot

    def _tree_of(self, snapshot: Snapshot) -> FlatTree:
        return self._nodes[snapshot.draw_list].tree

    def _on_floor(self, subject: Node, snapshot: Snapshot) -> Snapshot:
        """Put a floor under each of a snapshot's poses, if it wants one."""
        if not (self._wants_floor(snapshot) and self._nodes[snapshot.draw_list]):
            return snapshot
        bounds = bounds_for_floor(subject, snapshot, self._tree_of(snapshot))
        floor = FloorPlane.under(bounds, snapshot.background, self.floor_height)
        return _suiting_backdrop(replace(snapshot, floor=floor, wants_floor=False))

    def _wants_floor(self, snapshot: Snapshot) -> bool:
        if self.floor is True and self.floor_height is None:
            return snapshot.wants_floor
        return self._has_default_floor and snapshot.floor is None

    def _with_settings(self, snapshot: Snapshot, view: View) -> Snapshot:
        """With this renderer's floor and tone, and the default lights as they suit the view."""
        if isinstance(self.floor, Floor) and snapshot.floor is None:
            snapshot = _standing_on(self.floor, snapshot)
        elif isinstance(self.floor, str) and snapshot.floor:
            snapshot = replace(snapshot, floor=snapshot.floor._replace(style=self.floor))
        if self.exposure or self.tone_mapping != "none":
            snapshot = replace(snapshot, tone=Tone(2**self.exposure, self.tone_mapping == "neutral"))
        return with_default_lights(snapshot, view.camera_from_world)

    def _images(self, backend: Backend, snapshot: Snapshot, view: View) -> dict[str, np.ndarray]:
        snapshot = self._with_settings(snapshot, view)
        images = backend.draw(snapshot, view, self.outputs, samples=self.samples, shadows=self.shadows)
        if snapshot.texts and "color" in images:
            from marey.rendering.text import write_over

            texts, rows = zip(*snapshot.texts, strict=True)
            poses = np.broadcast_to(snapshot.matrices.take(rows, -3)[..., :3, :], (*view.shape, len(rows), 3, 4))
            for index in np.ndindex(view.shape):
                shown = [pose[:, :3].any() for pose in poses[index]]  # A clip hides a node by a scale of zero.
                pixels = view[index].intrinsics.project(view[index].in_camera(poses[index][..., 3]))[shown]
                alpha = images["alpha"][index] if "alpha" in images else None
                write_over(images["color"][index], alpha, list(compress(texts, shown)), pixels)
        return images

    def _painter(self) -> Backend:
        """The back end for the `quality` that is set."""
        if self.quality == "fast":
            return self._open()
        if self._tracer is None:
            from marey.backends.raytrace.backend import PhotoBackend

            self._tracer = PhotoBackend(self.threads, self._open())
        self._tracer.paths, self._tracer.seed = self.paths or _USUAL_PATHS, self.seed
        return self._tracer

    def _open(self) -> Backend:
        if self._backend is None and self._asked_for != "software":
            from marey.backends.opengl import open_backend

            self._backend = open_backend(hardware_only=self._asked_for == "auto")
        if self._backend is None:
            self._backend = _software(self.threads)
        return self._backend

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        """One thread's turn at the caches. If it ends early, as at Ctrl-C, they may be half made and are dropped."""
        if self._process != os.getpid():  # After a fork, the back end's helpers are gone.
            self._start_afresh()
        with forks.put_off(), self._lock:
            try:
                yield
            except BaseException:
                self._forget()
                raise

    def _start_afresh(self) -> None:
        self._process, self._lock = os.getpid(), threading.RLock()
        self._forget()
        self._nodes: WeakKeyDictionary[DrawList, IdMap] = WeakKeyDictionary()

    def _forget(self) -> None:
        self._builders = Builders()
        self._backend = self._tracer = self._caster = None

    def __getstate__(self) -> dict[str, Any]:
        """Only its settings travel to another process."""
        return vars(self) | dict.fromkeys(
            ("_process", "_lock", "_builders", "_backend", "_tracer", "_caster", "_nodes")
        )

    def __repr__(self) -> str:
        return f"<Renderer {self.size[0]}x{self.size[1]} of {', '.join(self.outputs)}>"


def _software(threads: int) -> Backend:
    from marey.backends.raster.backend import SoftwareBackend

    return SoftwareBackend(threads)


class _Sensors:
    """A frame does not keep its renderer alive, with all its scratch memory. Any other can draw the sensors again."""

    def __init__(self, renderer: Renderer) -> None:
        self._known, self._threads = ref(renderer), renderer._threads

    def draw(self, snapshot: Snapshot, view: View, outputs: Collection[str]) -> dict[str, np.ndarray]:
        with (renderer := self._renderer())._exclusive():
            return renderer._open().draw(snapshot, view, outputs, samples=1, shadows=False)

    def cast(self, snapshot: Snapshot, origins: Floats, directions: Floats) -> dict[str, np.ndarray]:
        with (renderer := self._renderer())._exclusive():
            from marey.backends.raytrace.casting import Caster

            renderer._caster = renderer._caster or Caster(renderer.threads)
            return renderer._caster.cast(snapshot, origins, directions, (0.0, np.inf), False)

    def _renderer(self) -> Renderer:
        return self._known() or Renderer((1, 1), threads=self._threads)


def _standing_on(floor: Floor, snapshot: Snapshot, height: float | None = None) -> Snapshot:
    matrix = np.array(floor.world_matrix)
    if height is not None:
        matrix[2, 3] = height
    return replace(snapshot, floor=FloorPlane.of(floor, matrix, snapshot.background), wants_floor=False)


def _suiting_backdrop(snapshot: Snapshot) -> Snapshot:
    """Surroundings that show have a ground of their own, so the default floor adds only shadows to it."""
    if snapshot.floor and snapshot.lighting.environment and snapshot.lighting.environment.backdrop:
        return replace(snapshot, floor=snapshot.floor._replace(style="shadow", color=GREY_FLOOR))
    return snapshot


def _corners_or_origin(snapshot: Snapshot) -> np.ndarray:
    """What to frame when there are only helpers, or nothing at all."""
    return snapshot.corners(COLOR_PASS) if len(snapshot.draw_list.draws) else np.zeros((1, 3))
