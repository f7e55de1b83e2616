import shlex
from pathlib import Path

import numpy as np
from click.testing import CliRunner

import marey
from marey.cli.main import commands

SMALL = {"size": (64, 48)}


def run(line, code=0):
    result = CliRunner().invoke(commands, shlex.split(f"batch --size 64x48 {line}"), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def data_set(poses, folder="set", **options):
    options = {"cameras": 2} | SMALL | options
    return [marey.DatasetJob("arm.urdf", folder, joint_values=np.ones((poses, 1)), **options)]


def failure(jobs, **options):
    return str(*marey.batch(jobs, on_error=lambda *_: None, **options).failed.values())


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def visible(folder):
    """What a user finds there, by name."""
    files = ((path.relative_to(folder).as_posix(), path) for path in Path(folder).rglob("*"))
    return {name: path.read_bytes() for name, path in files if ".marey" not in name and path.is_file()}


def listing(folder):
    return sorted(visible(folder))
