"""Environment steps with pixels: the same program, with MuJoCo drawing through marey or through OSMesa."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scenes import Sources
from timing import Entrant, Row, Step, versus


def half_cheetah(side: int, seed: int) -> Step:
    import gymnasium

    environment = gymnasium.make("HalfCheetah-v5", render_mode="rgb_array", width=side, height=side).unwrapped
    environment.reset(seed=seed)
    environment.action_space.seed(seed)

    def step() -> np.ndarray:
        environment.step(environment.action_space.sample())
        return environment.render()

    return step


def lift_brick(side: int, seed: int) -> Step:
    from dm_control import manipulation

    environment, random = manipulation.load("lift_brick_features", seed=seed), np.random.default_rng(seed)
    environment.reset()
    actions = environment.action_spec()

    def step() -> np.ndarray:
        environment.step(random.uniform(actions.minimum, actions.maximum))
        return environment.physics.render(side, side, camera_id=0)

    return step


def through_marey(task: partial[Step]) -> Step:
    import marey.mujoco

    marey.mujoco.install()
    return task()


def same_look(ours: np.ndarray, theirs: np.ndarray) -> bool:
    return np.abs(ours.astype(int) - theirs).mean() < 2


def simulation(sources: Sources) -> Iterator[Row]:
    for name, task in ("Gymnasium's HalfCheetah", half_cheetah), ("dm_control's Jaco lifting a brick", lift_brick):
        for side in 84, 480:
            prepare = partial(task, side, sources.seed)
            row = versus(
                f"{name}: a step and a {side}x{side} picture",
                Entrant("marey", partial(through_marey, prepare)),
                Entrant("OSMesa", prepare, {"MUJOCO_GL": "osmesa", "DISABLE_RENDER_THREAD_OFFLOADING": "1"}),
                agree=same_look,
            )
            if not row.trouble:
                row.case += f" ({1 / row.ours.value:,.0f} steps a second, against {1 / row.peer.value:,.0f})"
            yield row
