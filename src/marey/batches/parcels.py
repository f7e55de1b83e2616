"""A user's scene and functions, packed for workers, with a digest that changes when they do.

A pickle's bytes differ from run to run, with the order of sets and with what has been cached. So the digest is of
another pickle, in which nodes and the user's own code are described by what they hold.
"""

import hashlib
import io
import pickle
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import cloudpickle

from marey.batches.programs import is_installed
from marey.scene.drawable import assign_ids
from marey.scene.graph.node import Node

_CLASS_CACHES = {"__dict__", "__weakref__", "__slotnames__", "__firstlineno__", "_abc_impl", "_accepted"}


@dataclass(frozen=True)
class Parcel:
    digest: str
    data: bytes = field(compare=False, repr=False)

    @classmethod
    def of(cls, value: object) -> "Parcel":
        """The user's scripts travel with it, so a worker need not be able to import them."""
        digest, modules = _Describer().describe(value)
        with ExitStack() as undo:
            for module in modules:
                if module.__name__ not in cloudpickle.list_registry_pickle_by_value():
                    cloudpickle.register_pickle_by_value(module)
                    undo.callback(cloudpickle.unregister_pickle_by_value, module)
            try:
                return cls(digest, Pickler().dumps(value))
            except (TypeError, pickle.PicklingError) as error:
                raise TypeError(f"a data set's scene and functions must be sent to workers, but {error}") from error

    def open(self) -> Any:
        return pickle.loads(self.data)


class Pickler(cloudpickle.Pickler):
    """Also takes the user's cached functions, without what they have cached."""

    def __init__(self, file: Any = None) -> None:
        self._file = file or io.BytesIO()
        super().__init__(self._file)

    def dumps(self, value: object) -> bytes:
        self.dump(value)
        return self._file.getvalue()

    def reducer_override(self, value: Any) -> Any:
        if hasattr(type(value), "cache_info") and _is_users(function := getattr(value, "__wrapped__", None)):
            return _cached, (function, value.cache_parameters())
        return super().reducer_override(value)


class _Describer(Pickler):
    def __init__(self) -> None:
        self._hash = hashlib.sha256()
        super().__init__(SimpleNamespace(write=self._hash.update))
        self._numbers: dict[int, tuple[int, object]] = {}
        self._pending: deque[object] = deque()
        self._modules: list[ModuleType] = []

    def describe(self, value: object) -> tuple[str, list[ModuleType]]:
        """A digest, and the user's modules that are to be sent whole: the first function's, and loose scripts."""
        self._pending.append(value)
        while self._pending:
            with suppress(TypeError, pickle.PicklingError):  # such as a lock, in a module that workers import
                self.dump(self._pending.popleft())
        return self._hash.hexdigest(), [each for each in self._modules if not each.__package__] + self._modules[:1]

    def persistent_id(self, value: Any) -> Any:
        if type(value) is str:  # Equal strings are one object or several, by chance.
            return b"'" + value.encode(errors="surrogatepass")
        if isinstance(value, set | frozenset):
            return sorted(value, key=lambda each: repr(self.persistent_id(each) or each))
        if isinstance(value, CodeType):
            return [value.co_code, value.co_consts, value.co_names, value.co_varnames, value.co_argcount]
        if not isinstance(value, Node) and not _is_users(value):
            return None
        if id(value) not in self._numbers:
            self._enter(value)
        return [self._numbers[id(value)][0]]

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if not isinstance(value, type) and str(kind.__module__).startswith("marey.") and hasattr(value, "__dict__"):
            cached = {name for name in vars(value) if isinstance(getattr(kind, name, None), cached_property)}
            reduced = value.__reduce_ex__(pickle.HIGHEST_PROTOCOL)
            if len(reduced) > 2 and isinstance(state := reduced[2], dict):
                return *reduced[:2], {name: state[name] for name in sorted(state.keys() - cached)}, *reduced[3:]
        return super().reducer_override(value)

    def _enter(self, value: Any) -> None:
        """Give it a number, and describe it later, so that neither a circle nor a deep tree recurses."""
        members = list(value.root.walk()) if isinstance(value, Node) else [value]
        for member in members:
            self._numbers[id(member)] = len(self._numbers), member
        if isinstance(value, Node):
            assign_ids(members[0], members, whole_tree=True)  # as its first picture would
            self._pending += (
                [type(node), node.name, node.parent, node.matrix.tobytes(), sorted(node.__getstate__().items())]
                for node in members
            )
            return
        module = sys.modules.get(value.__name__ if isinstance(value, ModuleType) else value.__module__)
        if module and _is_users(module):
            self._modules.append(module)
        if isinstance(value, type):
            self._pending += [(value.__name__, value.__bases__)]
            self._pending += (item for item in vars(value).items() if item[0] not in _CLASS_CACHES)
        elif isinstance(value, FunctionType):
            self._pending += [(value.__code__, value.__defaults__, value.__kwdefaults__, vars(value))]
            cells = [cell.cell_contents for cell in value.__closure__ or () if "empty" not in repr(cell)]
            names = sorted(set(_names_in(value.__code__)))
            used = [*cells, *(value.__globals__[name] for name in names if name in value.__globals__)]
            self._pending += _with_attributes(used, names, set())


def _with_attributes(values: list[Any], names: list[str], seen: set[ModuleType]) -> Iterator[object]:
    """Some values, and whatever has one of these names in the user's modules among them."""
    for value in values:
        yield value
        if isinstance(value, ModuleType) and _is_users(value) and value not in seen:
            seen.add(value)
            yield from _with_attributes([vars(value)[name] for name in names if name in vars(value)], names, seen)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _is_users(value: object) -> bool:
    """Whether it is a function, a class or a module that the user may edit."""
    if isinstance(value, FunctionType):
        return not is_installed(value.__code__.co_filename) or "<locals>" in value.__qualname__
    if isinstance(value, type):
        return (
            value.__module__ == "__main__"
            or value.__module__ not in sys.modules
            or _is_users(sys.modules[value.__module__])
        )
    return isinstance(value, ModuleType) and not is_installed(vars(value).get("__file__") or "<frozen")


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)
