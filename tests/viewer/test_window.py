"""The real window, on a virtual screen, worked by xdotool."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import ImageGrab

import marey

NO_DISPLAY = {name: value for name, value in os.environ.items() if not name.endswith(("DISPLAY", "SESSION_TYPE"))}
IMPORT = f"import sys; sys.path.append({str(Path(__file__).parent)!r}); import watched; "


class Screen:
    def __init__(self, display, folder, start, until):
        self.display, self.folder, self.start, self.until = display, folder, start, until
        self.environment = NO_DISPLAY | {"DISPLAY": display}

    def open(self, *arguments, **options):
        options |= {"env": self.environment, "cwd": self.folder, "stdout": -1}
        self.process = self.start(sys.executable, *arguments, **options)
        self.window = self.when(lambda: self.do("search", "--onlyvisible", "--name", "marey").strip(), "a window")
        self.do("windowmove", self.window, 0, 0, "windowfocus", "--sync", self.window, "mousemove", 200, 200)

    def when(self, condition, what):
        def checked():
            assert self.process.poll() is None, f"the viewer ended before {what}"
            return condition()

        return self.until(checked, what)

    def do(self, *words):
        return subprocess.run(
            ["xdotool", *map(str, words)], env=self.environment, capture_output=True, text=True
        ).stdout

    def click(self, pixel, button):
        self.do("mousemove", *map(round, pixel), "click", button)

    def state(self):
        """What the viewer holds once it has taken every event so far."""
        (file := self.folder / "state.json").unlink(missing_ok=True)
        self.do("key", "i")
        self.when(file.exists, "a report")
        return json.loads(file.read_text())

    def pixels(self):
        return np.asarray(ImageGrab.grab(xdisplay=self.display)).astype(int)

    def close(self):
        self.do("keydown", "ctrl", "key", "q", "keyup", "ctrl")
        output, _ = self.process.communicate(timeout=60)
        assert self.process.returncode == 0
        return output


@pytest.fixture
def screen(require, lacking, start, until, tmp_path):
    require(programs=["Xvfb", "xdotool"], modules=["glfw"])
    server = start("Xvfb", "-displayfd", "1", "-screen", "0", "1400x1000x24", "-noreset", stdout=-1, stderr=-3)
    screen = Screen(f":{server.stdout.readline().strip()}", tmp_path, start, until)
    probe = "import glfw; assert glfw.init() and glfw.create_window(9, 9, '', None, None)"
    if subprocess.run([sys.executable, "-c", probe], env=screen.environment, capture_output=True).returncode:
        lacking("Xvfb has no OpenGL driver: install Mesa")
    return screen


def test_orbit_pick_and_send_the_figure(screen):
    screen.open("-c", IMPORT + "watched.watch(size=(640, 480))")
    first = screen.state()
    assert first["size"] == [640, 480]
    screen.when(lambda: screen.pixels()[2, 2].tolist() == first["corner"], "the picture, the right way up")

    screen.do("mousemove", 100, 200, "mousedown", 1, "mousemove", 80, 200, "mousemove", 50, 200, "mouseup", 1)
    turned = screen.state()
    before, after = (complex(*state["forward"][:2]) for state in (first, turned))
    assert np.angle(after / before) == pytest.approx(50 * 0.007)
    assert turned["selection"] is None

    screen.click(turned["head"], 4)
    zoomed = screen.state()
    assert np.dot(np.subtract(zoomed["eye"], turned["eye"]), turned["forward"]) > 0.1
    assert zoomed["head"] == pytest.approx(turned["head"], abs=1)
    screen.click(turned["head"], 5)

    screen.click(turned["head"], 1)
    picked = screen.state()
    assert picked["selection"] == "head"
    screen.when(lambda: screen.pixels()[20, 200].max() < 80, "the selection's card")

    screen.click(picked["goal"], 3)
    screen.when(lambda: not screen.state()["moving"], "the figure to stop")
    assert screen.state()["off_goal"] < 0.02

    screen.do("windowsize", screen.window, 901, 613)
    screen.when(lambda: screen.state()["size"] == [901, 613], "the new size")
    screen.when(lambda: screen.pixels()[595, 450].max() in range(20, 80), "the timeline at the new bottom")
    screen.close()


def test_the_command_on_a_high_dpi_screen(screen, require):
    require(programs=["xprop"])
    resource = ["xprop", "-root", "-f", "RESOURCE_MANAGER", "8s", "-set", "RESOURCE_MANAGER", "Xft.dpi: 192"]
    subprocess.run(resource, env=screen.environment, check=True)
    screen.open("-m", "marey", "view", "--size", "600x400")
    screen.when(lambda: screen.pixels()[800 - 2 * 48, 600].max() in range(20, 80), "a timeline twice as tall")
    screen.click((1200 - 2 * 32, 800 - 2 * 32), 1)
    screen.when(lambda: np.median(screen.pixels()[200:600, 200:1000]) < 80, "the help, from its button")
    screen.do("key", "Home", "key", "k")
    flags = screen.process.stdout.readline()
    assert flags.startswith("--eye ")
    assert flags.endswith("--size 1200x800 --clip 1 --time 0\n")
    screen.process.send_signal(signal.SIGINT)
    assert screen.process.wait(60) == 130


def test_a_simulation_keeps_control(screen, backend):
    script = f"""
import marey
ball, steps = marey.Mesh(marey.sphere(1), marey.Material(color="red", unlit=True)), 0
with marey.view(ball, block=False, size=(300, 200), backend={backend!r}) as viewer:
    while viewer.update():
        steps += 1
        if steps == 1000:
            ball.material.color = "blue"
print(steps > 1000)
"""
    screen.open("-c", script)
    screen.when(lambda: screen.pixels()[100, 150].tolist() == [0, 0, 255], "the loop's edit")
    assert screen.close() == "True\n"


def test_the_compiler_is_announced(screen):
    script = """
import marey, numba, sys
ball = marey.Mesh(marey.sphere(1), marey.Material(color="white", unlit=True))
marey.view(ball, size=(400, 300), on_key=lambda *_: (numba.njit(lambda: 1)(), sys.stdin.readline()))
"""
    screen.open("-c", script, stdin=-1)
    screen.when(lambda: screen.pixels()[15, 200].max() > 150, "the picture")
    screen.do("key", "z")
    screen.when(lambda: screen.pixels()[15, 200].max() < 80, "the notice")
    screen.process.stdin.write("\n")
    screen.process.stdin.flush()
    screen.when(lambda: screen.pixels()[15, 200].max() > 150, "the notice to go")
    screen.close()


def test_no_display_names_the_way_out(require):
    require(modules=["glfw"])
    if sys.platform != "linux":
        pytest.skip("only Linux can be without a display")
    command = [sys.executable, "-m", "marey", "view"]
    result = subprocess.run(command, env=NO_DISPLAY | {"XDG_SESSION_TYPE": "x11"}, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.startswith("Error: cannot open a window: there is no display")
    assert "marey render" in result.stderr


@pytest.mark.parametrize(
    ("in_notebook", "module", "extra"), [(False, "glfw", "viewer"), (True, "anywidget", "notebook")]
)
def test_a_missing_extra_is_named(monkeypatch, in_notebook, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.setattr("marey.viewer.opening._in_notebook", lambda: in_notebook)
    with pytest.raises(ImportError, match=rf'{module}.*pip install "marey\[{extra}\]".*marey render'):
        marey.view()
