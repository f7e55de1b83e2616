"""Python runs this first in each process that is started under `python -m marey.mujoco`, which puts it on the path."""

import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from pathlib import Path

# The machine may have a module of this name too, which this one hides.
hidden = PathFinder.find_spec(__name__, [folder for folder in sys.path if Path(folder) != Path(__file__).parent])
if hidden and hidden.loader:
    hidden.loader.exec_module(module_from_spec(hidden))

if find_spec("marey") and find_spec("mujoco"):  # It may be some other Python.
    from marey.mujoco.hooks import install

    install()
