"""The `marey` command. Each subcommand is a module here, which imports what is slow only when it runs."""

import _thread
import gc
import os
import signal
import sys
import threading
import warnings
from typing import Any

import click

from marey import __version__
from marey.cli.batch import batch
from marey.cli.console import cause, say
from marey.cli.demo import demo
from marey.cli.export import export
from marey.cli.info import info
from marey.cli.render import render
from marey.cli.scan import scan
from marey.cli.view import view
from marey.cli.warmup import warmup


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> None:
        """Run a subcommand, with each warning and error as one plain message."""
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
            try:
                super().invoke(ctx)
            except BrokenPipeError:  # click ends quietly, as `| head` expects
                raise
            except (click.exceptions.Exit, click.Abort):  # these two are RuntimeErrors, as is a missing OpenGL driver
                raise
            except (ValueError, KeyError, OSError, MemoryError, ImportError, RuntimeError) as error:
                say(f"Error: {cause(error)}")
                ctx.exit(1)
            except KeyboardInterrupt:
                say("Stopped.")
                ctx.exit(128 + signal.SIGINT)


@click.group(
    cls=_Commands,
    commands=[demo, render, scan, batch, view, export, info, warmup],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
@click.version_option(__version__, message="marey %(version)s")
def commands() -> None:
    """Turn robots, characters and motion into pictures, depth, masks and video. No display or GPU is needed."""


def main() -> None:
    """Run the command line, as the owner of the process."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, on the cores that draw and encode
    gc.set_threshold(200_000)  # imports make many objects and no garbage
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # unwind, so that no draft is left
    sys.unraisablehook = _keep_interrupts
    try:
        commands(prog_name="marey")
    finally:
        gc.freeze()  # spares a last collection of all that Numba has loaded


def _keep_interrupts(unraisable: Any) -> None:
    """Python drops a Ctrl-C that lands in a destructor or a callback, where the compiler spends much of its time."""
    if issubclass(unraisable.exc_type, KeyboardInterrupt | SystemExit):
        number = signal.SIGTERM if issubclass(unraisable.exc_type, SystemExit) else signal.SIGINT
        threading.Timer(0.01, _thread.interrupt_main, [number]).start()
    else:
        sys.__unraisablehook__(unraisable)
