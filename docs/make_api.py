"""Rewrite docs/api.md from the public names' signatures and docstrings, and the stub that lists them for editors."""

import inspect
import re
import textwrap
from pathlib import Path
from pkgutil import resolve_name

import marey

INTRODUCTION = """# API reference

Every public name, reached as `marey.NAME`. [Conventions](conventions.md) has the axes, units and colour spaces. Points
are anything array-like, and a rotation is a `Quaternion` or a SciPy `Rotation`. `**placement` stands for the `name`,
`position`, `rotation` and `scale` of a [`Node`](#node). `python docs/make_api.py` rewrites this page from the source.
"""
# The heading and the pages for the names of these modules. The longest match wins.
TOPICS = {
    ("maths",): ("Maths", "scene-graph"),
    ("scene.graph", "scene.scene"): ("Scene graph", "scene-graph"),
    ("scene.cameras",): ("Cameras", "cameras"),
    ("scene",): ("Looks", "looks"),
    ("scene.helpers",): ("Helpers", "looks"),
    ("motion",): ("Motion", "motion people"),
    ("formats",): ("Files", "files logs people"),
    ("rendering",): ("Pictures", "rendering sensors"),
    ("video", "rendering.lineup", "rendering.chronophotograph"): ("Videos", "video"),
    ("batches", "warming"): ("Batches", "batches datasets deployment"),
    ("viewer",): ("Viewing", "viewer"),
}
# Types that users are handed, but never make.
GIVEN = """scene.cameras.intrinsics.Intrinsics rendering.multiview.Frames rendering.frame.Pick video.result.Video
    batches.running.Report viewer.events.Click"""
PUBLIC = [getattr(marey, name) for name in marey.__all__]
LISTED = PUBLIC + [resolve_name(f"marey.{name}") for name in GIVEN.split()]
# Members for marey's other layers.
JOB = "setup plan parts files draw ready swap install summaries summarise is_leftover unrecognised"
INTERNAL = {
    "Node": "revision",
    "Intrinsics": "from_opencv centred resized",
    "Geometry": "shape",
    "Material": "frozen",
    "Mesh": "shape deforms",
    "Skin": "on matrices",
    "Lines": "frozen",
    "Points": "frozen",
    "Label": "frozen",
    "Caption": "frozen",
    "Track": "slopes in_radians",
    "Noise": "applied",
    "Silhouette": "of within window",
    "Force": "largest over",
    "VideoJob": JOB,
    "DatasetJob": JOB,
}


def page():
    topics = {topic: [] for topic in TOPICS.values()}
    for thing in LISTED:
        homes = [(len(home), topic) for key, topic in TOPICS.items() for home in key if home in thing.__module__]
        topics[max(homes)[1]].append(thing)
    index, body = ["| Topic | Names |", "| --- | --- |"], []
    for (title, pages), things in topics.items():
        names = ", ".join(f"`{thing.__name__}`" if inspect.isfunction(thing) else link(thing) for thing in things)
        index.append(f"| [{title}](#{title.lower().replace(' ', '-')}) | {names} |")
        body += [f"## {title}", f"See {', '.join(f'[{name}.md]({name}.md)' for name in pages.split())}."]
        body.append("\n".join(item(thing.__name__, thing) for thing in things if inspect.isfunction(thing)))
        body += [part for thing in things if inspect.isclass(thing) for part in section(thing)]
    return "\n\n".join([INTRODUCTION.strip(), "\n".join(index), *filter(None, body)]) + "\n"


def link(kind):
    return f"[`{kind.__name__}`](#{kind.__name__.lower()})"


def section(kind):
    """A class with its members, apart from those that it takes from another class on the page."""
    base = next((base for base in kind.__mro__[1:] if base in LISTED), object)
    if issubclass(kind, Exception):
        opening = f"A `{kind.__base__.__name__}`."
    elif issubclass(kind, dict):
        opening = "A dictionary of options."
    elif kind in PUBLIC and kind is not marey.Frame:
        opening = f"`{kind.__name__}{signature(kind)}`" + (f", a kind of {link(base)}" if base is not object else "")
    else:
        opening = ""
    members = {}
    for owner in kind.__mro__:
        if owner.__module__.startswith("marey") and owner not in base.__mro__:
            for name in [*inspect.get_annotations(owner), *vars(owner)]:
                if name[0] != "_" and name not in INTERNAL.get(kind.__name__, "").split():
                    members.setdefault(name, getattr(kind, name, None))
    described = {name: member for name, member in members.items() if callable(member) or getter(member).__doc__}
    plain = ", ".join(f"`{name}`" for name in members if name not in described)
    items = [item(f"{kind.__name__}.{name}" if is_maker(it) else name, it) for name, it in described.items()]
    return [f"### {kind.__name__}", opening, prose(kind), plain and wrap(f"Attributes: {plain}."), "\n".join(items)]


def is_maker(member):
    return callable(member) and "self" not in inspect.signature(member).parameters


def getter(member):
    """The function behind a property, or one that says nothing."""
    return getattr(member, "fget", None) or getattr(member, "func", None) or (lambda: None)


def item(name, thing):
    head = f"`{name}{signature(thing)}`" if callable(thing) else f"`{name}`"
    head += " (assignable)" if getattr(thing, "fset", None) else ""
    text = prose(thing).replace("\n\n", "\n")
    return f"- {head}" + (f": {text}".replace("\n", "\n  ") if text else "")


def signature(thing):
    """Without annotations, apart from a result that is on the page."""
    whole = inspect.signature(thing)
    shown = [each.replace(annotation=each.empty) for each in whole.parameters.values() if each.name != "self"]
    text = str(inspect.Signature(shown)).replace("Ellipsis", "...").replace("*refused", "")
    text = re.sub(r"\d\.\d{5,}", lambda number: f"{float(number[0]):.3f}", text)
    result = getattr(whole.return_annotation, "__name__", whole.return_annotation)
    return f"{text} -> {result}" if result in [kind.__name__ for kind in LISTED] else text


def prose(thing):
    """A docstring as Markdown, without its examples."""
    paragraphs = []
    for paragraph in (inspect.getdoc(thing) or "").split("\n\n"):
        if paragraph.startswith("Args:"):
            arguments = re.findall(r"^ {4}([\w*, ]+): (.*(?:\n {8}.*)*)", paragraph, re.MULTILINE)
            paragraphs.append("\n".join(wrap(f"- `{name}`: {text}") for name, text in arguments))
        elif not paragraph.startswith(">>>"):
            paragraphs.append(paragraph.strip())
    return "\n\n".join(paragraphs)


def wrap(text):
    return textwrap.fill(" ".join(text.split()), 118, subsequent_indent="  ", break_on_hyphens=False)


def stub():
    """Type checkers and editors cannot follow the package's lazy imports."""
    lines = sorted(f"from {thing.__module__} import {thing.__name__} as {thing.__name__}" for thing in PUBLIC)
    return "\n".join(["# Written by docs/make_api.py.", *lines, "", "__version__: str", ""])


FILES = {"docs/api.md": page, "src/marey/__init__.pyi": stub}

if __name__ == "__main__":
    for path, text in FILES.items():
        (Path(__file__).parents[1] / path).write_text(text(), "utf-8")
