"""A vertex sequence

A ripple, given as an array of (frames, vertices, 3), which is also what body models and cloth simulations produce.
"""

import numpy as np

import marey

side = 160
x, y = np.mgrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j].reshape(2, -1)
corners = np.arange(side * side).reshape(side, side)[:-1, :-1].reshape(-1, 1)
faces = (corners + np.array([0, side, side + 1, 0, side + 1, 1])).reshape(-1, 3)

distance, phase = np.hypot(x, y), np.linspace(0, 2 * np.pi, 31)[:, None]
z = 0.13 * np.cos(19 * distance - phase) / (1 + 3 * distance)
ripple = marey.Model.from_vertices(np.stack(np.broadcast_arrays(x, y, z), axis=-1), faces, fps=30)
ripple.find("surface").material = marey.Material(color="#1f8fd6", roughness=0.35, double_sided=True)

sun = marey.DirectionalLight((0.1, 0.85, -0.5), color="#fff1dc", intensity=1.1)  # low, to bring out the slopes
scene = marey.Scene(ripple, sun, marey.AmbientLight(intensity=0.25), background=marey.Gradient("#232b40", "#141826"))
camera = marey.Camera.looking_at(ripple, size=(1280, 640), elevation_degrees=28)
marey.record(scene, "ripple.mp4", camera=camera, size=(640, 320))
ripple.pose(0, 0.05)
marey.render(scene, camera, size=(1280, 640)).save("vertex_sequence.png")
