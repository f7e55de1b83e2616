"""A model or a log in words."""

import math
import textwrap
from collections.abc import Iterable, Sequence

from marey.cli.console import counted
from marey.files import expanded
from marey.formats.errors import holding_warnings
from marey.formats.logs.log import choose_episode
from marey.formats.logs.opening import SUFFIXES, kind_of
from marey.formats.logs.options import LogOptions
from marey.formats.motion_files import opened
from marey.formats.registry import identify
from marey.maths.arrays import brief
from marey.motion.joint import Joint
from marey.motion.model import Model
from marey.scene.cameras.camera import Camera
from marey.scene.cameras.framing import framed_bounds
from marey.scene.graph.node import Node


def summary(file: str, model: Model) -> str:
    """The tree comes first, since it can be long and the end is what stays on the screen."""
    nodes = list(model.walk())
    low, high = framed_bounds(model)
    free = [joint for joint in model.joints.values() if joint.freedoms and not joint.mimic]
    tied = [joint for joint in model.joints.values() if not joint.freedoms or joint.mimic]
    sections = {
        f"Tree of {file}": _outline(model).tree().splitlines(),
        f"Joints ({len(model.joint_names)} free, in the order of a vector of values)": _table(map(_joint_row, free)),
        "Other joints": _table(map(_joint_row, tied)),
        "Cameras": [node.name for node in nodes if isinstance(node, Camera) and node.name],
        "Clips": _table(
            (str(number), clip.name or "", f"{clip.duration:.4g} s", f"{clip.fps:.4g} fps" if clip.fps else "")
            for number, clip in enumerate(model.clips)
        )
        or ["none"],
        "Size": [
            " x ".join(f"{side:.4g}" for side in high - low) + f", from {brief(low)} to {brief(high)}",
            f"{counted(model.triangle_count, 'triangle')}, {counted(len(nodes), 'node')}",
        ],
    }
    return _joined(sections)


def log_summary(file: str, episode: str | None) -> str | None:
    """None if the file is not a log, but a model."""
    if kind_of(expanded(file)) is None or _is_a_model(file):
        return None
    with holding_warnings(), opened(file) as log:
        if log.holds_points():
            return None
        episodes = log.episodes()
        chosen = choose_episode(episodes, LogOptions(episode=episode))
        entries, cameras = log.entries(chosen), log.cameras(chosen)
    rows = _table((each.name, each.kind, f"{each.rate:.4g} Hz" if each.rate else "") for each in entries)
    return f"{file} is {log.kind}\n\n" + _joined(
        {
            f"Episodes ({len(episodes):,})": _wrapped(
                episodes if len(episodes) < 25 else [*episodes[:8], "...", episodes[-1]]
            ),
            log.heading + (f" of {chosen}" if chosen else ""): [
                line for row, each in zip(rows, entries, strict=True) for line in (row, *_wrapped(each.columns, "    "))
            ],
            "Cameras": cameras,
        }
    )


def _is_a_model(file: str) -> bool:
    """Whether its contents are of a format that only models have, as a glTF file that is called .json is."""
    try:
        return not {*identify(expanded(file)).suffixes} & {*SUFFIXES}
    except (OSError, ValueError):
        return False


def _joined(sections: dict[str, list[str]]) -> str:
    return "\n\n".join("\n  ".join([title, *lines]) for title, lines in sections.items() if lines)


def _wrapped(names: Sequence[str], indent: str = "") -> list[str]:
    return [indent + line for line in textwrap.wrap(", ".join(names), 110, break_on_hyphens=False)]


def _outline(model: Model) -> Node:
    """A tree of the named nodes only, each labelled with the joint that moves it."""
    joints = {joint.node: joint.name for joint in model.joints.values() if joint.freedoms}
    stand_ins: dict[Node | None, Node] = {model: Node(model.name)}
    for node in list(model.walk())[1:]:
        stand_ins[node] = stand_ins[node.parent]
        if node.name:
            stand_ins[node] = Node(node.name + (f" [{joints[node]}]" if node in joints else ""))
            stand_ins[node.parent].add(stand_ins[node])
    return stand_ins[model]


def _joint_row(joint: Joint) -> list[str]:
    if joint.mimic:
        leader, multiplier, offset = joint.mimic
        note = f"= {multiplier:g} x {leader}" + (f" {offset:+g}" if offset else "")
    elif len(joint.freedoms) > 1:
        note = ", ".join(freedom.name for freedom in joint.freedoms)
    elif math.isfinite(joint.lower) or math.isfinite(joint.upper):
        note = f"{joint.lower:.4g} to {joint.upper:.4g} {'m' if joint.kind == 'prismatic' else 'rad'}"
    else:
        note = ""
    return [joint.name, joint.kind, note]


def _table(rows: Iterable[Sequence[str]]) -> list[str]:
    rows = list(rows)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
