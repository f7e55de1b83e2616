"""From a log's columns to a clip."""

import math
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace

import numpy as np

from marey.formats.errors import note, reading
from marey.formats.logs.columns import Columns
from marey.formats.logs.labels import fold
from marey.formats.logs.log import Log
from marey.formats.logs.naming import Naming
from marey.formats.logs.options import STILL, LogOptions, Scale
from marey.formats.logs.orders import floating_root, root_link
from marey.formats.logs.roles import Used, roles_of
from marey.formats.logs.series import Series, across_wraps, holding_through_pauses, tidy
from marey.formats.logs.timing import elapsed, rate_for
from marey.formats.logs.units import in_radians_and_metres, scales_of
from marey.formats.logs.vocabulary import Role, Vocabulary
from marey.maths.arrays import Floats
from marey.maths.quaternion import Quaternion
from marey.motion.clip import Clip, recording_rate
from marey.motion.model import Model
from marey.motion.names import listed, unknown
from marey.motion.track import Track

_Channel = tuple[str | None, str]
"""A track's target and channel."""


def to_clip(
    columns: Columns, vocabulary: Vocabulary, options: LogOptions, name: str, report: Callable[[str], object]
) -> Clip:
    """The clip that the columns describe. `report` hears of an order or a rate that the file left unsaid."""
    naming, table, model = Naming(columns, vocabulary, options), columns.table, vocabulary.model
    labelled = naming.labelled()
    if naming.said:
        report(naming.said)
    with reading(table.header_place) if table and table.header_place else nullcontext():
        used = roles_of(labelled, columns, vocabulary, options)
    if table and table.labels:
        places = {column.read: index for index, column in enumerate(columns.values)}
        table.check_first_row(places[each.column.read] for role, each in used.items() if role.kind == "joint")

    scales = scales_of(used, vocabulary, options.rescale)
    times = _row_times(used, scales.get(Role("time")), columns, options, report)
    is_lerobots = columns.producer.may_be_percent or any(each.column.label.endswith(".pos") for each in used.values())
    found = in_radians_and_metres(used, scales, times, vocabulary, options, may_be_percent=is_lerobots)
    series = {role: Series(_own_or(times, used[role]), values) for role, values in found.items()}
    channels = _tidied(_channels(series, model, columns.place), columns.place, from_zero=times is not None)

    densest = max((each.times for each in channels.values()), key=len)
    fps = recording_rate(densest - densest[0])
    if fps and columns.fps and math.isclose(fps, columns.fps, rel_tol=1e-3):  # times are often single precision
        fps = columns.fps
    if times is None:
        channels = {channel: holding_through_pauses(each) for channel, each in channels.items()}
    channels = _with_base_placed(channels, model, columns.base_link)
    return model.check(
        Clip([_track(*channel, each, vocabulary) for channel, each in channels.items()], name=name, fps=fps)
    )


def named_columns(
    log: Log, episode: str | None, names: Sequence[str], vocabulary: Vocabulary, options: LogOptions
) -> Series:
    """Some columns, or all those of some arrays, as they are logged."""
    columns = log.columns(episode, vocabulary, replace(options, keys=tuple(names), joints=(), base=STILL))
    wanted = columns.values
    if columns.is_flat:
        labelled = {fold(column.label): column for column in columns.values}
        if missing := [name for name in names if fold(name) not in labelled]:
            raise unknown("column", missing[0], (column.label for column in columns.values))
        wanted = [labelled[fold(name)] for name in names]
    roles = [(vocabulary.kind(each.label), each) for each in (*columns.values, *columns.others)[::-1]]
    clocks = {Role(kind): Used(column, None) for kind, column in roles if kind in ("time", "frame")}
    used = {Role("unused"): Used(wanted[0], None)} | clocks
    times = _row_times(used, options.rescale.get("time"), columns, options, lambda _: None)
    return tidy(_own_or(times, used[Role("unused")]), np.stack([each.read() for each in wanted], 1), columns.place)[0]


def _row_times(
    used: dict[Role, Used], scale: Scale | None, columns: Columns, options: LogOptions, report: Callable[[str], object]
) -> Floats | None:
    """The seconds of the rows that all columns share; None if each has its own."""
    first = next(iter(used.values())).column
    if first.times is not None:
        return None
    clock = used.get(Role("time")) or used.get(Role("frame"))
    stamps = np.arange(len(first.read())) if clock is None else clock.column.read()
    if clock and (missing := np.isnan(stamps)).any():
        raise ValueError(f"{columns.place(int(missing.argmax()))}: column {clock.column.label!r} has no value")
    if clock and Role("time") in used:
        return elapsed(clock.column.label, stamps, scale)
    fps = rate_for(columns.fps, columns.producer, options)
    if columns.producer.name and not (columns.fps or options.fps):
        report(f"holds no rate, so it plays at {fps:g} rows a second; fps= (--motion-fps) gives another")
    return (stamps - stamps.min()) / fps


def _own_or(times: Floats | None, used: Used) -> Floats:
    own = used.column.times if times is None else times
    assert own is not None
    return own


def _channels(found: dict[Role, Series], model: Model, place: Callable[[int], str]) -> dict[_Channel, Series]:
    """The columns, gathered by the track that they make. Rotations are x, y, z, w."""
    channels: dict[_Channel, Series] = {
        (role.name, "joint"): series for role, series in found.items() if role.kind == "joint"
    }
    for name, joint in model.joints.items():  # a gripper's driver may publish only the finger that follows
        if joint.mimic and (name, "joint") in channels and joint.mimic.multiplier:
            (times, values), (leader, multiplier, offset) = channels.pop((name, "joint")), joint.mimic
            channels.setdefault((leader, "joint"), Series(times, (values - offset) / multiplier))
    if positions := _side_by_side(found, [Role("position", axis) for axis in "xyz"]):
        channels[None, "position"] = positions
    if angles := _side_by_side(found, [Role("angle", name) for name in ("roll", "pitch", "yaw")]):
        xyzw = Quaternion.from_euler("xyz", np.nan_to_num(angles.values)).as_xyzw()
        channels[None, "rotation"] = Series(angles.times, xyzw + 0 * angles.values.sum(axis=1, keepdims=True))
    for owner in dict.fromkeys(role.joint for role in found if role.kind == "quaternion"):
        roles, whose = [Role("quaternion", part, owner) for part in "xyzw"], repr(owner) if owner else "the base"
        if missing := [f"q{role.name}" for role in roles if role not in found]:
            raise ValueError(f"{whose}'s quaternion lacks {' and '.join(missing)}; angles are roll, pitch and yaw")
        parts = Series(found[roles[0]].times, np.stack([found[role].values for role in roles], axis=1))
        lengths = np.hypot.reduce(parts.values, axis=1)
        # Rounding to one decimal stays within this, and columns that are something else seldom do.
        if (wrong := np.abs(lengths - 1) > 0.1).any():
            row = int(wrong.argmax())
            raise ValueError(f"{place(row)}: {whose}'s quaternion has length {lengths[row]:.3g}, not 1")
        channels[owner, "joint_rotation" if owner else "rotation"] = parts
    return channels


def _side_by_side(found: dict[Role, Series], roles: Sequence[Role]) -> Series | None:
    """Some columns, with zeros for those that are left out; None if all are."""
    times = next((found[role].times for role in roles if role in found), None)
    if times is None:
        return None
    return Series(times, np.stack([found[role].values if role in found else 0 * times for role in roles], axis=1))


def _tidied(
    channels: dict[_Channel, Series], place: Callable[[int], str], *, from_zero: bool
) -> dict[_Channel, Series]:
    """Without gaps and repeats, which one note tells of."""
    tidied, empty, repeats, gaps = {}, [], 0, 0
    for channel, (times, values) in channels.items():
        series, repeated = tidy(times, values, place)
        if len(series.times):
            tidied[channel] = series
            repeats, gaps = max(repeats, repeated), max(gaps, len(times) - len(series.times) - repeated)
        else:
            empty.append(repr(channel[0]) if channel[0] else f"the base's {channel[1]}")
    if not tidied:
        raise ValueError(f"it has no values for {listed(empty)}")
    rows = {"with the time of another": repeats, "with gaps, which are bridged": gaps}
    skipped = [f"{count:,} row{'s' * (count > 1)} {why}" for why, count in rows.items() if count]
    if skipped := skipped + [f"{listed(empty)}, without any values"] * bool(empty):
        note(None, f"skipped {'; '.join(skipped)}")
    start = min(series.times[0] for series in tidied.values()) if from_zero else 0.0
    return {channel: Series(times - start, values) for channel, (times, values) in tidied.items()}


def _with_base_placed(channels: dict[_Channel, Series], model: Model, link: str | None) -> dict[_Channel, Series]:
    """The logged pose is that of `link`, or else of the root link. It moves the floating joint, if the model has one.

    The base of such a model is the world, and may hold the floor.
    """
    joint, root = floating_root(model), root_link(model)
    others = {channel: series for channel, series in channels.items() if channel[0] is not None}
    positions, rotations = channels.get((None, "position")), channels.get((None, "rotation"))
    is_keyed = joint is not None and any(str(target).rpartition(".")[0] == joint.name for target, _ in others)
    if is_keyed or (joint is None and link is None):
        return channels
    links = [model.base, root.parent or root, root, model.find(link) if link else root]
    base, parent, at_rest, logged = model.forward_kinematics(Clip([]), times=0.0, links=links)
    before = np.eye(4) if joint is None else np.linalg.inv(parent @ joint.origin) @ base
    after = np.linalg.inv(logged) @ at_rest
    if rotations:
        turns = Quaternion.from_xyzw(rotations.values)
        turned = Quaternion.from_matrix(before[:3, :3]) @ turns @ Quaternion.from_matrix(after[:3, :3])
        channel = (None, "rotation") if joint is None else (joint.name, "joint_rotation")
        others[channel] = Series(rotations.times, turned.as_xyzw())
    if positions:
        times, places = positions
        if rotations:
            places = places + Track(None, "rotation", rotations.times, turns).sample(times).apply(after[:3, 3])
        places = places @ before[:3, :3].T + before[:3, 3]
        if joint is None:
            others[None, "position"] = Series(times, places)
        else:
            others |= {(joint.freedoms[axis].name, "joint"): Series(times, places[:, axis]) for axis in range(3)}
    return others


def _track(target: str | None, channel: str, series: Series, vocabulary: Vocabulary) -> Track:
    if channel.endswith("rotation"):
        return Track(target, channel, series.times, Quaternion.from_xyzw(series.values))
    freedom = vocabulary.freedoms.get(target or "")
    if freedom and freedom.turns and (span := freedom.upper - freedom.lower) > math.tau + 0.1:
        series = across_wraps(series, is_limited=span < math.inf)
    return Track(target, channel, *series)
