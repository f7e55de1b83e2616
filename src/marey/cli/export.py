"""`marey export`."""

import click

from marey import inputs
from marey.cli import flags
from marey.cli.console import say
from marey.cli.options import Loading, Motion, Viewpoint


@click.command(cls=flags.Command)
@click.argument("files", metavar="MODEL...", nargs=-1, required=True)
@click.option("-o", "--output", required=True, metavar="FILE.glb", help="The file to write.")
@flags.takes(loading=Loading, motion=Motion)
def export(files: tuple[str, ...], output: str, loading: Loading, motion: Motion) -> None:
    """Write models and their motion as one GLB file, for a web page or for Blender.

    \b
      marey export panda.urdf --motion reach.csv -o reach.glb
    """
    from marey.cli.staging import load_models, with_motions
    from marey.rendering import exporting

    with inputs.recording():  # so that the output cannot replace an input
        loaded = with_motions(load_models(files, loading), motion, Viewpoint(), None)
        exporting.export(loaded.subject, output, clip=loaded.clips if flags.given(motion) else None)
    say(f"Wrote {output}")
