"""Refusing an assignment that would have no effect, such as `light.colour = "red"`."""

from collections.abc import Mapping
from functools import cache
from inspect import get_annotations, signature
from typing import TYPE_CHECKING, Any, ClassVar

_set = object.__setattr__
_MAKE_ANOTHER = "it is fixed once the object is made, so make another"


class Guarded:
    """An object whose public attributes are those that its class declares, as descriptors or by annotation.

    A user's subclass is not guarded, since its own code may act on any attribute.
    """

    __slots__ = ()

    _refused: ClassVar[Mapping[str, str]] = {}
    """Advice for names that users expect to have an effect. A key may hold several names, with spaces between."""
    _fixed: ClassVar[tuple[str, ...]] = ()
    """Attributes that are assigned once, as the object is made."""
    _takes_user_data: ClassVar[bool] = False
    """Whether users may add attributes of their own, under names that do not look like marey's."""
    _accepted: ClassVar[set[str]]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls._accepted = set()

    if not TYPE_CHECKING:  # A type checker that saw this would accept any attribute.

        def __setattr__(self, name: str, value: Any) -> None:
            if name not in self._accepted:
                _check(self, name, value)
            _set(self, name, value)


def _check(owner: Guarded, name: str, value: Any) -> None:
    """Raise `AttributeError` unless `name` may be assigned. A name that always may is not checked again."""
    kind = type(owner)
    if name.startswith("_") or not kind.__module__.startswith("marey."):
        advice = None
    elif name in kind._fixed:
        if name not in vars(owner):
            return
        advice = _MAKE_ANOTHER
    elif callable(getattr(kind, name, None)):
        if callable(value):
            return
        advice = f"it is a method, so call {name}(...)"
    else:
        advice = _advice(kind, name)
    if advice:
        raise AttributeError(f"assigning {kind.__name__}.{name} would have no effect: {advice}")
    kind._accepted.add(name)


def _advice(kind: type[Guarded], name: str) -> str | None:
    """What to do in place of assigning `name`, or None if it may be assigned."""
    known = _known_names(kind)  # type: ignore[arg-type]
    if name in known:
        return known[name]
    from difflib import get_close_matches

    for near in get_close_matches(name.lower(), known, n=3, cutoff=0.8 if kind._takes_user_data else 0.6):
        # Such names as `old_position`, `color2` and `light` (beside `right`) are no slips.
        is_slip = near[0] == name[0].lower() and abs(len(near) - len(name)) <= 2 and not name[-1].isdigit()
        if is_slip or not kind._takes_user_data:
            return known[near] or f"did you mean {near!r}?"
    if kind._takes_user_data:
        return None
    attributes = sorted({*kind._fixed, *(each for each, advice in known.items() if advice is None)})
    return f"its attributes are {', '.join(attributes)}"


@cache
def _known_names(kind: type[Guarded]) -> dict[str, str | None]:
    """The names that mean something on a class. Those that it does not act on have advice."""
    arguments = list(signature(kind.__init__).parameters.values())[1:]
    known: dict[str, str | None] = {
        argument.name: _MAKE_ANOTHER
        for argument in arguments
        if argument.kind not in (argument.VAR_POSITIONAL, argument.VAR_KEYWORD)
    }
    for base in reversed(kind.__mro__):
        known |= {name: advice for names, advice in vars(base).get("_refused", {}).items() for name in names.split()}
        declared = *vars(base), *get_annotations(base)
        known |= {name: None for name in declared if not callable(getattr(base, name, None))}
    return {name: advice for name, advice in known.items() if not name.startswith("_")}
