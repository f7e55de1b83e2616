import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from robustness.processes import run
from robustness.subjects import SIZE, draw, scene

import marey

THREADS = 6


@pytest.fixture
def eager_switching():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


@pytest.mark.parametrize("one_renderer", [False, True])
@pytest.mark.parametrize("one_scene", [False, True])
def test_threads_draw_the_same_pixels(eager_switching, one_scene, one_renderer):
    expected, together = draw(), threading.Barrier(THREADS)

    def work(subject, renderer):
        together.wait()
        return {draw(subject, renderer) for _ in range(2)}

    for _ in range(3):  # A scene's first picture fills its caches, which is where threads would collide.
        subjects = [scene()] * THREADS if one_scene else [scene() for _ in range(THREADS)]
        renderers = [marey.Renderer(SIZE, threads=2) if one_renderer else None] * THREADS
        with ThreadPoolExecutor(THREADS) as pool:
            assert set.union(*pool.map(work, subjects, renderers)) == {expected}


def test_threads_may_be_the_first_to_use_marey():
    script = """
        from concurrent.futures import ThreadPoolExecutor
        from robustness.subjects import draw
        print(*set(ThreadPoolExecutor(6).map(draw, [None] * 6)))
    """
    assert run(script) == draw()


def test_a_process_exits_while_daemons_render():
    script = """
        import threading, marey
        def work():
            renderer, robot = marey.Renderer((900, 700), threads=4), marey.figure()
            while renderer.render(robot):
                drawn.release()
        drawn = threading.Semaphore(0)
        for _ in range(2):
            threading.Thread(target=work, daemon=True).start()
        print(all(drawn.acquire() for _ in range(6)))
    """
    assert run(script) == "True"


def test_rendering_goes_on_after_the_main_thread_ends():
    script = """
        import atexit, threading
        from robustness.subjects import draw
        atexit.register(lambda: print(draw()))
        threading.Thread(target=lambda: (threading.main_thread().join(), print(draw()))).start()
    """
    assert run(script).split() == [draw()] * 2
