"""`marey warmup`."""

import click

from marey.cli.console import say


@click.command()
def warmup() -> None:
    """Compile everything now, as when building a container image."""
    from marey import warming

    if (folder := warming.warmup()) is None:
        raise OSError("the compiled kernels could not be kept: set MAREY_CACHE_DIR to a folder that only you can write")
    say(f"Everything is compiled, in {folder}")
