"""A Gymnasium environment

A cart and pole whose `render()` returns an RGB array. The scene and the renderer are made once; a step only moves them.
"""

import gymnasium
import numpy as np
from PIL import Image

import marey


class CartPole(gymnasium.Env):
    """The action is the cart's acceleration. The state is its place and speed, and the pole's lean and spin."""

    def __init__(self, render_mode="rgb_array"):
        self.metadata = {"render_modes": ["rgb_array"], "render_fps": 50}
        self.render_mode = render_mode
        self.action_space = gymnasium.spaces.Box(-20, 20, (), float)
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (4,), float)

        slate, orange, teal = (marey.Material(color=color) for color in ("#414a58", "#f58233", "#27b0bf"))
        self.cart = marey.Mesh(marey.box((0.44, 0.26, 0.2)), teal)
        self.hinge = marey.Mesh(marey.sphere(0.06), slate, position=(0, 0, 0.11))
        self.hinge.add(marey.Mesh(marey.capsule(0.025, 0.9), orange, position=(0, 0, 0.45)))
        self.hinge.add(marey.Mesh(marey.sphere(0.08), orange, position=(0, 0, 0.9)))
        self.cart.add(self.hinge)
        rail = marey.Mesh(marey.box((6, 0.1, 0.05)), slate, position=(0, 0, 0.025))
        self.scene = marey.Scene(marey.Floor(), rail, self.cart)
        self.camera = marey.Camera.perspective(0.55, position=(1.0, -3.4, 1.6))
        self.camera.look_at((0.2, 0, 0.55))
        self.renderer = marey.Renderer((400, 400), outputs=["color"])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = np.array([-0.45, 0, self.np_random.uniform(0.35, 0.45), 0])
        return self.state, {}

    def step(self, action):
        _, speed, lean, spin = self.state
        self.state = self.state + 0.02 * np.array([speed, action, spin, 9.8 * np.sin(lean) - action * np.cos(lean)])
        return self.state, float(np.cos(lean)), bool(abs(lean) > 1), False, {}

    def render(self):
        self.cart.position = (self.state[0], 0, 0.15)
        self.hinge.rotation = marey.Quaternion.from_axis_angle((0, 1, 0), self.state[2])
        return self.renderer.render(self.scene, self.camera).rgb


environment = CartPole()
state, _ = environment.reset(seed=0)
frames = []
for _ in range(150):
    frames.append(environment.render())
    state, *_ = environment.step(np.clip(state @ (5, 6, 50, 15), -20, 20))
assert abs(state[2]) < 0.05  # balanced

Image.fromarray(np.hstack([frames[step] for step in (0, 12, 50, 149)])).save("gym_environment.png")
