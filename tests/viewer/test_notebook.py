"""The real widget, in JupyterLab, worked through headless browsers at two pixels to a point.

They share one server, and those in Chromium share one page and one kernel.
"""

import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from viewer.conftest import PATIENCE
from viewer.lab import KERNEL, PANEL, Notebook, new_notebook, serve

pytestmark = pytest.mark.xdist_group("notebook")

MARKUP = "<img src=x id=injected>"
SETUP = f"""
import json, pathlib, sys, time, ipywidgets, marey
sys.path.append({str(Path(__file__).parent)!r})
import watched

def ball(color):
    return marey.Mesh(marey.sphere(1), marey.Material(color=color, unlit=True))

def wait_for(name):
    while not pathlib.Path(name).exists():
        time.sleep(0.02)
    pathlib.Path(name).unlink()
"""
STILL = "viewer = marey.view(marey.figure(), play=False, size=(400, 260))"
PLAYING = "viewer = marey.view(marey.figure(), size=(300, 200))"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("lab")


@pytest.fixture(scope="module")
def address(require, start_for_module, until, folder):
    require(modules=["anywidget", "jupyterlab"])
    return serve(start_for_module, until, folder)


@pytest.fixture(scope="module")
def chromium(require, address, folder, until):
    require(programs=["chromium"], modules=["playwright"])
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
        sharp = ["--force-device-scale-factor=2", "--window-size=1000,900"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[*offline, *sharp])
        page = browser.new_page(no_viewport=True)
        page.set_default_timeout(PATIENCE * 1000)
        yield ChromiumNotebook(page, address, new_notebook(folder, "chromium"), until)
        browser.close()


class ChromiumNotebook(Notebook):
    def __init__(self, page, address, file, until):
        super().__init__(page.evaluate, until)
        self.page, self.file, self.screens = page, file, page.locator(".marey-screen:visible")
        page.goto(address.format(name=file.stem))
        self.wait_for_kernel()

    def place(self, x, y):
        """Where a point of the viewer is in the page."""
        self.screens.scroll_into_view_if_needed()
        box = self.screens.bounding_box()
        return box["x"] + x, box["y"] + y


@pytest.fixture
def lab(chromium):
    chromium.execute(SETUP)
    yield chromium
    chromium.page.evaluate(f"{KERNEL}.interrupt()")  # in case a failed test has left it busy
    chromium.page.evaluate(f"(model => model.deleteCellRange(1, model.cells.length))({PANEL}.model.sharedModel)")
    chromium.run("import ipywidgets; ipywidgets.Widget.close_all()")


@pytest.fixture
def firefox(require, address, folder, until):
    """The system's own, through Selenium, since Playwright works only its own build."""
    require(programs=["firefox-esr", "geckodriver"], modules=["selenium"])
    from selenium import webdriver

    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr")
    options.add_argument("--headless")
    offline = {"network.dns.disabled": True, "network.proxy.type": 0}
    for name, value in (offline | {"layout.css.devPixelsPerPx": "2"}).items():
        options.set_preference(name, value)
    screen = os.environ | {"MOZ_HEADLESS_WIDTH": "2000", "MOZ_HEADLESS_HEIGHT": "1800"}
    with webdriver.Firefox(options, webdriver.FirefoxService(shutil.which("geckodriver"), env=screen)) as driver:
        driver.set_script_timeout(PATIENCE)
        driver.get(address.format(name=new_notebook(folder, "firefox").stem))
        yield driver


def middle(lab, index=0):
    pixels = lab.pixels(index)
    return pixels[pixels.shape[0] // 2, pixels.shape[1] // 2].tolist()


def test_orbit_pick_and_send_the_figure(lab, until, folder):
    def place(pixel):
        return lab.place(*(np.add(pixel, 0.5) / 2).tolist())

    def state():
        """What the viewer holds once it has taken every event so far."""
        (file := folder / "state.json").unlink(missing_ok=True)
        lab.page.keyboard.press("i")
        until(file.exists, "a report")
        return json.loads(file.read_text())

    mouse = lab.page.mouse
    lab.run("viewer = watched.watch(size=(640, 400))\nviewer")
    until(lambda: lab.pixels().shape == (800, 1280, 4), "a picture at the screen's resolution")
    mouse.click(*place((20, 20)))
    first = state()
    mouse.move(*lab.place(150, 150))
    mouse.down()
    mouse.move(*lab.place(100, 150), steps=3)
    mouse.up()
    turned = state()
    before, after = (complex(*each["forward"][:2]) for each in (first, turned))
    assert np.angle(after / before) == pytest.approx(50 * 0.007)

    mouse.click(*place(turned["head"]))
    assert state()["selection"] == "head"
    mouse.click(*place(turned["goal"]), button="right")
    until(lambda: not state()["moving"], "the figure to stop")
    arrived = state()
    assert arrived["off_goal"] < 0.03
    mouse.wheel(0, -100)
    until(lambda: np.dot(np.subtract(state()["eye"], arrived["eye"]), arrived["forward"]) > 0.1, "a zoom")

    lab.run("viewer.subject.find('head').children[0].material.color = 'blue'\nviewer.selection = None", cell=1)
    expected = lab.value("viewer.frame.rgb[:150:3, ::3].tolist()")
    until(
        lambda: np.array_equal(lab.pixels()[:150:3, :750:3, :3], np.array(expected)[:, :250]), "the edit, without loss"
    )
    assert lab.screens.count() == 1


def test_it_comes_back_and_k_still_prints(lab):
    lab.run(PLAYING)
    lab.wait_for_motion()
    lab.page.evaluate(f"{KERNEL}.reconnect()")
    lab.wait_for_motion()

    lab.command("docmanager:save")
    lab.page.evaluate(f"{PANEL}.dispose()")
    lab.screens.wait_for(state="detached")
    lab.command("docmanager:open", path=lab.file.name)
    lab.wait_for_motion()

    lab.page.reload()
    lab.wait_for_kernel()
    lab.wait_for_motion()
    lab.screens.click(position={"x": 5, "y": 5})
    lab.page.keyboard.press("k")
    lab.page.locator(".marey-log", has_text=re.compile("--eye .* --size 600x400")).wait_for()


def test_only_the_viewer_that_shows_calls_on_frame(lab, until):
    """Nothing moves, so no unanswered picture can be what stops the old viewers."""
    cell = """
callers = []
viewer = marey.view(ball("red"), size=(200, 100), on_frame=lambda caller, dt: callers.append(caller))"""
    for _ in range(3):
        lab.run(cell)
        until(lambda: lab.value("len(callers)") > 10, "some frames")
        assert lab.value("set(callers) == {viewer}")


def test_it_shows_while_the_kernel_is_busy_and_then_goes_on(lab, until, folder):
    lab.run("viewer = marey.view(ball('red'), size=(200, 100))\nwait_for('go')", wait=False)
    until(lambda: middle(lab) == [255, 0, 0, 255], "a picture")
    lab.page.get_by_text("Waiting for the kernel").wait_for()
    (folder / "go").touch()
    lab.page.get_by_text("Waiting for the kernel").wait_for(state="detached")
    until(lambda: lab.pixels().shape == (200, 400, 4), "a picture at the screen's resolution")


def test_a_loop_shows_its_pictures(lab, until, folder):
    loop = """
with marey.view(ball("red"), block=False, size=(200, 100)) as viewer:
    while viewer.update() and not pathlib.Path("stop").exists():
        viewer.subject.material.color = "lime" if pathlib.Path("green").exists() else "red"
"""
    lab.run(loop, wait=False)
    until(lambda: middle(lab) == [255, 0, 0, 255], "the loop's picture")
    (folder / "green").touch()
    until(lambda: middle(lab) == [0, 255, 0, 255], "the loop's edit")
    (folder / "stop").touch()
    assert lab.value("viewer.is_open")


def test_what_callbacks_print_or_raise_shows_as_text(lab):
    lab.run(f"def fail(*_):\n    print({MARKUP!r})\n    raise ValueError({MARKUP!r})\n{STILL}")
    lab.execute("viewer.on_frame = fail")
    lab.page.locator(".marey-log", has_text=f"ValueError: {MARKUP}").wait_for()
    assert lab.page.locator(".marey-log").text_content().startswith(f"{MARKUP}\nTraceback")
    assert (lab.page.locator("#injected").count(), lab.value("viewer.on_frame")) == (0, None)


def test_the_compiler_is_announced(lab, folder):
    """The kernel is new to Numba whatever the cache holds, and the viewer stays busy until the notice is seen."""
    lab.execute("import numba\nslow = lambda *_: (numba.njit(lambda: 1)(), wait_for('go'))")
    lab.run("viewer = marey.view(ball('red'), size=(400, 200), on_key=slow)")
    lab.screens.click(position={"x": 5, "y": 5})
    lab.page.keyboard.press("z")
    lab.page.get_by_text("Compiling for this machine").wait_for()
    (folder / "go").touch()
    lab.page.get_by_text("Compiling for this machine").wait_for(state="detached")


def test_it_takes_its_own_keys_and_leaves_the_rest(lab, until):
    keyboard, cells = lab.page.keyboard, lab.page.locator(".jp-Cell")
    lab.run(f"{STILL}  # to be saved")
    until(lambda: lab.pixels().shape == (520, 800, 4), "a picture")
    lab.screens.click(position={"x": 5, "y": 5})
    for key in "ArrowRight", "a":  # The notebook's own A adds a cell.
        for _ in range(4):
            keyboard.down(key)
        keyboard.up(key)
    until(lambda: lab.value("viewer.show_axes"), "the keys")
    keyboard.press("Control+s")
    until(lambda: "to be saved" in lab.file.read_text(), "the notebook to be saved")
    assert lab.value("viewer.player.time") == pytest.approx(4 / 30)
    assert (lab.value("[viewer.show_axes, viewer.renderer.shadows]"), cells.count()) == ([True, True], 1)

    lab.screens.click(position={"x": 5, "y": 5})
    keyboard.press("b")
    cells.nth(1).wait_for()
    lab.execute("old = viewer; viewer.on_key = print")
    lab.screens.click(position={"x": 5, "y": 5})
    keyboard.press("Shift+Enter")
    until(lambda: lab.value("viewer is not old"), "the cell to run")


@pytest.mark.parametrize("cell", [0, 1])
def test_viewers_in_a_box_show_once_each(lab, until, cell):
    make = "viewers = [marey.view(ball(color), size=(600, 200)) for color in ('red', 'blue')]\n"
    if cell:
        lab.run(make)
    lab.run(make * (not cell) + "ipywidgets.HBox([each.canvas for each in viewers])", cell=cell)
    boxed = lab.page.locator(".widget-hbox .marey-screen:visible")
    until(lambda: (lab.screens.count(), boxed.count()) == (2, 2), "two viewers")
    until(lambda: [middle(lab, 0), middle(lab, 1)] == [[255, 0, 0, 255], [0, 0, 255, 255]], "their pictures")
    left, right = (each.bounding_box() for each in boxed.all())
    assert left["y"] == right["y"]
    assert left["x"] + left["width"] <= right["x"] < 1000 - right["width"]
    if cell:
        lab.run("", cell=1)
        until(lambda: (lab.screens.count(), boxed.count()) == (2, 0), "the viewers to go back")


def test_the_timeline_can_be_dragged_on_a_phone(lab, until):
    lab.run("viewer = marey.view(marey.figure(), play=False)")
    session = lab.page.context.new_cdp_session(lab.page)
    phone = {"width": 390, "height": 800, "deviceScaleFactor": 3, "mobile": False}
    session.send("Emulation.setDeviceMetricsOverride", phone)

    def fitted():
        box = lab.screens.bounding_box()
        return box["width"] < 390 and lab.pixels().shape[1] == round(3 * box["width"]) and box

    box = until(fitted, "a picture that fits")
    lab.page.mouse.move(*lab.place(40, box["height"] - 59))
    lab.page.mouse.down()
    lab.page.mouse.move(*lab.place(box["width"] - 20, 50))
    lab.page.mouse.up()
    until(lambda: lab.value("viewer.player.time") == 4, "the end of the clip")
    session.send("Emulation.clearDeviceMetricsOverride")


def test_it_says_when_its_kernel_has_gone(lab, until):
    lab.run(STILL)
    until(lambda: lab.pixels().shape == (520, 800, 4), "a picture")
    lab.page.evaluate(f"{KERNEL}.restart()")
    lab.page.get_by_text("kernel has stopped").wait_for()


def test_in_firefox(firefox, until):
    from selenium.webdriver import ActionChains, Keys
    from selenium.webdriver.common.actions.wheel_input import ScrollOrigin

    lab = Notebook(lambda script, argument: firefox.execute_script(f"return ({script})(arguments[0])", argument), until)
    lab.wait_for_kernel()
    lab.execute(SETUP)
    lab.run(PLAYING)
    lab.wait_for_motion()
    lab.command("docmanager:save")
    firefox.refresh()
    lab.wait_for_kernel()
    lab.wait_for_motion()
    assert lab.pixels().shape == (400, 600, 4)

    screen = firefox.find_element("class name", "marey-screen")
    before = complex(*lab.value("viewer.camera.forward[:2].tolist()"))
    drag = ActionChains(firefox).move_to_element(screen).click_and_hold().move_by_offset(-50, 0).release()
    drag.send_keys(Keys.HOME, Keys.RIGHT, "k").perform()
    until(lambda: "--time 0.0333" in firefox.find_element("class name", "marey-log").text, "the flags")
    after = complex(*lab.value("viewer.camera.forward[:2].tolist()"))
    assert np.angle(after / before) == pytest.approx(50 * 0.007)

    eye = lab.value("viewer.camera.position.tolist()")
    ActionChains(firefox).scroll_from_origin(ScrollOrigin.from_element(screen), 0, -100).perform()
    until(lambda: lab.value("viewer.camera.position.tolist()") != eye, "a zoom")
    lab.execute("old = viewer")
    ActionChains(firefox).key_down(Keys.SHIFT).send_keys(Keys.ENTER).key_up(Keys.SHIFT).perform()
    until(lambda: lab.value("viewer is not old"), "the cell to run")
