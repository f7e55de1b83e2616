"""Usage: python -m marey.mujoco (SCRIPT | -m MODULE) [ARGUMENTS...]

Run a Python program with MuJoCo drawing through marey, in every Python process that it starts too.
"""

import os
import runpy
import sys
from pathlib import Path

import marey.mujoco


def main(arguments: list[str]) -> None:
    if arguments[:1] in (["-h"], ["--help"]):
        print(__doc__)
        return
    is_module = arguments[:1] == ["-m"]
    if not (command := arguments[is_module:]):
        sys.exit(__doc__)
    if not is_module and not Path(command[0]).exists():
        sys.exit(f"marey.mujoco: there is no script {command[0]!r}\n\n{__doc__}")
    try:
        marey.mujoco.install()  # type: ignore[operator]
    except ImportError as error:
        sys.exit(str(error))
    startup = Path(__file__).with_name("startup")
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(startup), os.environ.get("PYTHONPATH")]))
    sys.argv = command
    if is_module:
        runpy.run_module(command[0], run_name="__main__", alter_sys=True)
        return
    if not getattr(sys.flags, "safe_path", False):
        sys.path[0] = str(Path(command[0]).resolve().parent)
    runpy.run_path(str(Path(command[0]).absolute()), run_name="__main__")


if __name__ == "__main__":
    main(sys.argv[1:])
