"""Running scripts in processes of their own."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

from platforms import WINDOWS

PATIENCE = 240
"""Seconds after which a process counts as hung. It may have to compile on a busy machine."""


def start(*parts, cwd=None, **variables):
    """Start a script made of `parts`. It can import the tests' helpers. A variable that is None is removed."""
    places = os.pathsep.join(filter(None, [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": places, "OPENBLAS_NUM_THREADS": "1"} | variables
    return subprocess.Popen(
        [sys.executable, "-c", "\n".join(map(textwrap.dedent, parts))],
        cwd=cwd,
        env={name: str(value) for name, value in environment.items() if value is not None},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def finish(process, status=0):
    """What a process printed, and its errors."""
    try:
        output, errors = process.communicate(timeout=PATIENCE)
    except subprocess.TimeoutExpired:
        process.kill() if WINDOWS else os.killpg(process.pid, 9)  # with any children that hang
        raise AssertionError(f"the process hung: {process.communicate()}") from None
    assert process.returncode == status, errors
    return output.strip(), errors


def run(*parts, **options):
    """What a script prints. It must succeed, and write no error or warning."""
    output, errors = finish(start(*parts, **options))
    assert not errors, errors
    return output
