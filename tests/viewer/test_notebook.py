"""The real widget, in JupyterLab on loopback, worked through headless Chromium."""

import io
import json
import os
import secrets
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

MARKUP = "<img src=x id=injected>"
CELLS = [
    f"import sys; sys.path.append({str(Path(__file__).parent)!r}); import watched\nwatched.watch(size=(640, 400))",
    f"viewer = _\nviewer.subject.name = {MARKUP!r}\nviewer.subject.find('head').children[0].material.color = 'blue'",
    """import marey, pathlib
viewer.close()
ball = marey.Mesh(marey.sphere(1), marey.Material(color="red", unlit=True))
with marey.view(ball, block=False, size=(300, 200)) as v:
    while v.update() and not pathlib.Path("stop").exists():
        ball.material.color = "lime" if pathlib.Path("green").exists() else "red"
v.on_frame = lambda *_: 1 / 0""",
]


@pytest.fixture
def lab(require, start, until, tmp_path):
    """A page that shows a notebook of `CELLS`, with its kernel ready."""
    require(programs=["chromium"], modules=["anywidget", "jupyterlab", "playwright", "rendercanvas", "simplejpeg"])
    from playwright.sync_api import sync_playwright

    cells = [{"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": 0, "source": s} for s in CELLS]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    notebook = {"cells": cells, "metadata": kernel, "nbformat": 4, "nbformat_minor": 4}
    (tmp_path / "view.ipynb").write_text(json.dumps(notebook))
    folders = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
    token = secrets.token_hex()
    start(
        *(sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"),
        # Left to itself, the server asks the internet for news, updates and extensions.
        *("--LabApp.news_url=None", "--LabApp.extension_manager=readonly", "--expose-app-in-browser"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        env=os.environ | dict.fromkeys(folders, str(tmp_path / "jupyter")) | {"JUPYTER_TOKEN": token},
        cwd=tmp_path,
    )
    found = until(lambda: [text for file in tmp_path.glob("*/jpserver-*.json") if (text := file.read_text())], "a lab")
    with sync_playwright() as playwright:
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
        sharp = ["--force-device-scale-factor=2", "--window-size=1200,900"]  # an emulated factor resizes nothing
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[*offline, *sharp])
        page = browser.new_page(no_viewport=True)
        page.set_default_timeout(90_000)
        page.goto(f"{json.loads(found[0])['url']}lab/tree/view.ipynb?token={token}")
        page.wait_for_function("window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'")
        yield page
        browser.close()


def test_orbit_pick_and_send_the_figure(lab, until, tmp_path):
    def run_cell(index):
        lab.locator(".jp-CodeCell .cm-content").nth(index).click()
        lab.keyboard.press("Control+Enter")

    def pixels():
        return np.asarray(Image.open(io.BytesIO(picture.screenshot())).convert("RGB")).astype(int)

    def place(pixel):
        box = picture.bounding_box()
        return box["x"] + (pixel[0] + 0.5) / 2, box["y"] + (pixel[1] + 0.5) / 2

    def state():
        """What the viewer holds once it has taken every event so far."""
        (file := tmp_path / "state.json").unlink(missing_ok=True)
        lab.wait_for_selector(".renderview-wrapper.has-focus")
        lab.keyboard.press("i")
        until(file.exists, "a report")
        return json.loads(file.read_text())

    run_cell(0)
    picture = lab.locator(".renderview-wrapper img")
    until(lambda: picture.evaluate("image => image.naturalWidth") > 1, "a picture")
    lab.mouse.click(*place((20, 20)))
    first = state()
    assert first["size"] == [1280, 800]

    lab.mouse.move(*place((300, 300)))
    lab.mouse.down()
    lab.mouse.move(*place((200, 300)), steps=3)
    lab.mouse.up()
    turned = state()
    before, after = (complex(*each["forward"][:2]) for each in (first, turned))
    assert np.angle(after / before) == pytest.approx(50 * 0.007)

    lab.mouse.click(*place(turned["head"]))
    assert state()["selection"] == "head"
    lab.mouse.click(*place(turned["goal"]), button="right")
    until(lambda: not state()["moving"], "the figure to stop")
    assert state()["off_goal"] < 0.02
    lab.keyboard.press("k")
    lab.get_by_text("--size 1280x800").wait_for()

    assert not (pixels()[..., 2] - pixels()[..., 1] > 140).any()
    run_cell(1)
    until(lambda: ((seen := pixels())[..., 2] - seen[..., 1] > 140).sum() > 1000, "another cell's edit")
    assert pixels()[40, 200].max() < 80  # the card that holds the name
    assert (picture.count(), lab.locator("#injected").count()) == (1, 0)

    run_cell(2)  # a loop that keeps the kernel busy
    picture = lab.locator(".jp-CodeCell").nth(2).locator(".renderview-wrapper img")
    until(lambda: pixels()[200, 300, 1] < 20, "the loop's picture")
    (tmp_path / "green").touch()
    until(lambda: pixels()[200, 300, 0] < 20, "the loop's edit")
    (tmp_path / "stop").touch()
    lab.get_by_text("ZeroDivisionError").wait_for()
