"""The viewer itself, with no toolkit: events go in, and pictures come out."""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from typing_extensions import Self, Unpack

from marey.keywords import spell_checked
from marey.maths.arrays import Floats, Pixels, Size, as_finite
from marey.motion.model import Model, model_of, models_in
from marey.rendering.aiming import DEFAULT_SIZE
from marey.rendering.frame import Frame
from marey.rendering.playback import ClipChoice
from marey.rendering.renderer import Renderer
from marey.rendering.shot import Shot, ShotOptions
from marey.scene.attributes import Guarded
from marey.scene.cameras.camera import Camera
from marey.scene.graph.node import Node, require_subject
from marey.viewer import flags, parts
from marey.viewer.events import Click, Event, Key, Move, Press, Release, Resize, Wheel
from marey.viewer.gizmos import Gizmos
from marey.viewer.ik_drag import IkDrag
from marey.viewer.locomotion import Glide, Walk, trip_for
from marey.viewer.orbit import Orbit
from marey.viewer.overlay import Mark, paint
from marey.viewer.panels import JOINTS_WIDTH, MARGIN, HitArea, Panels
from marey.viewer.player import Player
from marey.viewer.viewport import Viewport, corners_of, extent_over_time, travels

_CLICK_SLOP = 4
"""A press that strays by more points than this is a drag."""
_RADIANS_PER_POINT = 0.007
_ZOOM_PER_NOTCH = 0.86
_NOTICE_TIME = 3.0
_FILL = 0.8
_MOST_WIDENING = 3.0
_LEVEL = 0.9
"""A surface whose normal has more Z than this is a floor to be sent to, even if it is a mesh."""
_NUDGES = 50
"""How many presses take a joint through its range."""
_REPEATING_KEYS = ("left", "right", "up", "down")


class Viewer(Guarded):
    """Give it events with `handle` and time with `advance`, and take its pictures from `draw`.

    The arguments are those of `marey.view`. The callbacks are attributes too, and may be assigned at any time.
    """

    player: Player
    panels: Panels
    show_axes: bool
    is_open: bool
    on_frame: Callable[["Viewer", float], object] | None
    on_click: Callable[["Viewer", Click], object] | None
    on_key: Callable[["Viewer", str], object] | None

    _takes_user_data = _waits_for_photos = True
    _refused: ClassVar[Mapping[str, str]] = {
        "clip play playing time": "set player.choice, player.playing or player.time",
        "background floor shadows style": "set it on the viewer's renderer",
    }

    @spell_checked
    def __init__(
        self,
        subject: Node,
        *,
        clip: ClipChoice = None,
        play: bool | None = None,
        camera: Camera | None = None,
        size: Size = DEFAULT_SIZE,
        on_frame: Callable[["Viewer", float], object] | None = None,
        on_click: Callable[["Viewer", Click], object] | None = None,
        on_key: Callable[["Viewer", str], object] | None = None,
        **options: Unpack[ShotOptions],
    ) -> None:
        require_subject(subject)
        self._trips: dict[Node, Glide] = {}
        self._subject, self.player = subject, Player(subject, clip, self._stop_walking)
        self.on_frame, self.on_click, self.on_key = on_frame, on_click, on_key
        self.player.playing = (on_frame is None or clip is not None) if play is None else play
        if is_posed := self.player.playing or clip not in (None, {}):
            self.player.time = 0.0
        self.panels = Panels()
        self.show_axes = False
        self.is_open = True
        self._ratio = 1.0
        shot = Shot(subject, camera, size, **options)
        self._viewport = Viewport(shot, self.player.playback if is_posed else None)
        self._first_matrix, self._first_aspect = subject.world_matrix.copy(), self.size[0] / self.size[1]
        self._selection: tuple[Node, Floats] | None = None
        self._sliders: tuple[tuple[Node, int], list[parts.Slider]] | None = None
        self._press: Press | None = None
        self._area: HitArea | None = None
        self._ik_drag: IkDrag | None = None
        self._is_drag = False
        self._notice, self._notice_left = "", 0.0
        self._painted: tuple[Frame, list[list[Mark]]] | None = None
        self.panels.joints_open = self.size[0] >= 4 * JOINTS_WIDTH
        if not shot.aim.is_fixed:
            shot.aim = replace(shot.aim, zoom=0.9 * shot.aim.zoom)
        self._orbit = Orbit(shot.fit(self._viewport.extent, self._clear_size()), self._viewport.extent)

    # What it shows

    @property
    def subject(self) -> Node:
        return self._subject

    @property
    def camera(self) -> Camera:
        """The viewer's own, which may be moved."""
        return self._orbit.camera

    @property
    def renderer(self) -> Renderer:
        return self._viewport.renderer

    @property
    def size(self) -> Size:
        """In pixels."""
        return self.renderer.size

    @property
    def frame(self) -> Frame:
        """The picture as it is now, without panels or highlight."""
        if self.selection and not self._holds(self.selection):
            self._selection = None
        return self._viewport.refresh(self.camera, self.selection, self._ratio)

    @property
    def selection(self) -> Node | None:
        """The part that is lit up."""
        return self._selection[0] if self._selection else None

    @selection.setter
    def selection(self, part: Node | None) -> None:
        if part is not None and not self._holds(part):
            raise ValueError(f"cannot select {part!r}, which is not in the subject")
        self._select(part, None)

    @property
    def sliders(self) -> list[parts.Slider]:
        """The joints of the selection's model, or else of the first model that has any."""
        key = (self.selection and model_of(self.selection)) or self.subject, self.subject.revision
        if self._sliders is None or self._sliders[0] != key:
            models = (model for model in models_in(key[0]) if model.joint_names)
            self._sliders = key, next(map(parts.sliders_of, models), [])
        return self._sliders[1]

    @property
    def is_moving(self) -> bool:
        """Whether time alone may change the picture. If not, a toolkit can wait for the next event."""
        return bool(self.on_frame or self.player.is_moving or self._trips or self._orbit.is_gliding)

    @property
    def bound_keys(self) -> list[str]:
        """The names of the keys that the viewer itself acts on. A toolkit should leave the others to its host."""
        return list(_BINDINGS)

    # Events and time in, pictures out

    def handle(self, event: Event) -> None:
        """Act on a `Press`, `Move`, `Release`, `Wheel`, `Key` or `Resize` of `marey.viewer.events`."""
        match event:
            case Resize(size, ratio):
                widened = self._widening()
                self.renderer.size, self._ratio = size, ratio
                self._orbit.widen(self._widening() / widened)
            case Key(name, repeat):
                is_kept = self.on_key and self.on_key(self, name) is True
                if not is_kept and (not repeat or name in _REPEATING_KEYS):
                    self._act(name)
            case Wheel(x, y, notches):
                if not self.panels.scroll(x, y, notches):
                    self._zoom(self._pixel(x, y), notches)
            case Press(x, y):
                self._lay_out()
                self._press, self._area, self._is_drag = event, self.panels.area_at(x, y), False
                self.panels.pointer = x, y
                if self._area and event.button == "left":
                    self._grab(self._area, x)
                self._ik_drag = None if self._area else self._ik_drag_at(event)
            case Move(x, y):
                self._move(x, y)
            case Release(x, y, button) if self._press and self._press.button == button:
                self._move(x, y)
                self._press = None
                if not (self._area or self._is_drag):
                    self._click(event)

    def advance(self, dt: float) -> None:
        """Let `dt` seconds pass."""
        self.player.advance(dt)
        self._orbit.advance(dt)
        self._trips = {node: trip for node, trip in self._trips.items() if not trip.advance(dt)}
        self._notice_left -= dt
        if self.on_frame:
            self.on_frame(self, dt)

    def draw(self) -> Pixels | None:
        """The picture (H, W, 3) with its panels, or None if it would be the same as the last.

        With `quality="photo"`, a view that has not changed since the last call is drawn again as a photo.
        """
        frame, groups = self.frame, self._gizmos() + self._lay_out()
        is_at_rest = self._painted and self._painted[0] is frame and not (self._press or self.player.is_moving)
        if is_at_rest and self.renderer.quality == "photo":
            frame = self._viewport.refresh_photo(self.camera, self.selection, self._ratio, wait=self._waits_for_photos)
        if (frame, groups) == self._painted:
            return None
        picture, self._painted = self._viewport.picture.copy(), (frame, groups)
        paint(picture, groups, self._ratio)
        return picture

    # What the keys and the mouse do

    def send(self, goal: ArrayLike, node: Node | None = None) -> None:
        """Start a node toward the spot on the floor under `goal`: by default the selected model, or else the first."""
        node = node or parts.traveller_in(self.subject, self.selection)
        point = np.array([*as_finite(np.asarray(goal)[:2], "goal", (2,)), self._viewport.floor_height])
        self._trips[node] = trip = trip_for(node, point)
        self._viewport.spread_floor(point)
        if isinstance(trip, Walk) or (self.player.is_moving and travels(node, self.player.playback)):
            self.player.playing = False

    def move_joint(self, slider: parts.Slider, value: float) -> None:
        """Pause, and set the joint of one of `sliders`."""
        self.player.playing = False
        self._stop_walking()
        slider.move_to(value)

    def rest(self) -> None:
        """Pause, and go to the rest pose."""
        self.player.playing = False
        self._stop_walking()
        for model in models_in(self.subject):
            model.rest()

    def frame_selection(self) -> None:
        """Bring the selection into view or, with none, the subject and all of the motion that is playing."""
        if self.selection:
            points = np.concatenate([*map(corners_of, parts.pieces_of(self.selection))] or [corners_of(self.selection)])
        else:
            points = extent_over_time(self.subject, self.player.playback if self.player.playing else None)
        self._orbit.glide_to(points, self._clear_size(), _FILL * (0.7 if self.selection else 1))

    def screenshot(self) -> Path:
        """Save `frame` in the current folder, under a name that is free."""
        for number in count(1):
            with suppress(FileExistsError):
                (path := Path(f"marey-{number:03}.png")).touch(exist_ok=False)
                break
        try:
            self._viewport.refresh_photo(self.camera, self.selection, self._ratio, wait=True).save(path)
        except BaseException:
            path.unlink()
            raise
        return path

    def flags(self) -> str:
        """The flags with which `marey render` draws the same picture. If there are none, it raises `ValueError`."""
        return flags.render_flags(self.subject, self._first_matrix, self.player, self._orbit, self.renderer)

    def notify(self, text: str) -> None:
        """Show a line of text for a few seconds."""
        self._notice, self._notice_left = str(text), _NOTICE_TIME

    def close(self) -> None:
        self.is_open = False
        self._viewport.abandon_photo()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _act(self, key: str) -> None:
        if action := _BINDINGS.get(key.lower()):
            action(self)

    def _nudge_joint(self, sign: int) -> None:
        if slider := next((each for each in self.sliders if each.node is self.selection), None):
            value = slider.model.joint_values[slider.column]
            self.move_joint(slider, value + sign * (slider.upper - slider.lower) / _NUDGES)

    def _toggle_wireframe(self) -> None:
        self.renderer.style = "solid" if self.renderer.style == "wireframe" else "wireframe"

    def _save_screenshot(self) -> None:
        try:
            self.notify(f"Saved {self.screenshot()}")
        except OSError as error:
            self.notify(f"Cannot save a screenshot in this folder: {error.strerror or error}")

    def _print_flags(self) -> None:
        try:
            print(self.flags(), flush=True)
            self.notify("Printed the flags for marey render")
        except ValueError as error:
            self.notify(f"Printed nothing: {error}")

    def _escape(self) -> None:
        if self.panels.help_open or self.panels.clips_open:
            self.panels.help_open = self.panels.clips_open = False
        else:
            self.selection = None

    def _holds(self, node: Node) -> bool:
        return self.subject in (node, *node.ancestors())

    def _lay_out(self) -> list[list[Mark]]:
        panels = self.panels
        panels.begin(self.size[0] / self._ratio, self.size[1] / self._ratio)
        panels.timeline(self.player, self._act)
        if self._selection and not panels.help_open:
            panels.selection(self._selection[0], self._selection[0].to_world(self._selection[1]))
        panels.joints([] if panels.help_open else self.sliders, self.selection, self.move_joint)
        panels.clips(self.player)
        if panels.help_open:
            panels.help(_HELP)
        if self._notice_left > 0:
            panels.notice(self._notice)
        return panels.groups

    def _gizmos(self) -> list[list[Mark]]:
        gizmos = Gizmos(self.camera, self.size, self._ratio)
        for trip in self._trips.values():
            gizmos.ring(trip.goal)
        if self.show_axes:
            gizmos.axes(np.eye(4), 64)
            if self.selection:
                gizmos.axes(self.selection.world_matrix, 48)
            elif isinstance(model := parts.traveller_in(self.subject, self.selection), Model):
                for link in model.links:
                    gizmos.axes(link.world_matrix, 20)
        if self._selection:
            gizmos.dot(self._selection[0].to_world(self._selection[1]))
        return gizmos.groups

    def _grab(self, area: HitArea, x: float) -> None:
        if area.press:
            area.press()
        if area.drag:
            area.drag(x)

    def _move(self, x: float, y: float) -> None:
        press, (last_x, last_y) = self._press, self.panels.pointer
        if press and self._area:
            if self._area.drag and press.button == "left":
                self._area.drag(x)
                return  # the knob stays lit while it is held
        elif press:
            self._is_drag = self._is_drag or math.dist((x, y), press[:2]) > _CLICK_SLOP
            if not self._is_drag:
                return
            if self._ik_drag:
                self._pull(self._ik_drag, x, y)
            elif press.button == "left" and not press.shift:
                self._orbit.turn((last_x - x) * _RADIANS_PER_POINT, (y - last_y) * _RADIANS_PER_POINT)
            else:
                height = self.size[1] / self._ratio
                self._orbit.pan((x - last_x) / height, (y - last_y) / height)
        self.panels.pointer = x, y

    def _ik_drag_at(self, press: Press) -> IkDrag | None:
        """Only the selected part can be dragged, so that a drag anywhere else still turns the view."""
        if press.button != "left" or press.shift or not self.selection:
            return None
        pick = self.frame.pick(*self._pixel(press.x, press.y))
        if pick is None or parts.part_of(pick.node, self.subject) is not self.selection:
            return None
        return IkDrag.on(self.selection, pick.point, self.camera)

    def _pull(self, ik_drag: IkDrag, x: float, y: float) -> None:
        self.player.playing = False
        self._stop_walking()
        self._selection = ik_drag.link, ik_drag.point
        ik_drag.pull((x * self._ratio - 0.5, y * self._ratio - 0.5), self.camera, self.size)

    def _zoom(self, pixel: tuple[int, int], notches: float) -> None:
        # Several notches may come between two pictures. The last picture serves: the point keeps its pixel.
        last = self._viewport.frame
        pick = (last if last and last.size == self.size else self.frame).pick(*pixel)
        depth = self.camera.depth_of(pick.point) if pick else 0.0
        anchor = self.camera.unproject(pixel, depth if depth > 0 else self._orbit.distance, self.size)
        self._orbit.zoom(_ZOOM_PER_NOTCH ** min(max(notches, -20), 20), anchor)

    def _click(self, release: Release) -> None:
        pixel = self._pixel(release.x, release.y)
        pick = self.frame.pick(*pixel)
        ground = self.camera.ray(pixel, self.size).intersect_plane((0, 0, self._viewport.floor_height), (0, 0, 1))
        click = Click(release.button, pixel, parts.part_of(pick.node, self.subject) if pick else None, pick, ground)
        if self.on_click and self.on_click(self, click) is True:
            return
        if click.button == "left":
            self._select(click.part, pick.point if pick else None)
        elif click.button == "right":
            node = parts.traveller_in(self.subject, self.selection)
            on_scenery = pick and pick.normal[2] > _LEVEL and node not in (pick.node, *pick.node.ancestors())
            if (goal := pick.point if pick and on_scenery else ground) is not None:
                self.send(goal, node)

    def _select(self, part: Node | None, point: Floats | None) -> None:
        """The point is kept in the part's own frame, so that it moves with the part."""
        if part is None:
            self._selection = None
            return
        self._selection = part, np.zeros(3) if point is None else (np.linalg.pinv(part.world_matrix) @ (*point, 1))[:3]
        self.panels.joint_scroll.wanted = next((each.column for each in self.sliders if each.node is part), None)

    def _stop_walking(self) -> None:
        self._trips = {node: trip for node, trip in self._trips.items() if not isinstance(trip, Walk)}

    def _pixel(self, x: float, y: float) -> tuple[int, int]:
        column, row = (min(max(int(at * self._ratio), 0), side - 1) for at, side in zip((x, y), self.size, strict=True))
        return column, row

    def _widening(self) -> float:
        """How much taller the view is than at first, so that a narrower picture loses nothing at its sides."""
        return min(max(self._first_aspect * self.size[1] / self.size[0], 1.0), _MOST_WIDENING)

    def _clear_size(self) -> Size:
        """The middle of the picture, which the joints do not cover."""
        covered = 2 * (JOINTS_WIDTH + MARGIN) * self._ratio * bool(self.sliders and self.panels.joints_open)
        return max(round(self.size[0] - covered), self.size[0] // 2, 1), self.size[1]


_BINDINGS: dict[str, Callable[[Viewer], object]] = {
    "space": lambda viewer: setattr(viewer.player, "playing", not viewer.player.playing),
    "left": lambda viewer: viewer.player.step(-1),
    "right": lambda viewer: viewer.player.step(1),
    "home": lambda viewer: viewer.player.seek(0),
    "end": lambda viewer: viewer.player.seek(viewer.player.duration),
    "up": lambda viewer: viewer._nudge_joint(1),
    "down": lambda viewer: viewer._nudge_joint(-1),
    "escape": Viewer._escape,
    "f": lambda viewer: viewer.frame_selection(),
    "c": lambda viewer: viewer.player.play_next(),
    "r": lambda viewer: viewer.rest(),
    "j": lambda viewer: viewer.panels.toggle("joints_open"),
    "w": Viewer._toggle_wireframe,
    "s": lambda viewer: setattr(viewer.renderer, "shadows", not viewer.renderer.shadows),
    "a": lambda viewer: setattr(viewer, "show_axes", not viewer.show_axes),
    "p": Viewer._save_screenshot,
    "k": Viewer._print_flags,
    "h": lambda viewer: viewer.panels.toggle("help_open"),
    "?": lambda viewer: viewer.panels.toggle("help_open"),
}

_HELP = (
    (
        ("Drag", "Orbit"),
        ("Shift drag", "Pan, as a middle drag does"),
        ("Wheel", "Zoom toward the pointer"),
        ("Click", "Select a part"),
        ("Drag it", "The joints above it follow"),
        ("Right click", "Send the model there"),
        ("Space", "Play or pause"),
        ("Left, Right", "Step one frame"),
        ("Home, End", "Go to the start or the end"),
        ("Up, Down", "Move the selected joint"),
        ("Esc", "Select nothing"),
    ),
    (
        ("F", "Frame the selection"),
        ("C", "Next clip"),
        ("R", "Rest pose"),
        ("J", "Joint sliders"),
        ("W", "Wire frame or solid"),
        ("S", "Shadows"),
        ("A", "Axes"),
        ("P", "Save a screenshot"),
        ("K", "Print the camera as flags"),
        ("H", "This help"),
    ),
)
