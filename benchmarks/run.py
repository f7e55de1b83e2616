"""Time marey beside its peers, and print a Markdown table. docs/performance.md describes the cases."""

import argparse
import re
import sys
from collections.abc import Sequence
from pathlib import Path

import batches
import cliffs
import commands
import frames
import jobs
import labels
import motion
import nodes
import people
import photos
import rays
import report
import simulation
import transforms
import videos
from PIL import Image
from scenes import Sources
from timing import Row

GROUPS = {
    group.__name__: group
    for group in (
        frames.frames,
        frames.antialiased,
        frames.models,
        photos.photos,
        jobs.video,
        videos.overlays,
        jobs.views,
        simulation.simulation,
        rays.rays,
        labels.labels,
        commands.startup,
        frames.threads,
        batches.workers,
        frames.haswell,
        jobs.scale,
        cliffs.cliffs,
        frames.opengl,
        nodes.nodes,
        transforms.transforms,
        motion.motion,
        people.people,
    )
}


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"some of {', '.join(GROUPS)}; by default all")
    parser.add_argument("--models", type=Path, metavar="FOLDER", help="where to look for the real models")
    parser.add_argument("--seed", type=int, default=0, help="varies the scenes and the poses")
    parser.add_argument("--pictures", type=Path, metavar="FOLDER", help="save what both sides of each case drew")
    parser.add_argument(
        "--write", action="store_true", help="rewrite these groups in docs/performance.md, and its chart"
    )
    options = parser.parse_intermixed_args(arguments)
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"no group is called {min(unknown)!r}: choose from {', '.join(GROUPS)}")
    if options.models and not options.models.is_dir():
        parser.error(f"--models {options.models} is not a folder")

    sources, results = Sources(options.models and options.models.resolve(), options.seed), {}
    print(report.HEADER)
    for name in options.groups or GROUPS:
        results[name] = []
        for row in GROUPS[name](sources):
            print(report.line(row), flush=True)
            results[name].append(row)
            if options.pictures:
                _save_pictures(row, options.pictures)
    if options.write:
        report.rewrite(report.PAGE, results)
    return int(any(row.trouble.startswith("failed") for rows in results.values() for row in rows))


def _save_pictures(row: Row, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for result in (row.ours, row.peer):
        if getattr(result.answer, "dtype", None) == "uint8":
            Image.fromarray(result.answer).save(folder / (re.sub(r"\W+", "-", f"{row.case} {result.name}") + ".png"))


if __name__ == "__main__":
    sys.exit(main())
