"""`marey info`."""

import click

from marey.cli import flags
from marey.cli.console import show
from marey.cli.options import Loading


@click.command(cls=flags.Command)
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--episode", metavar="N", help="The episode of a log to describe. Default: the first.")
@flags.takes(loading=Loading)
def info(files: tuple[str, ...], episode: str | None, loading: Loading) -> None:
    """Print a model's tree, joints, clips and size, or a log's episodes, topics, columns and rates."""
    from marey.cli.staging import load_models
    from marey.cli.summary import log_summary, summary

    texts = {file: log_summary(file, episode) for file in files}
    if models := tuple(file for file in files if texts[file] is None):
        described = map(summary, models, load_models(models, loading))
    show("\n\n".join(texts[file] or next(described) for file in files))
