"""`marey view`."""

from dataclasses import replace

import click

from marey.cli import flags
from marey.cli.options import Loading, Looks, Motion, Viewpoint


@click.command(cls=flags.Command)
@click.argument("files", metavar="[MODEL]...", nargs=-1)
@flags.takes(loading=Loading, motion=Motion, looks=Looks, viewpoint=Viewpoint)
def view(files: tuple[str, ...], loading: Loading, motion: Motion, looks: Looks, viewpoint: Viewpoint) -> None:
    """Turn a model, play its motion and click on its parts, in a window. H lists the keys.

    With no MODEL it opens the built-in figure. Right-click the floor, and it walks there.

    \b
      marey view panda.urdf --motion reach.csv
    """
    from marey.cli.cameras import camera_options
    from marey.cli.staging import apply_looks, load_models, with_motions
    from marey.motion.box_robot import figure
    from marey.viewer import opening

    if not (files or motion.sources or motion.clips or motion.joints):
        motion = replace(motion, clips=("wave",))
    loaded = with_motions(load_models(files, loading) or [figure()], motion, viewpoint, None)
    options = camera_options(viewpoint, loaded.subject, looks.size) | apply_looks(loaded.subject, looks, loaded.clips)
    options |= {"clip": loaded.clips, "play": bool(loaded.clips), "size": looks.size}
    opening.view(loaded.subject, window=True, **options)
