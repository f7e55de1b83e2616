"""A job's output on the disk: what is missing from it, whose files are in its way, and how new ones arrive."""

import filecmp
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from marey.batches.jobs import Job
from marey.batches.manifest import Manifest, fingerprint, recipe_of
from marey.batches.worker import Drafts, Outcome
from marey.inputs import Inputs, check_unread


class Output:
    """Finished parts wait on a hidden shelf until the last is in, and only then does the output change.

    The shelf has a manifest of its own, so that a run can carry on from one that was stopped. Of two runs, the later
    takes the output over: it removes the other's drafts, and a run that has lost its drafts changes nothing more.
    """

    def __init__(self, job: Job) -> None:
        self._job, self._recipe, self._swap = job, recipe_of(job), job.swap()
        self._root = job.manifest.parents[1]
        self._shelf = job.manifest.with_suffix(".part")
        self.drafts = Drafts.of(job)
        self._made: Manifest | None = None
        self._is_current = self._is_shelf_current = self._has_begun = False
        self._shelved_inputs: int | None = None
        self._basis: Manifest | None = None
        """That of the earliest parts. If an input has changed since, it has the older answer, and a rerun sees that."""

    def begin(self, force: bool, answers: Inputs) -> list[range] | None:
        """The parts that are still to be drawn. None if the whole job is new or outdated."""
        with self._swap.locked():
            self._swap.recover()
            self._made, shelved = map(Manifest.load, (self._job.manifest, self._shelf / self._job.manifest.name))
            self._is_current, self._is_shelf_current = (
                not force and each is not None and each.is_current(self._recipe, answers)
                for each in (self._made, shelved)
            )
            self._basis = self._made if self._is_current else shelved if self._is_shelf_current else None
            self.drafts.clear_others()
            if (missing := self._missing()) == []:
                self._clear_shelf()
            else:
                self._replaced()  # refuses before anything is drawn
                self.drafts.create()
            return missing

    def accept(self, outcome: Outcome) -> None:
        """Take note of what a task has read."""
        if not self._has_begun:
            check_unread(self._occupants(), outcome.inputs)
            self._has_begun = True
        basis = self._basis or Manifest(self._recipe, outcome.frame_count, {}, {})
        self._basis = replace(basis, inputs=outcome.inputs | (basis.inputs or {}))

    def shelve(self, drafts: Mapping[Path, Path]) -> None:
        with self._in_charge() as basis:
            if not self._is_shelf_current:
                self._clear_shelf()
            if len(basis.inputs or ()) != self._shelved_inputs:
                replace(basis, written={}).save(self._shelf / self._job.manifest.name)
                self._is_shelf_current, self._shelved_inputs = True, len(basis.inputs or ())
            for file, draft in drafts.items():
                (place := self._shelf / self._name(file)).parent.mkdir(parents=True, exist_ok=True)
                draft.replace(place)

    def deliver(self, drafts: Mapping[Path, Path]) -> None:
        """Put the last part's files in place, with those on the shelf and their manifest, or else change nothing."""
        with self._in_charge() as basis:
            files = self._job.files(
                range(basis.count), lambda file: file in drafts or self._is_shelved(file) or self._was_written(file)
            )
            drafts = {file: self._shelf / self._name(file) for file in files if self._is_shelved(file)} | dict(drafts)
            kept = set(files) - drafts.keys()
            if lost := [file for file in kept if not self._is_intact(file)]:
                raise FileNotFoundError(f"{min(lost)} was removed while the rest was being drawn: run the batch again")
            drafts |= self._job.summarise(basis.count, drafts, self.drafts.folder)
            replaced, files = self._replaced(drafts), files + self._job.summaries()
            check_unread(replaced, basis.inputs)
            written = {
                name: basis.written[name] if file in kept else fingerprint(drafts[file])
                for file, name in zip(files, map(self._name, files), strict=True)
            }
            replace(basis, written=written).save(manifest := self.drafts.folder / self._job.manifest.name)
            self._job.install(self._swap, drafts, [file for file in replaced if file not in kept], manifest)
            self._clear_shelf()

    def end(self, can_resume: bool = True) -> None:
        if self.drafts.are_wanted:
            with self._swap.locked():
                if self.drafts.are_wanted and not can_resume:
                    self._clear_shelf()
                self.drafts.discard()

    @contextmanager
    def _in_charge(self) -> Iterator[Manifest]:
        with self._swap.locked():
            if self._basis is None or not self.drafts.are_wanted:
                raise FileExistsError(f"another batch has begun to make {self._job.output}")
            yield self._basis

    def _missing(self) -> list[range] | None:
        if self._basis is None:
            return None
        files, parts = self._job.files, self._job.parts(self._basis.count)
        absent = [part for part in parts if not all(map(self._is_intact, files(part, self._was_written)))]
        if not absent and not all(map(self._is_intact, self._job.summaries())):
            absent = parts[-1:]
        # If all are on the shelf, one is drawn again, since it is a part's arrival that delivers them.
        return [part for part in absent if not all(map(self._is_shelved, files(part, self._is_shelved)))] or absent[:1]

    def _occupants(self) -> list[Path]:
        """What has the names of the output's files, and what is left of an earlier one that had other kinds."""
        earlier = (self._root / name for name in (self._made.written if self._made else ()))
        return [*dict.fromkeys([*self._job.occupants(), *filter(self._job.is_leftover, earlier)])]

    def _replaced(self, drafts: Mapping[Path, Path] | None = None) -> list[Path]:
        """The files that have the output's names. One that a batch did not make, as it is now, is refused.

        The manifest may have been lost. Then nothing is lost with a file that equals its draft, so the verdict on one
        that the job cannot recognise waits for the `drafts`.
        """
        files = self._occupants()
        strangers = self._made.strangers(self._root, map(self._name, files)) if self._made else None
        for file in self._job.unrecognised(files) if strangers is None else (self._root / each for each in strangers):
            if strangers is None and file == self._job.output and file.is_file() and drafts is None:
                continue
            if drafts and file in drafts and file.is_file() and filecmp.cmp(file, drafts[file], shallow=False):
                continue
            was_ours = self._made and self._name(file) in self._made.written
            problem = "has been changed since a batch made it" if was_ours else "was not made by a batch"
            raise FileExistsError(f"{file} {problem}, so it stays: move it, delete it or use another folder")
        return files

    def _clear_shelf(self) -> None:
        shutil.rmtree(self._shelf, ignore_errors=True)

    def _is_intact(self, file: Path) -> bool:
        return self._is_current and self._made is not None and self._made.describes(self._root, self._name(file))

    def _was_written(self, file: Path) -> bool:
        return self._is_current and self._made is not None and self._name(file) in self._made.written

    def _is_shelved(self, file: Path) -> bool:
        return self._is_shelf_current and (self._shelf / self._name(file)).exists()

    def _name(self, file: Path) -> str:
        return file.relative_to(self._root).as_posix()
