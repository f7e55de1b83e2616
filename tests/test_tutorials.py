"""The notebooks run in Jupyter, where their own assertions check them."""

import re
from pathlib import Path

import nbclient
import nbformat
import pytest

NOTEBOOKS = sorted(Path(__file__).parents[1].glob("docs/tutorials/*.ipynb"))


def outputs_of(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def with_answers(cells):
    """Each exercise as it is set, and then again with its answer."""
    for cell, following in zip(cells, [*cells[1:], cells[0]], strict=True):
        yield cell
        if answer := re.match(r"<details>.*```python(.*)```", following.source, re.DOTALL):
            yield nbformat.v4.new_code_cell(answer[1] + cell.source[cell.source.index("check(") :])


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_tutorial_runs_and_shows_a_video_inline(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    assert not outputs_of(notebook), "clear the outputs before committing"

    notebook.cells = list(with_answers(notebook.cells))
    nbclient.execute(notebook, cwd=tmp_path, timeout=600)
    outputs = outputs_of(notebook)
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    verdicts = [output.text for output in outputs if output.get("text") in ("Right.\n", "Not yet.\n")]
    assert verdicts == ["Not yet.\n", "Right.\n"] * 2
    assert any("data:video/mp4" in output.get("data", {}).get("text/html", "") for output in outputs)
    for output in outputs:
        shown = output.get("data", {})
        assert "image/png" in shown or not shown.get("text/plain", "").startswith("<Frame")
