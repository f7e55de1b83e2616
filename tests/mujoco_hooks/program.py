"""What MuJoCo's users write. It runs in a process of its own, since `install` lasts, and saves what it saw."""

import multiprocessing
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np

SIDE = 64


def install():
    import marey.mujoco

    marey.mujoco.install()


def drivers():
    return sum(name in Path("/proc/self/maps").read_text() for name in ("libGL", "libEGL", "libOSMesa", "libgallium"))


def cheetah(mode="rgb_array"):
    import gymnasium

    return gymnasium.make("HalfCheetah-v5", render_mode=mode, width=SIDE, height=SIDE)


def gymnasium():
    with cheetah("rgbd_tuple") as environment:
        environment.reset(seed=0)
        for _ in range(5):
            environment.step(np.ones(6))
        color, depth = environment.render()
    return {"color of gymnasium": color, "depth of gymnasium": 1 / (1 - depth + 1e-4)}


def dm_control():
    from dm_control import suite

    environment = suite.load("walker", "walk", task_kwargs={"random": 0})
    environment.reset()
    for _ in range(5):
        environment.step(np.ones(6))
    kinds = {"color": {}, "depth": {"depth": True}, "labels": {"segmentation": True}}
    return {
        f"{kind} of dm_control": environment.physics.render(SIDE, SIDE, 0, **how).copy() for kind, how in kinds.items()
    }


def renderer():
    import mujoco

    model = mujoco.MjModel.from_xml_string("""<mujoco>
        <asset><texture name="t" type="2d" builtin="flat" width="4" height="4"/><material name="m" texture="t"/></asset>
        <worldbody><geom type="box" size=".3 .2 .1" euler="10 20 30" material="m"/></worldbody></mujoco>""")
    data, seen = mujoco.MjData(model), {}
    mujoco.mj_forward(model, data)
    with mujoco.Renderer(model, SIDE, SIDE) as drawing:
        drawing.update_scene(data)
        seen["color of Renderer"] = drawing.render()
        model.tex_data[::3] = 0
        mujoco.mjr_uploadTexture(model, drawing._mjr_context, 0)
        seen["color after an upload"] = drawing.render()
        drawing.enable_depth_rendering()
        seen["depth of Renderer"] = drawing.render()
        drawing.enable_segmentation_rendering()
        seen["labels of Renderer"] = drawing.render()
    return seen


def overlays():
    with cheetah() as environment, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        environment.reset(seed=0)
        environment.render()
        environment.unwrapped.mujoco_renderer.viewer.add_overlay(0, "reward", "1")
        environment.render()
        environment.render()
    return {"warnings": [str(each.message) for each in caught if "overlay" in str(each.message)]}


def watched_cheetah():
    environment = cheetah()
    environment.drivers = drivers
    return environment


def workers():
    from gymnasium.vector import AsyncVectorEnv

    seen = {}
    for method in multiprocessing.get_all_start_methods():
        environments = AsyncVectorEnv([watched_cheetah], context=method)
        environments.reset(seed=0)
        for _ in range(5):
            environments.step(np.ones((1, 6)))
        seen |= {f"color by {method}": environments.render()[0], f"drivers by {method}": environments.call("drivers")}
        environments.close()
    return seen


def child():
    subprocess.run([sys.executable, __file__, "child.npz", "renderer"], check=True)
    return dict(np.load("child.npz"))


def imports():
    import dm_control.suite  # noqa: F401
    import gymnasium.envs.mujoco  # noqa: F401


if __name__ == "__main__":
    results = {}
    for step in sys.argv[2:]:
        results |= globals()[step]() or {}
    np.savez(sys.argv[1], **results | {"drivers": drivers() + results.get("drivers", 0)})
