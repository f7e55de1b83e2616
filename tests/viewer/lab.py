"""JupyterLab on loopback, and a notebook in it, for any browser."""

import ast
import base64
import io
import json
import os
import secrets
import sys

import numpy as np
from PIL import Image

PANEL = "window.jupyterapp?.shell.currentWidget"
KERNEL = f"{PANEL}.sessionContext.session.kernel"


def serve(start, until, folder):
    """Start a server, and give the address of a notebook in `folder`, with a {name} to fill in."""
    homes = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
    token = secrets.token_hex()
    start(
        *(sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"),
        # Left to itself, the server asks the internet for news, updates and extensions.
        *("--LabApp.news_url=None", "--LabApp.extension_manager=readonly", "--expose-app-in-browser"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--ServerApp.jpserver_extensions=jupyter_lsp=False",  # whose search for language servers is slow
        env=os.environ | dict.fromkeys(homes, str(folder / "jupyter")) | {"JUPYTER_TOKEN": token},
        cwd=folder,
    )
    found = until(lambda: [text for file in folder.glob("*/jpserver-*.json") if (text := file.read_text())], "a lab")
    return f"{json.loads(found[0])['url']}doc/workspaces/{{name}}/tree/{{name}}.ipynb?token={token}"


def new_notebook(folder, name):
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    notebook = {"cells": [], "metadata": kernel, "nbformat": 4, "nbformat_minor": 5}
    (file := folder / f"{name}.ipynb").write_text(json.dumps(notebook))
    return file


class Notebook:
    """The notebook that is open in a page. `evaluate` calls a JavaScript function there, with one argument."""

    def __init__(self, evaluate, until):
        self.evaluate, self.until = evaluate, until

    def wait_for_kernel(self):
        is_connected = f"{PANEL}?.sessionContext?.session?.kernel?.connectionStatus == 'connected'"
        is_ready = f"() => {is_connected} && !document.getElementById('jupyterlab-splash')"
        self.until(lambda: self.evaluate(is_ready, None), "a kernel")

    def command(self, name, **arguments):
        self.evaluate("async ([name, args]) => { await jupyterapp.commands.execute(name, args) }", [name, arguments])

    def run(self, source, *, cell=0, wait=True):
        """Put code in a cell, which may be a new one at the end, and run it."""
        script = f"""async ([source, index, wait]) => {{
            const notebook = {PANEL}.content, shared = notebook.model.sharedModel;
            if (index == shared.cells.length) shared.addCell({{ cell_type: "code" }});
            shared.cells[index].setSource(source);
            notebook.activeCellIndex = index;
            notebook.deselectAll();
            const finished = jupyterapp.commands.execute("notebook:run-cell");
            if (wait) await finished;
            return shared.cells[index].outputs.filter(output => output.output_type == "error");
        }}"""
        assert not self.evaluate(script, [source, cell, wait])

    def execute(self, code, expression="None"):
        """Run code outside any cell, and give the value of an expression, by way of JSON."""
        request = {"code": code, "silent": True, "user_expressions": {"it": f"__import__('json').dumps({expression})"}}
        reply = self.evaluate(f"async code => (await {KERNEL}.requestExecute(code).done).content", request)
        assert reply["status"] == reply["user_expressions"]["it"]["status"] == "ok", reply
        return json.loads(ast.literal_eval(reply["user_expressions"]["it"]["data"]["text/plain"]))

    def value(self, expression):
        return self.execute("", expression)

    def pixels(self, index=0):
        """What the canvas of a viewer that shows holds, as RGBA, once there is one."""
        script = """index => [...document.querySelectorAll(".marey-picture")]
            .filter(canvas => canvas.checkVisibility())[index]?.toDataURL()"""
        url = self.until(lambda: self.evaluate(script, index), "a viewer")
        return np.asarray(Image.open(io.BytesIO(base64.b64decode(url.split(",")[1]))).convert("RGBA")).astype(int)

    def wait_for_motion(self):
        """Wait for more pictures than can ever be in flight."""
        seen = set()
        self.until(lambda: seen.add(self.pixels().tobytes()) or len(seen) > 5, "the picture to go on changing")
