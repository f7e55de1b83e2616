"""The options of `load`, as the one value that every reader receives."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields

from marey.files import StrPath

MANNEQUIN = "mannequin"
"""The `body` that marey builds."""


@dataclass(frozen=True)
class LoadOptions:
    """What the caller says of a file, already checked. `load` describes each field."""

    up: str | None = None
    scale: float = 1.0
    packages: Mapping[str, StrPath] = field(default_factory=dict)
    arguments: Mapping[str, object] = field(default_factory=dict)
    collision: bool = False
    mesh_up: str | None = None
    body: StrPath | None = None
    fps: float | None = None
    skeleton: str | None = None
    bone_size: float = 1.0
    as_part: bool = False
    """Set by a reader, for a mesh that its own file refers to. Only its surfaces matter, and not their names."""

    def given(self) -> list[str]:
        """The names of the options that differ from their defaults."""
        defaults = LoadOptions()
        return [each.name for each in fields(self) if getattr(self, each.name) != getattr(defaults, each.name)]
