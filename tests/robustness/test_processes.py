import multiprocessing

import pytest
from platforms import needs_fork
from robustness.processes import run
from robustness.subjects import SIZE, draw, scene

import marey

FORK = """
    import os, threading, time, traceback, warnings
    warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)

    def in_child(function):
        if not (child := os.fork()):
            try:
                print(function(), flush=True)
            except BaseException:
                traceback.print_exc()
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0
"""


@needs_fork
def test_forks_before_after_and_during_rendering_draw_the_same_pixels():
    script = """
        import marey
        from robustness.subjects import SIZE, draw, scene
        subject, renderer = scene(), marey.Renderer(SIZE, threads=3)
        in_child(lambda: draw(subject, renderer))
        print(draw(subject, renderer), flush=True)
        in_child(lambda: draw(subject, renderer))

        def work():
            while True:
                draw(subject, renderer), draw(other)

        other = scene()
        threading.Thread(target=work, daemon=True).start()
        for _ in range(10):
            time.sleep(0.01)
            in_child(lambda: f"{draw(subject, renderer)} {draw(other)}")
    """
    assert run(FORK, script).split() == [draw()] * 23


@pytest.mark.parametrize("moment", [("numba", "<module>"), ("numba.core.compiler", "compile_extra")])
@needs_fork
def test_a_fork_waits_for_a_thread_that_imports_or_compiles(tmp_path, moment):
    script = f"""
        import sys, marey

        def pause(frame, event, _):
            if (frame.f_globals.get("__name__"), frame.f_code.co_name) == {moment}:
                sys.setprofile(None)
                arrived.set()
                time.sleep(0.2)

        def last_place():
            return marey.NodeGroup([marey.Node(position=(x, 0, 0)) for x in range(200)]).world_matrices[-1, 0, 3]

        arrived = threading.Event()
        threading.Thread(target=lambda: (sys.setprofile(pause), last_place())).start()
        arrived.wait()
        in_child(last_place)
    """
    assert run(FORK, script, MAREY_CACHE_DIR=tmp_path) == "199.0"


@needs_fork
def test_a_fork_waits_for_a_frame_that_another_thread_is_drawing():
    script = """
        import marey

        class Slow(marey.Node):
            def walk(self, **options):
                with library_lock:
                    arrived.set()
                    time.sleep(0.2)
                return super().walk(**options)

        arrived, library_lock = threading.Event(), threading.Lock()
        threading.Thread(target=marey.Renderer((8, 8)).capture, args=[Slow()]).start()
        arrived.wait()
        in_child(library_lock.locked)
    """
    assert run(FORK, script) == "False"


@needs_fork
def test_a_fork_inherits_no_lock_of_a_cached_property():
    script = """
        import marey
        from marey.scene.material import Material

        class Slow(Material):
            def __getattribute__(self, name):
                if name == "roughness" and threading.current_thread().daemon:
                    arrived.set()
                    time.sleep(1000)
                return super().__getattribute__(name)

        arrived, slow = threading.Event(), Slow()
        threading.Thread(target=lambda: slow.frozen, daemon=True).start()
        arrived.wait()
        in_child(lambda: Material(roughness=0.25).frozen.roughness)
    """
    assert run(FORK, script) == "0.25"


def test_a_spawned_worker_draws_the_same_pixels(monkeypatch, request):
    monkeypatch.syspath_prepend(request.path.parents[1])
    subject, renderer = scene(), marey.Renderer(SIZE)
    expected = draw(subject, renderer)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.starmap(draw, [(), (subject, renderer)]) == [expected] * 2


def test_importing_marey_loads_no_large_library_but_numpy():
    script = """
        import sys
        before = set(sys.modules)
        import marey
        marey.Node(position=(1, 2, 3)).world_matrix, marey.rotate((0, 0, 1), 1)((1, 0, 0))
        loaded = {name.partition(".")[0] for name in sys.modules.keys() - before}
        print(*sorted(name for name in loaded - sys.stdlib_module_names if "cython" not in name))
    """
    assert run(script) == "marey numpy typing_extensions"
