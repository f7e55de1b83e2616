"""From the keywords of `record` to panels, and to the animations that they share."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from itertools import cycle
from typing import Any

from marey.maths.arrays import Size
from marey.motion.model import models_in
from marey.rendering.aiming import AimOptions
from marey.scene.color import Color
from marey.scene.graph.node import Node, require_subject
from marey.video.animation import GHOST_COLOR, AnimatedSubject
from marey.video.footage import Footage, as_footage
from marey.video.options import MarkOptions, Panel
from marey.video.panels import FootagePanel, ShotPanel

_PALETTE = (
    *(GHOST_COLOR, (0.16, 0.47, 0.88), (0.13, 0.62, 0.42), (0.56, 0.36, 0.84), (0.86, 0.24, 0.42)),
    *((0.08, 0.62, 0.72), (0.76, 0.58, 0.08), (0.42, 0.48, 0.57)),
)
"""For the trails and curves of models that have no colour."""
_OF_AN_ANIMATION = ("subject", "clip", *MarkOptions.__annotations__)
_OF_AN_AIM = {"camera", *AimOptions.__annotations__}


def set_up_panels(
    subject: Node,
    update: Callable[[float], object] | None,
    options: Mapping[str, Any],
    size: Size | None,
    sensors: Sequence[str],
) -> list[ShotPanel | FootagePanel]:
    """Panels that show the same motion share an animation, unless each has its own footage to keep time with."""
    shared = {**options, "subject": subject}
    if update and options.get("duration") is not None and options.get("clip") is None:
        shared["clip"] = {}
    given = [as_footage(own) or _merged(shared, own, bool(update)) for own in options.get("panels") or [{}]]
    shots: list[Any] = [each for each in given if not isinstance(each, Footage)]
    if not shots:
        raise ValueError("panels must hold a Panel for the subject, as well as any footage")
    is_keyed = bool(options.get("plot")) and len(set(map(_motion_of, shots))) > 1
    palette = cycle(_PALETTE[any(each.get("ghost") is not None for each in shots) :])
    colors: dict[Hashable, list[Color]] = {}
    clocks: dict[Hashable, Footage] = {}
    animations: dict[Hashable, AnimatedSubject] = {}
    panels: list[ShotPanel | FootagePanel] = []
    for each in given:
        if isinstance(each, Footage):
            panels.append(FootagePanel(each, subject, options.get("threads")))
            continue
        motion, footage = _motion_of(each), as_footage(each.get("background"))
        has_own_clock = footage and not update and clocks.setdefault(motion, footage) != footage
        if (key := (motion, len(panels)) if has_own_clock else motion) not in animations:
            marks: Any = {name: each[name] for name in MarkOptions.__annotations__ if name in each}
            if motion not in colors:
                require_subject(each["subject"])
                colors[motion] = [next(palette) for _ in models_in(each["subject"])]
            animations[key] = AnimatedSubject(each["subject"], each.get("clip"), update, colors[motion], **marks)
        panels.append(ShotPanel(animations[key], each, size, sensors if each is shots[0] else (), is_keyed))
    return panels


def _merged(shared: Mapping[str, Any], own: Any, has_update: bool) -> Any:
    if not isinstance(own, Mapping):
        raise TypeError(f"each of panels must be a Panel or Footage, not {own!r}")
    if has_update and (clashes := [name for name in own if name in _OF_AN_ANIMATION]):
        raise ValueError(f"an update moves the subject of every panel, so none can have its own {clashes[0]}")
    replaced = _OF_AN_AIM if _OF_AN_AIM.intersection(own) else ()
    return {name: value for name, value in shared.items() if name not in replaced} | Panel(**own)


def _motion_of(options: Mapping[str, Any]) -> Hashable:
    """Equal for panels that were given the very same things to play and to wear."""
    values = map(options.get, _OF_AN_ANIMATION)
    return tuple(value if isinstance(value, str | int | float) else id(value) for value in values)
