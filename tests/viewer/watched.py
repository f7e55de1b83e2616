"""A viewer that writes its state to a file at each press of I, for tests that drive it from another process."""

import json
from pathlib import Path

import numpy as np

import marey
from marey.files import replacing

GOAL = (-0.4, -0.8, 0.0)


def report(viewer, key):
    if key != "i":
        return
    model, camera = viewer.subject, viewer.camera
    state = {
        "size": viewer.size,
        "forward": camera.forward,
        "eye": camera.position,
        "head": camera.project(model.find("head").bounds().mean(axis=0), viewer.size),
        "goal": camera.project(GOAL, viewer.size),
        "off_goal": np.linalg.norm(model.position - GOAL),
        "selection": viewer.selection and viewer.selection.name,
        "moving": viewer.is_moving,
        "corner": viewer.frame.rgb[2, 2],
    }
    with replacing("state.json") as draft:
        Path(draft).write_text(json.dumps(state, default=np.ndarray.tolist))


def watch(**options):
    return marey.view(marey.figure(), clip="wave", play=False, on_key=report, **options)
