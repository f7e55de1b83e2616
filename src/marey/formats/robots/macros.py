"""xacro, expanded by ROS's own library, with everything by which it reaches the outside replaced.

That library keeps its state in globals and hands expressions to Python's `eval`. Each expansion therefore runs a
private copy of its module, whose evaluator, file readers, substitutions and messages are those below. Other users of
the library, and other threads, see none of this.
"""

import math
import re
import sys
import threading
import warnings
from collections.abc import Mapping
from difflib import get_close_matches
from functools import partial
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from xml.dom import expatbuilder, minidom

import yaml

from marey import forks, inputs
from marey.formats import markup
from marey.formats.errors import note, reading
from marey.formats.resources import local_name
from marey.formats.robots.expressions import Interpreter
from marey.formats.robots.packages import Packages
from marey.formats.text import read_text

_PRIVATE_NAME = "_marey_xacro"
_importing = forks.wait_for(threading.Lock())
_ELEMENT_STEPS = 50
"""What an element costs of the interpreter's budget, which thus holds a file to some 30,000 of them."""
_YAML_UNITS = {
    "radians": 1,
    "degrees": math.pi / 180,
    "meters": 1,
    "millimeters": 1e-3,
    "foot": 0.3048,
    "inches": 0.0254,
}

_PARAMETER = re.compile(
    r"""\s*([^\s:=]+)\s*:?=\s*(?!\s)(\^\|?)?(\$\{.*?\}|\$\(.*?\)|(?:'[^']*'|"[^"]*"|[^\s'"])*)(?:\s+|$)(.*)"""
)
"""name:=^|default and the rest. The library's own pattern takes exponential time over a quote that is left open."""


def expand(path: Path, packages: Packages, arguments: Mapping[str, object]) -> str:
    """The URDF text that a xacro file stands for."""
    return _Expansion(path, packages, arguments).run()


class _Expansion:
    def __init__(self, path: Path, packages: Packages, arguments: Mapping[str, object]) -> None:
        self._path, self._packages = path.absolute(), packages
        self._arguments = {
            name: str(value).lower() if isinstance(value, bool) else str(value) for name, value in arguments.items()
        }
        self._given, self._unused = set(arguments), set(arguments)
        self._interpreter = Interpreter()
        self._xacro = _private_xacro()
        self._symbols = self._interpreter.symbols | self._own_symbols()
        self._replace_internals()

    def run(self) -> str:
        xacro = self._xacro
        xacro.init_stacks(str(self._path))
        try:
            document: Any = self._parse(None, str(self._path))
            xacro.process_doc(document, mappings=self._arguments, verbosity=0)
        except Warning:
            raise
        except Exception as error:
            places = [
                *xacro.filestack[1:],
                *(f"macro {each.body.getAttribute('name')!r}" for each in xacro.macrostack[-2:]),
            ]
            cause = "it is nested too deeply" if _is_recursion(error) else " ".join(str(error).split())
            raise ValueError(": ".join([*places[-4:], cause])) from error
        for name in sorted(self._unused):
            if meant := get_close_matches(name.lower(), self._arguments.keys() - self._given, n=1, cutoff=0.8):
                raise ValueError(f"it has no argument {name!r}; did you mean {meant[0]!r}?")
        if self._unused:
            note(self._path, f"it does not use the arguments {', '.join(map(repr, sorted(self._unused)))}")
        return str(document.documentElement.toxml())

    def _replace_internals(self) -> None:
        xacro, interpreter = self._xacro, self._interpreter
        eval_all, eval_text, abs_filename_spec = xacro.eval_all, xacro.eval_text, xacro.abs_filename_spec

        def eval_element(node: minidom.Element, macros: Any, symbols: Any) -> None:
            # A macro's body has been copied whole, the branches that will not be taken too.
            copied = node.getElementsByTagName("*") if node.tagName == "xacro:macro" else node.childNodes
            interpreter.spend(_ELEMENT_STEPS + 4 * len(copied))
            eval_all(node, macros, symbols)

        def eval_limited(text: str, symbols: Any) -> Any:
            return interpreter.checked(eval_text(interpreter.checked(text), symbols) if "$" in text else text)

        replacements = {
            "safe_eval": lambda text, names, _=None: interpreter.evaluate(text, names),
            "_global_symbols": self._symbols,
            "eval_extension": self._substitute,
            "eval_all": eval_element,
            "eval_text": eval_limited,
            "abs_filename_spec": lambda name: name if "://" in name else abs_filename_spec(local_name(name)),
            "parse": self._parse,
            "glob": SimpleNamespace(glob=_glob),
            "re_macro_arg": _PARAMETER,
            "warning": _quiet,
            "print_location": _quiet,
        }
        if unknown := replacements.keys() - vars(xacro).keys():
            raise ValueError(f"this version of the xacro library cannot be made safe: it lacks {sorted(unknown)}")
        vars(xacro).update(replacements, eval=None, exec=None)

    def _own_symbols(self) -> dict[str, Any]:
        def fatal(*words: object) -> None:
            raise ValueError(" ".join(map(str, words)))

        def tokenize(text: str, sep: str = ",; ", skip_empty: bool = True) -> list[str]:
            words = text.translate(dict.fromkeys(map(ord, sep), "\0")).split("\0")
            return [word for word in words if word or not skip_empty]

        old = {
            "load_yaml": self._load_yaml,
            "abs_filename": lambda name: self._xacro.abs_filename_spec(name),
            "dotify": dict,
        }
        messages = dict.fromkeys(("message", "warning", "error", "print_location"), _quiet)
        return old | {"xacro": old | messages | {"arg": self._argument, "fatal": fatal, "tokenize": tokenize}}

    def _locate(self, name: str) -> Path:
        path = self._packages.locate(name) if "://" in name else Path(name)
        inputs.note_read(path)  # an optional include may not be there yet
        self._interpreter.spend(path.stat().st_size // 16)
        return path

    def _parse(self, _: None, name: str) -> minidom.Document:
        try:
            path = self._locate(name)
            text = markup.read_markup(path)
        except OSError as error:  # in the form by which the library knows to skip an optional file
            self._xacro.filestack.pop()
            raise self._xacro.XacroException(f"{name}: {error.strerror}", exc=OSError()) from None
        self._xacro.filestack[-1] = str(path)
        markup.parse(text)  # refuses entities
        document: minidom.Document = expatbuilder.parseString(text, namespaces=False)
        for tag in ("property", "include"):  # until ROS Noetic, these needed no prefix
            for element in document.getElementsByTagName(tag):
                if element.parentNode is document.documentElement:
                    element.tagName = element.nodeName = f"xacro:{tag}"
        return document

    def _load_yaml(self, name: str) -> Any:
        def measure(unit: float, loader: yaml.SafeLoader, node: yaml.ScalarNode) -> float:
            return unit * float(self._interpreter.evaluate(node.value, self._symbols))

        spend = self._interpreter.spend

        class Loader(yaml.SafeLoader):
            def flatten_mapping(self, node: yaml.MappingNode) -> None:
                super().flatten_mapping(node)
                spend(len(node.value))  # merges of merges grow exponentially

        for tag, unit in _YAML_UNITS.items():
            Loader.add_constructor(f"!{tag}", partial(measure, unit))
        with reading(name):
            text = read_text(self._locate(self._xacro.abs_filename_spec(name)))
            spend(len(text))
            return self._interpreter.checked(yaml.load(text, Loader))

    def _argument(self, name: str) -> str:
        self._unused.discard(name)
        if name not in self._arguments:
            raise ValueError(f"the argument {name!r} has no default; give it a value")
        return self._arguments[name]

    def _find(self, name: str) -> str:
        """A package that is missing is no error until one of its files is needed, since most serve only a simulator."""
        folder = self._packages.folder(name)
        return f"package://{name}" if folder is None else folder.as_posix()

    def _substitute(self, text: str) -> str:
        """The value of one of roslaunch's substitutions, such as "$(find name)"."""
        match text[2:-1].split():
            case ["arg", name]:
                return self._argument(name)
            case ["find" | "find-pkg-share", name]:
                return self._find(name)
            case ["env", name] | ["optenv", name, *_] if (value := inputs.getenv(name)) is not None:
                return value
            case ["optenv", _, *default]:
                return " ".join(default)
            case ["env", name]:
                raise ValueError(f"the environment variable {name!r} is not set")
            case ["dirname"]:
                return str(Path(self._xacro.filestack[-1]).parent)
            case ["cwd"]:
                return str(inputs.working_folder())
            case ["eval", _, *_]:
                typed = self._xacro.Table._eval_literal
                names = {name: typed(value) for name, value in self._arguments.items()} | {"true": True, "false": False}
                names |= {"arg": lambda name: typed(self._argument(name)), "find": self._find}
                return str(self._interpreter.evaluate(text[2:-1].strip().removeprefix("eval"), names | self._symbols))
        raise ValueError(f"{text} is not one of $(arg), $(find), $(env), $(optenv), $(dirname), $(cwd) and $(eval)")


def _private_xacro() -> Any:
    """A new copy of the library. Importing it replaces minidom's XML writer for the whole process, which is undone."""
    installed: Any = find_spec("xacro")
    spec: Any = spec_from_file_location(_PRIVATE_NAME, installed.origin)
    module = module_from_spec(spec)
    if sys.version_info < (3, 11):  # whose `enum` warns of a name in the library
        warnings.filterwarnings("ignore", "private variables", DeprecationWarning, re.escape(_PRIVATE_NAME))
    with _importing:
        sys.modules.setdefault(_PRIVATE_NAME, module_from_spec(spec))  # the parent of its stateless submodules
        writer = minidom.Element.writexml
        try:
            spec.loader.exec_module(module)
        finally:
            minidom.Element.writexml = writer  # type: ignore[method-assign]
    return module


def _glob(pattern: str) -> list[str]:
    """Wildcards count only in the file's name, so a folder may be called "robot [2]" and no include walks the disk."""
    path = Path(pattern)
    if inputs.exists(path):
        return [pattern]
    return [str(each) for each in inputs.glob(path.parent, path.name.replace("**", "*"))]


def _quiet(*_: object, **__: object) -> str:
    return ""


def _is_recursion(error: BaseException | None) -> bool:
    while error is not None and not isinstance(error, RecursionError):
        error = error.__context__
    return error is not None
