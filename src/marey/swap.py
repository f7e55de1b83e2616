"""Replacing many files as one step, in a folder that may hold the user's files too.

`Swap` keeps a journal, so that an error undoes its moves at once, and the next run undoes those of one that was killed.

`FolderSwap` also hides the moves. No file system renames many files at once, but it can exchange two folders. So a
stand-in, made of hard links to everything in the folder, takes its place while the files move, and then the two are
exchanged again. At every instant the folder's path shows the old files or the new ones, with all of the user's. It ends
as the same folder that it was, with its owner, its permissions and any shell that is in it.
"""

import ctypes
import errno
import json
import os
import shutil
import sys
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from marey.files import HIDDEN, draft_name, stamp

_UNSUPPORTED = {
    *(errno.EPERM, errno.EACCES, errno.EROFS, errno.EXDEV, errno.EBUSY, errno.EMLINK),
    *(errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP),
}
"""How a system says that it cannot link, exchange or lock here, as opposed to its being full or broken."""
_PAUSE = 0.05


class Swap:
    """Changes the files of the output `name`, which lie in `root` and these other `folders`.

    Files and folders are named from `root`. Use it only within `locked`, and `recover` first.
    """

    def __init__(self, root: Path, name: str, folders: Iterable[str] = ()) -> None:
        self.root = root.resolve()
        self._folders = {Path(), *map(Path, folders)}
        self._hidden = draft_name(name)
        self._locks = [self.root / f"{self._hidden}.lock"]

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Wait until no other process is changing this output."""
        with ExitStack() as stack:
            for lock in self._locks:
                with _where_supported():
                    lock.parent.mkdir(parents=True, exist_ok=True)
                    stack.enter_context(_lock(lock))
                    break
            yield

    def recover(self) -> None:
        """Undo what a run that was killed has left half done."""
        self._undo(self.root)

    def apply(self, incoming: Mapping[str, Path], outgoing: Collection[str], overwritten: Collection[str] = ()) -> None:
        """Remove the `outgoing` files, then put the `incoming` drafts in place, each in order; or change nothing.

        A file that is to be `overwritten` is never absent. No other file is replaced.
        """
        self._move(self.root, incoming, outgoing, overwritten)

    def _move(
        self, root: Path, incoming: Mapping[str, Path], outgoing: Collection[str], overwritten: Collection[str]
    ) -> None:
        journal = root / self._hidden / "journal.json"
        used = {Path(), *(Path(name).parent for name in (*incoming, *outgoing))}
        above = {folder for each in used for folder in (each, *each.parents)} & self._folders
        made = {folder for folder in above if not (root / folder).exists()}
        try:
            # Each folder may be on a disk of its own, so each has its own staging area. Then every move is a rename.
            for folder in used:
                for side in "old", "new":
                    (root / folder / self._hidden / side).mkdir(parents=True)
            for name, draft in incoming.items():
                _link_or(shutil.move, draft, self._staged(root / name, "new"))
            for file in (root / name for name in overwritten if (root / name).exists()):
                _link_or(shutil.copy2, file, self._staged(file, "old"))
                shutil.copymode(file, self._staged(file, "new"))
            stamps = {name: stamp(self._staged(root / name, "new")) for name in (*outgoing, *incoming)}
            journal.with_suffix(".new").write_text(json.dumps(stamps))
            journal.with_suffix(".new").rename(journal)

            for name in outgoing:
                (root / name).rename(self._staged(root / name, "old"))
            for name in incoming:
                if name not in overwritten and os.path.lexists(root / name):
                    raise FileExistsError(f"cannot write {self.root / name}: another program has just made it")
                self._staged(root / name, "new").replace(root / name)
            journal.unlink()  # the commit
            made = above - {Path()}  # They too go, if they are left empty.
        finally:
            self._undo(root)
            for folder in sorted(made, reverse=True):
                with suppress(OSError):  # it stays if anything arrived
                    (root / folder).rmdir()

    def _undo(self, root: Path) -> None:
        """Take back the moves in the journal, if there is one, and clear up. It can be stopped and run again."""
        if (journal := root / self._hidden / "journal.json").exists():
            for name, new in reversed(json.loads(journal.read_bytes()).items()):
                file = root / name
                if Path(name).parent in self._folders and stamp(file) in (None, new):  # or it is the old, or the user's
                    if os.path.lexists(old := self._staged(file, "old")):
                        old.replace(file)
                    elif new:
                        file.unlink(missing_ok=True)
            journal.unlink()
        for folder in self._folders:
            shutil.rmtree(root / folder / self._hidden, ignore_errors=True)

    def _staged(self, file: Path, side: str) -> Path:
        return file.parent / self._hidden / side / file.name


class FolderSwap(Swap):
    """A `Swap` for an output that is the folder `root`. `is_output` tells the names of its files from the user's."""

    def __init__(self, root: Path, folders: Iterable[str], is_output: Callable[[str], bool]) -> None:
        super().__init__(root, "", folders)
        self._is_output = is_output
        beside = self.root.parent / draft_name(self.root.name)
        self._stand_in, self._spare = beside.with_suffix(".stand-in"), beside.with_suffix(".spare")
        self._locks = [beside.with_suffix(".lock"), *self._locks]  # outside, if it can be, since the folder moves

    def recover(self) -> None:
        self._dismiss_stand_in()
        super().recover()

    def apply(self, incoming: Mapping[str, Path], outgoing: Collection[str], overwritten: Collection[str] = ()) -> None:
        try:
            if not self._bring_on_stand_in():
                self._dismiss_stand_in()
                super().apply(incoming, outgoing, overwritten)
                return
            folder = self._stand_in  # the real one, which now has that name
            try:
                self._move(folder, incoming, outgoing, overwritten)
            finally:
                if not (folder / self._hidden / "journal.json").exists():  # it is all new, or all old again
                    self._exchange()
        finally:
            with suppress(OSError):  # the next run tries again
                self._dismiss_stand_in()

    def _bring_on_stand_in(self) -> bool:
        """False where none can serve: without hard links, on a mount point, or if a subfolder is a link."""
        if not any((self.root / folder).is_symlink() for folder in self._folders):
            with _where_supported():
                _mirror(self.root, self._stand_in)
                self._exchange()
                return True
        return False

    def _exchange(self) -> None:
        with _where_supported():
            _exchange(self.root, self._stand_in)
            return
        # NFS, for one, cannot do that. There the path is empty from the first of these renames to the second.
        self.root.rename(self._spare)
        self._stand_in.rename(self.root)
        self._spare.rename(self._stand_in)

    def _dismiss_stand_in(self) -> None:
        """Remove whichever twin is hidden. The one in view is whole, so only what the user saved meanwhile matters."""
        if self._spare.exists() and not self.root.exists():
            self._spare.rename(self.root)
        for twin in self._spare, self._stand_in:
            if twin.exists() and not twin.is_symlink():
                self._rescue(twin, Path())
                shutil.rmtree(twin)

    def _rescue(self, twin: Path, folder: Path) -> None:
        (twin / folder).chmod(0o700)  # so that it can be emptied
        for file in list((twin / folder).iterdir()):
            name = folder / file.name
            if file.name.startswith(HIDDEN) or self._is_output(name.as_posix()):
                continue
            if file.is_dir() and not file.is_symlink():
                self._rescue(twin, name)
            elif not os.path.lexists(shown := self.root / name) or file.lstat().st_mtime > shown.lstat().st_mtime:
                shown.parent.mkdir(parents=True, exist_ok=True)
                file.replace(shown)


@contextmanager
def _where_supported() -> Iterator[None]:
    """Leave the block quietly if the system cannot do what it asks."""
    try:
        yield
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise


def _link_or(otherwise: Callable[[Path, Path], object], source: Path, target: Path) -> None:
    with _where_supported():
        os.link(source, target)
        return
    otherwise(source, target)


def _mirror(folder: Path, twin: Path) -> None:
    twin.mkdir()
    for entry in list(os.scandir(folder)):
        with suppress(FileNotFoundError):  # it has just been deleted
            if entry.is_dir(follow_symlinks=False):
                _mirror(Path(entry), twin / entry.name)
            elif entry.is_symlink():
                (twin / entry.name).symlink_to(Path(entry).readlink())
                shutil.copystat(entry, twin / entry.name, follow_symlinks=False)
            elif sys.platform == "win32" and not os.access(entry, os.W_OK):
                raise OSError(errno.EACCES, "a link to a read-only file could not be deleted", entry.path)
            else:
                os.link(entry, twin / entry.name)
    shutil.copystat(folder, twin)


def _exchange(one: Path, other: Path) -> None:
    """Give two folders each other's names, atomically. Python has no call for it."""
    library = None if sys.platform == "win32" else ctypes.CDLL(None, use_errno=True)
    first, second, exchange, at_cwd = os.fsencode(one), os.fsencode(other), 2, -100  # RENAME_EXCHANGE and RENAME_SWAP
    if linux := getattr(library, "renameat2", None):
        failed = linux(at_cwd, first, at_cwd, second, exchange)
    elif macos := getattr(library, "renamex_np", None):
        failed = macos(first, second, exchange)
    else:
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))
    if failed:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(one))


# A lock is a file that is there only while it is held. The system releases it if its holder dies.
if sys.platform == "win32":
    import msvcrt

    @contextmanager
    def _lock(path: Path) -> Iterator[None]:
        try:
            file = path.open("ab")
        except PermissionError:  # perhaps only because the last holder is removing it
            time.sleep(_PAUSE)
            file = path.open("ab")
        try:
            while True:
                with suppress(PermissionError):  # Another has it. Windows has no call that waits for long.
                    msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
                    break
                time.sleep(_PAUSE)
            yield
        finally:
            file.close()
            with suppress(OSError):  # It stays while another has it open.
                path.unlink()

else:
    import fcntl

    @contextmanager
    def _lock(path: Path) -> Iterator[None]:
        while True:
            with path.open("ab") as file:
                with _where_supported():
                    fcntl.flock(file, fcntl.LOCK_EX)
                try:
                    is_current = os.path.samestat(os.fstat(file.fileno()), path.stat())
                except FileNotFoundError:  # the last holder removed it while this one waited
                    continue
                if is_current:
                    try:
                        yield
                    finally:
                        with suppress(OSError):
                            path.unlink()
                    return
