"""Three of dm_control's tasks in one picture. It needs `pip install dm_control`, and knows nothing of marey.

`python -m marey.mujoco control_suite.py` runs it without OpenGL.
"""

import numpy as np
from dm_control import suite
from PIL import Image

pictures = []
for domain, task, camera, width in ("walker", "walk", 0, 420), ("dog", "stand", 0, 600), ("quadruped", "fetch", 2, 420):
    environment = suite.load(domain, task, task_kwargs={"random": 0})
    environment.reset()
    pictures.append(environment.physics.render(height=440, width=width, camera_id=camera))
Image.fromarray(np.hstack(pictures)).save("control_suite.png")
