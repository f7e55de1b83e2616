"""Rows as Markdown, and the generated parts of docs/performance.md."""

import os
import platform
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from timing import Result, Row

PAGE = Path(__file__).resolve().parents[1] / "docs" / "performance.md"
HEADER = "| Case | marey | Peer | Ratio | Target |\n| --- | ---: | --- | ---: | --- |"
CHARTED = ("frames", "antialiased", "models", "video", "views")

NOISE = 0.05
"""A ratio that is short by less than this share is no shortfall."""

_OTHER_PROGRAMS = re.compile("MuJoCo|OpenGL|OSMesa|SciPy|OpenCV|Numba|Blender|Cycles|embreex|smplx|pyrender|numpy")
_PACKAGES = (
    "numpy numba av moderngl mujoco pyrender moviepy panda3d pygfx scipy opencv-python-headless bvhio pin yourdfpy"
)
_BLOCK = r"(<!-- {} -->\n)(.*?)(<!-- end -->)"
_MEASURED = re.compile(r"^\| (.*) \| .* \| (.*): .* \| ([\d.]+)x \| (.*)\|$", re.MULTILINE)


def line(row: Row) -> str:
    target = "" if row.target is None else f"{row.target:.2g}x"
    if row.trouble:
        return f"| {row.case} | | {row.trouble} | | {target} |"
    if row.target is not None and row.ratio < row.target:
        target += ", missed"
    ours, theirs = _amount(row.ours, row.unit), _amount(row.peer, row.unit)
    return f"| {row.case} | {ours} | {row.peer.name}: {theirs} | {_digits(row.ratio)}x | {target} |"


def _amount(result: Result, unit: str) -> str:
    value = result.value
    if unit == "s" and value < 1:
        value, unit = (value * 1e3, "ms") if value >= 1e-3 else (value * 1e6, "µs")
    return f"{_digits(value)} {unit}"


def _digits(value: float) -> str:
    return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def rewrite(page: Path, groups: Mapping[str, Iterable[Row]]) -> None:
    """Replace the tables of `groups`. The summary and the chart are read from the page, so they cover all groups."""
    text = page.read_text("utf-8")
    for name, rows in groups.items():
        text = _replaced(text, name, "\n".join([HEADER, *map(line, rows)]))
    text = _replaced(text, "shortfalls", "")
    shortfalls = [
        f"| {case} | {peer} | {ratio}x | {target.removesuffix(', missed')} |"
        for case, peer, ratio, target in ((cell.strip() for cell in row) for row in _MEASURED.findall(text))
        if _falls_short(peer, float(ratio), target)
    ]
    summary = "\n".join(["| Case | Beside | Ratio | Target |\n| --- | --- | ---: | ---: |", *shortfalls])
    text = _replaced(_replaced(text, "shortfalls", summary), "machine", machine())
    charted = {name: _MEASURED.findall(re.search(_BLOCK.format(name), text, re.DOTALL)[2]) for name in CHARTED}
    _chart(charted, page.parent / "images" / "performance.svg")
    page.write_text(text, "utf-8")


def _falls_short(peer: str, ratio: float, target: str) -> bool:
    least = float(target.partition("x")[0] or 0)
    return ratio < (1 - NOISE) * max(least, bool(_OTHER_PROGRAMS.search(peer)))


def _replaced(text: str, name: str, content: str) -> str:
    return re.sub(_BLOCK.format(name), lambda block: f"{block[1]}\n{content}\n\n{block[3]}", text, flags=re.DOTALL)


def machine() -> str:
    facts = dict(re.findall(r"^(.*?)\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    processor = facts.get("model name", platform.machine()) + " with AVX-512" * ("avx512f" in facts.get("flags", ""))
    versions = []
    for package in _PACKAGES.split():
        with suppress(metadata.PackageNotFoundError):
            versions.append(f"{package} {metadata.version(package)}")
    return (
        f"- {len(os.sched_getaffinity(0))} cores of {processor}, {platform.freedesktop_os_release()['PRETTY_NAME']}.\n"
        f"- Python {platform.python_version()}, {', '.join(versions)}."
    )


def _chart(groups: Mapping[str, list[tuple[str, ...]]], path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    bars = [
        (f"{case}  ·  {peer}", float(ratio), ("#2a6fb0", "#7fb0dc")[number % 2])
        for number, rows in enumerate(groups.values())
        for case, peer, ratio, _ in rows
        if not case.startswith(("Size", "Geometric"))
    ]
    if not bars:
        return
    labels, ratios, colors = zip(*bars, strict=True)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "marey", "font.size": 9}):
        figure = Figure((7.5, 0.6 + 0.21 * len(bars)), layout="constrained")
        axes = figure.subplots()
        axes.bar_label(axes.barh(labels, ratios, 0.7, color=colors), fmt="%.1fx", padding=3)
        axes.axvline(1, color="black", linewidth=0.8)
        axes.set(ylim=(len(bars) - 0.4, -0.6), xlim=(0, 1.1 * max(ratios)))
        axes.set_xticks([1], ["peer"])
        axes.set_title("Times as fast as the peer", loc="left", fontweight="bold")
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0)
        figure.savefig(path, metadata={"Date": None})
