"""MuJoCo's own renderer on Mesa, as the oracle. MAREY_REQUIRE_ALL=1 makes a missing driver a failure, not a skip."""

import os
import sys

import pytest

_missing = pytest.fail if os.environ.get("MAREY_REQUIRE_ALL") == "1" else pytest.skip


@pytest.fixture(scope="session")
def egl_context():
    try:
        from mujoco.egl import GLContext

        GLContext(1, 1).free()
    except Exception as error:  # PyOpenGL raises all sorts where there is no EGL.
        _missing(f"MuJoCo has no EGL driver: {error}")
    return GLContext


@pytest.fixture
def mesa(egl_context, monkeypatch):
    """`mujoco.Renderer`, whatever MUJOCO_GL was when MuJoCo was imported."""
    import mujoco

    monkeypatch.setattr(sys.modules[mujoco.Renderer.__module__].gl_context, "GLContext", egl_context, raising=False)
    return mujoco.Renderer
