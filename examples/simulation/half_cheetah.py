"""Gymnasium's HalfCheetah, filmed twice without OpenGL. It needs `pip install "gymnasium[mujoco]"`.

pixels.mp4 is what a policy sees, in MuJoCo's look. rollout.mp4 is the same run, from its `qpos`, in marey's own.
"""

import gymnasium
import numpy as np

import marey
import marey.mujoco

marey.mujoco.install()

environment = gymnasium.make("HalfCheetah-v5", render_mode="rgb_array", camera_name="track", width=320, height=240)
simulation, fps = environment.unwrapped, environment.metadata["render_fps"]
environment.reset(seed=0)
states = []
with marey.VideoWriter("pixels.mp4", fps=fps) as video:
    for step in range(40):
        environment.step(np.sin(1.2 * step + np.array([0, 1, 2, 3, 4, 5])))
        video.write(environment.render())
        states.append(simulation.data.qpos.copy())

np.save("qpos.npy", states)
cheetah = marey.load(simulation.model)
run = marey.load_motion("qpos.npy", cheetah, fps=fps)
marey.record(cheetah, "rollout.mp4", clip=run, follow="torso", size=(640, 360))
