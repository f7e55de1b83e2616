"""`marey info`."""

import click

from marey.cli import flags
from marey.cli.console import show
from marey.cli.options import Loading


@click.command(cls=flags.Command)
@click.argument("files", metavar="MODEL...", nargs=-1, required=True)
@flags.takes(loading=Loading)
def info(files: tuple[str, ...], loading: Loading) -> None:
    """Print a model's tree, joints, clips and size."""
    from marey.cli.staging import load_models
    from marey.cli.summary import summary

    show("\n\n".join(map(summary, files, load_models(files, loading))))
