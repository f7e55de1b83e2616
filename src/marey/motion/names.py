"""Names: the side of a body that one is on, and the error for one that is not there, with the nearest that is."""

import re
from collections.abc import Iterable

_LISTED = 12
_SIDES = {
    "left": re.compile(r"(?i:left)|(?<![A-Za-z])(?:l(?![a-z])|L(?![A-Za-z])|L[A-Z][a-z])|[a-z]L$"),
    "right": re.compile(r"(?i:right)|(?<![A-Za-z])(?:r(?![a-z])|R(?![A-Za-z])|R[A-Z][a-z])|[a-z]R$"),
}


class UnknownName(KeyError, ValueError):
    """A failed look-up by name: a `KeyError` to code that indexes, a `ValueError` to code that checks its input."""

    __str__ = ValueError.__str__


def unknown(what: str, name: object, known: Iterable[str]) -> UnknownName:
    """The error to raise when there is no `what` (such as "joint") called `name` among `known`."""
    from difflib import get_close_matches

    spellings = {each.casefold(): each for each in known}
    problem = f"there is no {what} named {name!r}"
    if nearest := get_close_matches(str(name).casefold(), spellings, n=1, cutoff=0.5):
        return UnknownName(f"{problem}; did you mean {spellings[nearest[0]]!r}?")
    if not spellings:
        return UnknownName(f"{problem}: the model has no {what}s")
    return UnknownName(f"{problem}; the {what}s are {listed(spellings.values())}")


def listed(names: Iterable[object], most: int = _LISTED) -> str:
    """The first few of some names, for a message."""
    shown = list(map(str, names))
    return ", ".join(shown[:most]) + ", ..." * (len(shown) > most)


def side_of(name: str | None) -> str | None:
    """Either "left" or "right", for names such as LeftArm, arm.L and r_knee, or else None."""
    return next((side for side, pattern in _SIDES.items() if pattern.search(name or "")), None)
