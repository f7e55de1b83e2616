"""`marey batch`."""

from pathlib import Path

import click

from marey.cli import flags
from marey.cli.console import cause, counted, say
from marey.cli.options import Composition, Dataset, Loading, Looks, Motion, VideoFlags, Viewpoint
from marey.progress import progress_bar


@click.command(cls=flags.Command)
@click.argument("files", metavar="MODEL...", nargs=-1, required=True)
@click.option("-o", "--output", required=True, metavar="FOLDER", help="Where the videos or data sets go.")
@click.option(
    "--format",
    "kind",
    type=flags.one_of("mp4", "mov", "webm", "gif", "dataset"),
    default="mp4",
    help="A kind of video, or a data set of colour, depth, masks and cameras. Default: mp4.",
)
@click.option("--workers", type=click.IntRange(1), metavar="N", help="Processes to start. Default: one for each core.")
@click.option("--scheduler", metavar="ADDRESS", help="Use the workers of this Dask distributed scheduler instead.")
@click.option("--force", is_flag=True, help="Make even what is up to date. Your own files are still never replaced.")
@click.option("--allow-incomplete", is_flag=True, help="Make a data set even if a texture or another part is missing.")
@flags.takes(
    loading=Loading,
    motion=Motion,
    looks=Looks,
    viewpoint=Viewpoint,
    video=VideoFlags,
    composition=Composition,
    dataset=Dataset,
)
def batch(
    files: tuple[str, ...],
    output: str,
    kind: str,
    workers: int | None,
    scheduler: str | None,
    force: bool,
    allow_incomplete: bool,
    loading: Loading,
    motion: Motion,
    looks: Looks,
    viewpoint: Viewpoint,
    video: VideoFlags,
    composition: Composition,
    dataset: Dataset,
) -> None:
    """Make a video or a data set of each model in each motion.

    MODEL and --motion may be folders. A rerun makes only what is missing or outdated.

    \b
      marey batch panda.urdf --motion runs/ -o videos/
      marey batch captures/ -o videos/ --scheduler tcp://head:8786
      marey batch panda.urdf --motion poses.csv --format dataset --views 8 -o data/
    """
    if workers and scheduler is not None:
        raise click.UsageError("--workers is for this machine, and a scheduler has its own: give only one of them")
    unused = [*flags.given(video), *flags.given(composition)] if kind == "dataset" else flags.given(dataset)
    if unused := [name for name in unused if name != "--fps"]:
        raise click.UsageError(f"{unused[0]} is for {'a video' if kind == 'dataset' else '--format dataset'}")
    if dataset.cameras and (others := [*flags.given(viewpoint), *["--views"] * bool(dataset.views)]):
        raise click.UsageError(f"--cameras and {others[0]} both set the cameras: give only one of them")
    if dataset.count and not dataset.vary:
        raise click.UsageError("--count needs --vary")
    if dataset.views and (viewpoint.eye or viewpoint.node or viewpoint.view):
        raise click.UsageError("--views places the cameras, so leave out --view, --eye and --camera")

    from marey.batches.running import batch as run
    from marey.cli.jobs import FlagSetup, jobs_for

    jobs = jobs_for(
        files,
        output,
        kind,
        FlagSetup("", loading, motion, looks, viewpoint, video, composition, dataset),
        allow_incomplete,
    )
    with progress_bar(counted(len(jobs), "job")) as progress:
        report = run(jobs, workers=workers, client=scheduler, force=force, progress=progress, on_error=_report)
    say(f"{output}: {len(report.made):,} made, {len(report.kept):,} up to date, {len(report.failed):,} failed")
    if report.failed:
        raise SystemExit(1)


def _report(output: Path, error: Exception) -> None:
    if isinstance(error, click.UsageError):  # every job would say the same
        raise error
    say(f"Error: {output.name} was not made: {cause(error)}")
