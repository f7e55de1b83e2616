"""Finding a context, sharing a process with others, and what is uploaded and freed."""

import gc
import os
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from contract.props import assert_same, still_life

import marey

moderngl = pytest.importorskip("moderngl", reason='moderngl is not installed: pip install "marey[viewer]"')
shared_device = pytest.importorskip("marey.backends.opengl.device").shared_device
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it needs EGL and Mesa's switches")
SIZE = (48, 32)


def output_of(program, **environment):
    environment = {name: value for name, value in os.environ.items() if name != "DISPLAY"} | environment
    command = [sys.executable, "-c", f"import marey\n{program}"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    return done.stdout + done.stderr


@pytest.fixture
def made(monkeypatch):
    """Weak references to the buffers and textures that are made from now on."""
    references = []

    def noting(make):
        def made_and_noted(*arguments, **options):
            references.append(weakref.ref(thing := make(*arguments, **options)))
            return thing

        return made_and_noted

    for name in ("buffer", "texture"):
        monkeypatch.setattr(moderngl.Context, name, noting(getattr(moderngl.Context, name)))
    return references


TRY_BOTH = """
print(marey.Renderer((8, 8), backend="auto").backend)
marey.Renderer((8, 8), backend="opengl")
"""


@linux_only
def test_no_driver_is_an_error_that_names_the_software_back_end():
    output = output_of(TRY_BOTH, GLCONTEXT_LINUX_LIBEGL="libNoSuchEGL.so")
    assert output.startswith("software\n")
    assert 'found no driver for OpenGL 3.3 (libNoSuchEGL.so not loaded). backend="software"' in output


def test_no_moderngl_is_an_error_that_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "moderngl", None)
    assert marey.Renderer(SIZE, backend="auto").backend == "software"
    with pytest.raises(ImportError, match=r'marey\[viewer\].*backend="software"'):
        marey.Renderer(SIZE, backend="opengl")


@pytest.mark.parametrize(
    ("driver", "chosen"),
    [
        ("llvmpipe (LLVM 15.0.6, 256 bits)", "software"),
        ("Apple Software Renderer", "software"),
        ("D3D12 (Microsoft Basic Render Driver)", "software"),
        ("NVIDIA GeForce RTX 3060/PCIe/SSE2", "opengl"),
        ("AMD Radeon RX 6600 (navi23, LLVM 15.0.6, DRM 3.49)", "opengl"),
    ],
)
def test_auto_takes_opengl_only_on_a_gpu(monkeypatch, driver, chosen):
    monkeypatch.setattr(shared_device(), "name", driver)
    assert marey.Renderer(SIZE, backend="auto").backend == chosen


def test_a_fault_in_the_driver_is_an_error_and_the_next_frame_is_whole(monkeypatch):
    renderer, scene = marey.Renderer(SIZE, backend="opengl"), still_life()
    good = renderer.render(scene)
    with monkeypatch.context() as patch:
        patch.setattr(moderngl.Context, "enable_only", lambda gl, flags: gl.enable_direct(0))
        with pytest.raises(RuntimeError, match=r'GL_INVALID_ENUM.*backend="software"'):
            renderer.render(scene)
    assert_same(renderer.render(scene), good, renderer.outputs)


@linux_only
def test_a_forked_child_gets_an_error_and_does_not_hang():
    program = """
import os
renderer, box = marey.Renderer((8, 8), backend="opengl"), marey.Mesh(marey.box(1))
renderer.render(box)
if not os.fork():
    renderer.render(box)
os.wait()
print(renderer.render(box).ids.max())
"""
    output = output_of(program)
    assert output.startswith("1\n")
    assert "do not survive a fork" in output


@linux_only
def test_plain_opengl_3_3_resolves_depth_as_finely():
    program = """
near, far = (marey.Mesh(marey.plane(size), position=(0, 0, height)) for size, height in [(9000, 0.02), (8000, 0)])
speck = marey.Mesh(marey.plane(1e-4), position=(0, 0, 999.999))
frame = marey.render(marey.Scene(far, near, speck), marey.Camera.perspective(0.7, position=(0, 0, 1000)), size=(33, 33),
                     backend="opengl")
print(frame.mask(far).any(), frame.node(frame.ids[16, 16]) is speck, round(float(frame.depth[0, 0]), 2))
"""
    oldest = {"MESA_GL_VERSION_OVERRIDE": "3.3", "MESA_EXTENSION_OVERRIDE": "-GL_ARB_clip_control"}
    assert output_of(program, **oldest) == "False True 999.98\n"


def test_threads_draw_at_once():
    def draw(number):
        scene = marey.Scene(marey.Mesh(marey.box(1), marey.Material(color=(number / 255, 0, 0), unlit=True)))
        return marey.render(scene, size=(16 + number % 3, 16), backend="opengl").rgb[8, 8, 0]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(draw, range(40, 60))) == list(range(40, 60))


@linux_only
def test_another_context_stays_current_and_untouched():
    theirs = moderngl.create_context(standalone=True, backend="egl")
    try:
        target = theirs.simple_framebuffer((1, 1))
        target.clear(1, 0, 1)
        assert marey.render(still_life(), size=SIZE, backend="opengl").ids.any()
        assert target.read() == b"\xff\x00\xff"
        assert theirs.error == "GL_NO_ERROR"
    finally:
        theirs.__exit__(None, None, None)
        theirs.release()


def test_moving_uploads_nothing_and_deforming_uploads_only_what_changed(made):
    renderer, scene = marey.Renderer(SIZE, backend="opengl", shadows=False), still_life()
    crate = scene.find("crate").geometry
    crate.positions = crate.positions * 1.1
    renderer.render(scene)
    count = len(made)
    scene.find("ball").position = (0, 0, 0.3)
    renderer.render(scene)
    assert len(made) == count
    crate.positions = crate.positions * 1.1
    renderer.render(scene)
    vertices = [thing().size // 12 for thing in made[count:] if isinstance(thing(), moderngl.Buffer)]
    assert vertices == [len(crate.positions)] * 2


def test_all_that_a_scene_and_its_renderer_uploaded_goes_with_them(made):
    marey.render(still_life(), size=SIZE, backend="opengl")
    assert len(made) > 20
    shared_device().run(gc.collect)
    assert [thing() for thing in made if thing() is not None] == []


def test_a_thousand_different_shapes_take_few_calls(monkeypatch):
    calls, render = [], moderngl.VertexArray.render
    monkeypatch.setattr(moderngl.VertexArray, "render", lambda *some, **more: calls.append(render(*some, **more)))
    places = np.random.default_rng(0).uniform(-5, 5, (1000, 3))
    scene = marey.Scene(*(marey.Mesh(marey.box(1 + at[0] / 10), position=at) for at in places))
    frame = marey.render(scene, size=(160, 120), backend="opengl", outputs="ids")
    assert len(np.unique(frame.ids)) > 200
    assert len(calls) < 10
