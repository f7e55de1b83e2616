import re
from pathlib import Path

import pytest
from robustness.processes import finish, start

import marey

DRAW = "import marey; marey.render(marey.figure(), size=(8, 8))"


def test_one_module_touches_numbas_private_names():
    private = re.compile(r"numba\.core(?! import event)|call_conv|dispatcher\._[a-z]")
    package = Path(marey.__file__).parent
    found = {file.name for file in package.rglob("*.py") if private.search(file.read_text("utf-8"))}
    assert found == {"internals.py"}


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("del numba.core.compiler.CompileResult._rebuild", "numba.core.compiler.CompileResult._rebuild"),
        ("del numba.core.cgutils.alloca_once", "numba.core.cgutils.alloca_once"),
    ],
)
def test_a_numba_that_lacks_a_name_is_refused_with_the_remedy(change, named):
    _, errors = finish(start("import numba.core.compiler", change, DRAW), status=1)
    assert f"which lacks {named}. Upgrade marey, or run pip install" in errors.splitlines()[-1]


def test_a_disabled_compiler_is_named():
    _, errors = finish(start(DRAW, NUMBA_DISABLE_JIT=1), status=1)
    assert errors.splitlines()[-1] == "RuntimeError: marey's kernels only run compiled: unset NUMBA_DISABLE_JIT"
