"""Refusing a misspelt keyword argument at the call that gives it, with the name that was probably meant."""

import inspect
from collections.abc import Callable, Collection, Iterable
from functools import wraps
from typing import Any, ParamSpec, TypeVar, get_args

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def spell_checked(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Let a function take only its own parameters, and the keys of its `**options: Unpack[SomeTypedDict]`."""
    known, caller = keywords_of(function), function.__qualname__.removesuffix(".__init__")

    @wraps(function)
    def checked(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        require_known(keywords, known, caller)
        return function(*arguments, **keywords)

    return checked


def keywords_of(function: Callable[..., Any]) -> frozenset[str]:
    names: set[str] = set()
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            names.update(get_args(parameter.annotation)[0].__annotations__)
        elif parameter.kind is not parameter.VAR_POSITIONAL and name != "self":
            names.add(name)
    return frozenset(names)


def require_known(given: Iterable[str], known: Collection[str], caller: str) -> None:
    for name in given:
        if name not in known:
            from difflib import get_close_matches

            word = str(name).lower()
            longer = sorted(each for each in known if word in each.split("_"))  # azimuth for azimuth_degrees
            nearest = longer or get_close_matches(word, known, n=1, cutoff=0.65)
            advice = f"did you mean {nearest[0]!r}?" if nearest else f"it takes {', '.join(sorted(known))}"
            raise TypeError(f"{caller} got an unexpected keyword argument {name!r}; {advice}")
