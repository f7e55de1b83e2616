"""Flags that several commands share, declared once as the fields of a dataclass, and the kinds of value they take."""

import functools
import math
import re
from collections.abc import Callable
from dataclasses import field, fields
from itertools import groupby
from pathlib import PurePath
from typing import Any

import click

from marey import limits


def flag(*names: str, **settings: Any) -> Any:
    """A dataclass field that is filled from the `click.option` of these arguments."""
    default = () if settings.get("multiple") else settings.get("default", False if settings.get("is_flag") else None)
    return field(default=default, metadata={"names": names, "settings": settings})


def takes(**groups: type) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command the flags of each dataclass, and pass it an instance of each under its keyword."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def gather(**values: Any) -> None:
            for keyword, group in groups.items():
                values[keyword] = group(**{member.name: values.pop(member.name) for member in fields(group)})
            command(**values)

        for group in reversed(groups.values()):
            heading = group.__name__.removesuffix("Flags")
            for member in reversed(fields(group)):
                names, settings = member.metadata["names"], member.metadata["settings"]
                click.option(*names, member.name, cls=_Grouped, heading=heading, **settings)(gather)
        return gather

    return decorate


class Command(click.Command):
    """A command whose help lists each group of flags under its own heading."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = [option for option in self.get_params(ctx) if isinstance(option, click.Option)]
        options.sort(key=lambda option: isinstance(option, _Grouped))
        for heading, members in groupby(options, lambda option: getattr(option, "heading", "Options")):
            with formatter.section(heading):
                formatter.write_dl([record for member in members if (record := member.get_help_record(ctx))])


class _Grouped(click.Option):
    def __init__(self, *arguments: Any, heading: str, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.heading = heading


def size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"\s*(\d+)\s*[xX\u00d7*,]\s*(\d+)\s*", text)):
        raise ValueError(f"{text!r} is not a width and a height, such as 1280x720")
    width, height = map(int, match.groups())
    if not (1 <= width <= limits.IMAGE_SIDE and 1 <= height <= limits.IMAGE_SIDE):
        raise ValueError(f"each side must be from 1 to {limits.IMAGE_SIDE} pixels, not {width}x{height}")
    return width, height


def number(text: str) -> float:
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise ValueError(f"{text!r} is not a number")


def numbers(text: str) -> tuple[float, ...]:
    return tuple(map(number, text.split(",")))


def ramp(text: str) -> tuple[str, ...]:
    return tuple(map(color, text.split(":")))


def positive(text: str) -> float:
    if (value := number(text)) <= 0:
        raise ValueError(f"{text} is not greater than 0")
    return value


def point(text: str) -> tuple[float, ...]:
    parts = text.strip("()[] ").replace(",", " ").split()
    if len(parts) != 3:
        raise ValueError(f"{text!r} is not three numbers, such as 2,-1,0.5")
    return tuple(map(number, parts))


def axis(text: str) -> str:
    from marey.scene.upright import as_up_axis

    return as_up_axis(text, "it")


def color(text: str) -> str:
    from marey.scene.color import as_opaque

    if text != "own":
        as_opaque(text, "it")
    return text


def background(text: str) -> str:
    """The same text, once its colours are checked. A photograph is read later."""
    from marey.scene.background import as_background, names_a_file

    if not names_a_file(text):
        as_background(split_gradient(text), "it")
    return text


def split_gradient(text: str) -> str | list[str]:
    """The two colours of TOP:BOTTOM, or else `text` as it is."""
    return text.split(":") if text.count(":") == 1 and not PurePath(text).suffix else text


def one_of(*words: str) -> click.Choice[str]:
    return click.Choice(words, case_sensitive=False)


def assignment(text: str) -> tuple[str, str]:
    """NAME=VALUE or, as ROS writes it, NAME:=VALUE."""
    name, equals, value = text.partition("=")
    if not (equals and (name := name.removesuffix(":").strip())):
        raise ValueError(f"{text!r} is not of the form NAME=VALUE")
    return name, value


def named_number(text: str) -> tuple[str, float]:
    name, value = assignment(text)
    return name, number(value)


def column_names(text: str) -> tuple[str | None, ...] | dict[str, str | None]:
    """A,B,-,D or OLD=NEW,OTHER=-. A dash, or no name at all, skips a column."""

    def name(word: str) -> str | None:
        return None if word.strip() in ("", "-") else word.strip()

    words = text.split(",")
    return {old: name(new) for old, new in map(assignment, words)} if "=" in text else tuple(map(name, words))


def rescaling(text: str) -> tuple[str, str]:
    """NAME=HOW, once HOW is checked."""
    from marey.formats.logs.options import as_scale

    name, how = assignment(text)
    as_scale(how)
    return name, how


def given(group: Any) -> list[str]:
    """The flags of a dataclass that do not have their default values."""
    changed = (member for member in fields(group) if getattr(group, member.name) != member.default)
    return [member.metadata["names"][0].partition("/")[0] for member in changed]


def holds_arrays(output: str) -> bool:
    return output.lower().endswith((".npz", ".ply"))
