"""The manual's code runs and its links lead somewhere. A block that cannot run is fenced as `py`, not `python`."""

import doctest
import importlib
import re
import shlex
from pathlib import Path

import pytest

from marey.cli.main import commands

ROOT = Path(__file__).parents[1]
PAGES = sorted(page.relative_to(ROOT).as_posix() for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")))
MODULES = sorted(
    ".".join(source.relative_to(ROOT / "src").with_suffix("").parts).removesuffix(".__init__")
    for source in ROOT.glob("src/**/*.py")
    if re.search(r"^ *>>> ", source.read_text("utf-8"), re.MULTILINE)
)
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_the_blocks_of_a_page_run_in_order(page):
    text, namespace = (ROOT / page).read_text("utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        if block[1] == "python":
            # The blank lines make a traceback give the line on the page.
            exec(compile("\n" * text.count("\n", 0, block.start(2)) + block[2], ROOT / page, "exec"), namespace)


@pytest.mark.parametrize("page", PAGES)
def test_the_links_of_a_page_lead_somewhere(page):
    page, broken = ROOT / page, []
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert not broken


@pytest.mark.parametrize("page", [page for page in PAGES if page != "docs/performance.md"])
def test_the_commands_and_flags_of_a_page_exist(page):
    flags = {
        name: {flag for option in command.params for flag in option.opts + option.secondary_opts} | {"--help"}
        for name, command in commands.commands.items()
    }
    assert set(re.findall(r"`(--[\w-]+)", prose(ROOT / page))) <= set().union(*flags.values())
    blocks = "".join(block[2] for block in BLOCK.finditer((ROOT / page).read_text("utf-8")) if block[1] == "sh")
    for line in re.findall(r"^marey (.*)", blocks.replace("\\\n", ""), re.MULTILINE):
        name, *words = shlex.split(line, comments=True)
        assert {word for word in words if word.startswith("--")} <= flags[name], line


@pytest.mark.parametrize("module", MODULES)
def test_the_examples_in_docstrings_hold(module):
    outcome = doctest.testmod(importlib.import_module(module))
    assert outcome.attempted
    assert not outcome.failed
