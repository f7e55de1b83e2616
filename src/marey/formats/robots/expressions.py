"""The Python expressions of xacro files, interpreted from an allow-list so that a file cannot run code.

Nothing here reaches `eval`. An expression can hold only numbers, text, containers of those, and the functions that
this module or the caller hands it. It can take no attribute but a key of a table and the methods listed below. Work
and size are limited, and every operation that could produce much from little is checked before it is done.
"""

import ast
import builtins
import math
import operator
import re
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sized
from functools import partial
from typing import Any

STEPS = 2_000_000
"""The work that one file may ask for: a step for each part of an expression, and for each item of a result."""
LENGTH = 100_000
"""The characters or items in one value."""
_INTEGER_BITS = 1024

_METHODS = {
    str: "capitalize count endswith find format index isalpha isdigit isnumeric join lower lstrip partition "
    "removeprefix removesuffix replace rfind rpartition rsplit rstrip split startswith strip title upper zfill",
    dict: "copy get items keys pop setdefault update values",
    list: "append copy count extend index insert pop remove reverse",
    tuple: "count index",
    float: "is_integer",
}
_GLOBAL_BUILTINS = "abs bool dict float int len list map max min range round sorted str"
_OTHER_BUILTINS = "all any divmod enumerate filter isinstance ord repr reversed set slice sum tuple zip"
"""These are only in `python`, as in ROS, since a global name would count as a property that is already defined."""
_COSTLY_MATHS = {"factorial", "comb", "perm", "prod", "lcm"}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
    ast.Not: operator.not_,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.In: lambda item, container: item in container,
    ast.NotIn: lambda item, container: item not in container,
}
_WIDE_FORMAT = re.compile(r"[%)][-+ #.\d]*(\d{3}|\*)")
_PLAIN_FORMAT = re.compile(r"(?:[^{}]|\{\{|\}\}|\{\w*(?:![rs])?(?::(?:[^{}\d]|\d{1,2}(?!\d))*)?\})*")


class Interpreter:
    """Evaluates the expressions of one file, within one budget. `symbols` are the names that all of them can use."""

    def __init__(self) -> None:
        self._steps = 0
        self._trees: dict[str, ast.expr] = {}
        maths = {name: value for name, value in vars(math).items() if name[0] != "_" and name not in _COSTLY_MATHS}
        common = {name: getattr(builtins, name) for name in _GLOBAL_BUILTINS.split()}
        python = common | {name: getattr(builtins, name) for name in _OTHER_BUILTINS.split()} | {"type": _type_of}
        self.symbols: dict[str, Any] = maths | common | {"math": maths, "python": python}

    def evaluate(self, text: str, names: Mapping[str, Any]) -> Any:
        if text not in self._trees:
            self._trees[text] = ast.parse(self.checked(text).strip(), mode="eval").body
        return self.checked(self._value(self._trees[text], names))

    def spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > STEPS:
            raise ValueError("its macros and expressions take more work than the limit allows")

    def checked(self, value: Any) -> Any:
        """`value`, if all that it holds is within the limits. An item that it holds twice counts twice."""
        size, pending = 0, [value]
        for item in pending:
            if isinstance(item, str | bytes | range):
                size += len(item)
            elif isinstance(item, list | tuple | set | dict):
                size += len(item)
                pending += [*item, *dict.values(item)] if isinstance(item, dict) else item
            elif isinstance(item, int):
                size += item.bit_length() // 4
                _require(item.bit_length() <= _INTEGER_BITS)
            _require(size <= LENGTH)
        self.spend(len(pending) + size // 16)
        return value

    def _value(self, node: ast.expr | None, names: Mapping[str, Any]) -> Any:
        self.spend(1)
        value = partial(self._value, names=names)
        match node:
            case None:
                return None
            case ast.Constant(constant):
                return constant
            case ast.Name(name):
                try:
                    return names[name]
                except KeyError:
                    raise NameError(f"name {name!r} is not defined") from None
            case ast.Attribute(owner, name):
                return self._attribute(value(owner), name)
            case ast.Subscript(container, index):
                return value(container)[value(index)]
            case ast.Slice(lower, upper, step):
                return slice(value(lower), value(upper), value(step))
            case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](value(operand))
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return self.checked(_operate(op, *self._items([left, right], names)))
            case ast.BoolOp(op, operands):
                for operand in operands:
                    if bool(result := value(operand)) == isinstance(op, ast.Or):
                        break
                return result
            case ast.Compare(first, ops, others):
                before = self.checked(value(first))
                for comparison, other in zip(ops, others, strict=True):
                    if not _OPERATORS[type(comparison)](before, before := self.checked(value(other))):
                        return False
                return True
            case ast.IfExp(test, body, otherwise):
                return value(body if value(test) else otherwise)
            case ast.List(items) | ast.Tuple(items) | ast.Set(items):
                kind = list if isinstance(node, ast.List) else tuple if isinstance(node, ast.Tuple) else set
                return kind(self._items(items, names))
            case ast.Dict(keys, values) if None not in keys:
                return self.checked(dict(zip(map(value, keys), map(value, values), strict=True)))
            case ast.ListComp(item, loops) | ast.GeneratorExp(item, loops):
                return self.checked([self._value(item, scope) for scope in self._scopes(loops, names)])
            case ast.DictComp(key, item, loops):
                scopes = self._scopes(loops, names)
                return self.checked({self._value(key, scope): self._value(item, scope) for scope in scopes})
            case ast.JoinedStr(parts):
                return "".join(self._items(parts, names))
            case ast.FormattedValue(item, conversion, style):
                field = f"{{{'' if conversion < 0 else '!' + chr(conversion)}:{value(style) or ''}}}"
                return _call_text(field, "format", self.checked(value(item)))
            case ast.Call(function, arguments, keywords):
                options = [{each.arg: value(each.value)} if each.arg else value(each.value) for each in keywords]
                return self._call(
                    value(function), *self._items(arguments, names), **self.checked(dict(ChainMap(*reversed(options))))
                )
        raise ValueError(f"{ast.unparse(node)[:80]!r} is not allowed in a xacro expression")

    def _items(self, nodes: list[ast.expr], names: Mapping[str, Any]) -> list[Any]:
        items: list[Any] = []
        for node in nodes:
            items += self._value(node.value, names) if isinstance(node, ast.Starred) else [self._value(node, names)]
            _require(len(items) <= LENGTH)
        return self.checked(items)

    def _scopes(self, loops: list[ast.comprehension], names: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
        if not loops:
            yield names
            return
        for item in list(self._value(loops[0].iter, names)):
            self.spend(4)
            scope: Mapping[str, Any] = ChainMap(dict(_bind(loops[0].target, item)), names)  # type: ignore[arg-type]
            if all(self._value(test, scope) for test in loops[0].ifs):
                yield from self._scopes(loops[1:], scope)

    def _attribute(self, owner: Any, name: str) -> Any:
        methods = next((methods.split() for kind, methods in _METHODS.items() if isinstance(owner, kind)), [])
        if name in methods:
            return partial(_call_text, owner, name) if isinstance(owner, str) else partial(_call_container, owner, name)
        if isinstance(owner, dict) and name in owner:
            return owner[name]
        if isinstance(owner, dict):
            raise ValueError(f"there is no {name!r} among {', '.join(map(str, list(owner)[:12]))}")
        raise ValueError(f"the attribute {name!r} is not allowed in a xacro expression")

    def _call(self, function: Any, /, *arguments: Any, **options: Any) -> Any:
        # A function that a function calls has to pass through here too.
        if function in (map, filter) and callable(arguments[0]):
            arguments = (partial(self._call, arguments[0]), *arguments[1:])
        if function in (sorted, min, max) and options.get("key"):
            options["key"] = partial(self._call, options["key"])
        if function is round:
            _require(all(abs(digits or 0) < 400 for digits in (*arguments[1:], options.get("ndigits"))))
        if function is sum:
            _require(all(isinstance(start, int | float) for start in (*arguments[1:], *options.values())))
        result = function(*arguments, **options)
        return self.checked(list(result) if isinstance(result, Iterator) else result)


def _type_of(value: Any) -> type | None:
    """`type`, for comparing with a plain type. The real one can also make classes, and leads to any of them."""
    return next((kind for kind in (bool, int, float, str, list, tuple, dict) if isinstance(value, kind)), None)


def _operate(op: ast.operator, left: Any, right: Any) -> Any:
    if isinstance(op, ast.Pow) and isinstance(left, int) and isinstance(right, int):
        _require((left.bit_length() - 1) * right <= _INTEGER_BITS)
    elif isinstance(op, ast.Mult):
        for items, times in ((left, right), (right, left)):
            _require(not isinstance(items, Sized) or len(items) * operator.index(times) <= LENGTH)
    elif isinstance(op, ast.Mod) and isinstance(left, Sized):
        _require(
            isinstance(left, str)
            and not _WIDE_FORMAT.search(left)
            and left.count("%") * len(str(right)) <= 100 * LENGTH
        )
    return _OPERATORS[type(op)](left, right)


def _call_container(owner: Any, method: str, /, *arguments: Any, **options: Any) -> Any:
    result = getattr(owner, method)(*arguments, **options)
    _require(len(owner) <= LENGTH)
    return list(result) if method in ("items", "keys", "values") else result


def _call_text(text: str, method: str, /, *arguments: Any, **options: Any) -> Any:
    if method == "format" and not _PLAIN_FORMAT.fullmatch(text):  # its fields can take attributes, and be any width
        raise ValueError(f"the format {text[:80]!r} is not allowed in a xacro expression")
    if method in ("format", "replace", "join"):
        _require(len(text) * len(str((arguments, options))) <= 100 * LENGTH)
    elif method == "zfill":
        _require(arguments[0] <= LENGTH)
    return getattr(str, method)(text, *arguments, **options)


def _bind(target: ast.expr, item: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(target, ast.Name):
        yield target.id, item
    elif isinstance(target, ast.Tuple | ast.List):
        for part, value in zip(target.elts, item, strict=True):
            yield from _bind(part, value)
    else:
        raise ValueError(f"{ast.unparse(target)[:80]!r} is not allowed as a loop's variable")


def _require(small: bool) -> None:
    if not small:
        raise ValueError("a value is larger than the limit allows")
