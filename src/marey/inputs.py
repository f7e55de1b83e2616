"""Every question that loading asks of the machine, so that its result can be checked later without loading again.

Readers look at files, folders and the environment only through this module. Within `recording`, each question is kept
with a digest of its answer, and `are_unchanged` asks them all again. A question is as narrow as its reader's need: the
names that match a wildcard, never a whole listing, or else any new file beside a model would outdate it.
"""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

Question = tuple[Any, ...]
"""The name of a probe, and its arguments, which JSON can hold."""
Inputs = dict[Question, str]
"""Questions, each with a digest of its first answer."""

_T = TypeVar("_T")
_Path = str | os.PathLike[str]
_recorded: ContextVar[Inputs | None] = ContextVar("inputs", default=None)


def note_read(path: _Path) -> None:
    """Declare a file that is about to be read, by marey or by a library that is given its path."""
    if _recorded.get() is not None:
        _ask(_version, _absolute(path))


def is_file(path: _Path) -> bool:
    return _ask(_kind, _absolute(path)) == "file"


def is_folder(path: _Path) -> bool:
    return _ask(_kind, _absolute(path)) == "folder"


def exists(path: _Path) -> bool:
    return _ask(_kind, _absolute(path)) is not None


def real_path(path: _Path) -> Path:
    """`path` with its links followed."""
    return Path(_ask(_real_path, _absolute(path)))


def in_any_case(path: Path) -> Path | None:
    """`path` as the disk spells it, if it is there. Files made on Windows and macOS often use another letter case."""
    if exists(path):
        return path
    folder = in_any_case(path.parent) if path.parent != path else None
    if folder is None:
        return None
    name = ".." if path.name == ".." else _ask(_spelling, _absolute(folder), path.name)
    return None if name is None else folder / name


def glob(folder: Path, pattern: str) -> list[Path]:
    """What matches a wildcard pattern in `folder`, in order."""
    return [folder / name for name in _ask(_matches, _absolute(folder), pattern)]


def folders_holding(name: str, root: Path, *, depth: int, most: int) -> list[Path]:
    """The outermost folders at or below `root` that hold the file `name`, among the first `most`, breadth first."""
    return [Path(folder) for folder in _ask(_holders, name, _absolute(root), depth, most)]


def getenv(name: str) -> str | None:
    return _ask(_variable, name)


def working_folder() -> Path:
    return Path(_ask(_real_path, "."))


@contextmanager
def recording() -> Iterator[Inputs]:
    """Gather what this thread asks in the block. Blocks nest."""
    inputs: Inputs = {}
    token = _recorded.set(inputs)
    try:
        yield inputs
    finally:
        _recorded.reset(token)
        if (outer := _recorded.get()) is not None:
            outer.update(inputs | outer)


def are_unchanged(inputs: Inputs, answers: Inputs | None = None) -> bool:
    """Whether each question still has its answer. Checks that share `answers` ask a common question only once."""
    answers = {} if answers is None else answers
    for question, then in inputs.items():
        if question not in answers:
            answers[question] = _digest(_PROBES[question[0]](*question[1:]))
        if answers[question] != then:
            return False
    return True


def check_unread(outputs: Iterable[_Path], inputs: Inputs | None = None) -> None:
    """Refuse an output that is, under any name, a file that was read: by default, in the open `recording`."""
    files = (question[1] for question in inputs or _recorded.get() or () if _PROBES[question[0]] is _version)
    if read := set(map(_identity, files)) - {None}:
        for output in outputs:
            if _identity(output) in read:
                raise FileExistsError(f"cannot write {output}: it is already an input")


def _ask(probe: Callable[..., _T], *arguments: str | int) -> _T:
    answer = probe(*arguments)
    if (inputs := _recorded.get()) is not None:
        inputs.setdefault((_NAMES[probe], *arguments), _digest(answer))
    return answer


def _digest(answer: object) -> str:
    """Short, and it keeps the environment's values out of files that users share."""
    return hashlib.sha256(ascii(answer).encode()).hexdigest()[:16]


def _absolute(path: _Path) -> str:
    return str(Path(path).absolute())


def _status(path: _Path) -> os.stat_result | None:
    try:
        return Path(path).stat()
    except (OSError, ValueError):
        return None


def _identity(path: _Path) -> tuple[int, int] | None:
    return (status.st_dev, status.st_ino) if (status := _status(path)) else None


# The probes. None of them raises, whatever it is asked.


def _version(path: str) -> tuple[str, int, int] | None:
    """Package managers give all files one time, so where a link leads counts too."""
    return (_real_path(path), status.st_size, status.st_mtime_ns) if (status := _status(path)) else None


def _kind(path: str) -> str | None:
    if _status(path) is None:
        return None
    return "file" if Path(path).is_file() else "folder" if Path(path).is_dir() else "other"


def _real_path(path: str) -> str:
    with suppress(OSError, ValueError):
        return os.path.realpath(path)
    return path


def _spelling(folder: str, name: str) -> str | None:
    with suppress(OSError, ValueError):
        return min((entry.name for entry in Path(folder).iterdir() if entry.name.lower() == name.lower()), default=None)
    return None


def _matches(folder: str, pattern: str) -> list[str]:
    with suppress(OSError, ValueError):
        return sorted(str(path.relative_to(folder)) for path in Path(folder).glob(pattern))
    return []


def _holders(name: str, root: str, depth: int, most: int) -> list[str]:
    folders, found = [(Path(root), 0)], []
    for folder, level in islice(folders, most):
        if _kind(str(folder / name)) == "file":
            found.append(str(folder))
        elif level < depth:
            with suppress(OSError, ValueError), os.scandir(folder) as entries:
                folders += sorted((Path(each), level + 1) for each in entries if each.is_dir() and each.name[0] != ".")
    return found


def _variable(name: str) -> str | None:
    return os.environ.get(name)


_PROBES: dict[str, Callable[..., object]] = {
    "file": _version,
    "kind": _kind,
    "real path": _real_path,
    "spelling": _spelling,
    "glob": _matches,
    "folders holding": _holders,
    "variable": _variable,
}
"""By the names that manifests store."""
_NAMES = {probe: name for name, probe in _PROBES.items()}
