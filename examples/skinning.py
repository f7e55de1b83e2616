"""Skinning

One mesh follows a chain of six joints. Its colours show their weights, and its shadow bends with it.
"""

import numpy as np

import marey

# A tapering tube, from a profile swept round the Z axis.
height, angle = np.meshgrid(np.linspace(0, 2, 120), np.linspace(0, 2 * np.pi, 49), indexing="ij")
radius = 0.2 * np.sqrt(1 - height / 2) * (1 + 0.04 * np.cos(45 * height))
positions = np.stack([radius * np.cos(angle), radius * np.sin(angle), height], axis=-1).reshape(-1, 3)
corners = np.arange(len(positions)).reshape(height.shape)[:-1, :-1].reshape(-1, 1)
faces = (corners + np.array([0, 1, 50, 0, 50, 49])).reshape(-1, 3)

levels = np.linspace(0, 1.7, 6)
joints = [marey.Node("root")]
for step in np.diff(levels):
    joints[-1].add(joint := marey.Node(position=(0, 0, step)))
    joints.append(joint)

# Each joint pulls hardest on the vertices just above it. An inverse bind undoes a joint's pose at rest.
weights = np.exp(-(((positions[:, 2:] - levels - 0.17) / 0.25) ** 2))
weights /= weights.sum(axis=1, keepdims=True)
inverse_binds = [np.linalg.inv(joint.world_matrix) for joint in joints]
skin = marey.Skin(joints, np.indices(weights.shape)[1], weights, inverse_binds)

palette = [(0.3, 0.3, 0.8), (0.1, 0.6, 0.9), (0.1, 0.8, 0.6), (1, 0.8, 0.2), (1, 0.5, 0.2), (0.95, 0.25, 0.4)]
geometry = marey.Geometry(positions, faces, colors=weights @ palette)
tentacle = marey.Node()
tentacle.add(joints[0], marey.Mesh(geometry, marey.Material(color="white", roughness=0.35), skin=skin))

row = marey.Node()
for place, curl in enumerate(np.linspace(0, 0.85, 5)):
    for number, joint in enumerate(joints):
        joint.rotation = marey.Quaternion.from_axis_angle((0, 1, 0), curl * number / 4)
    tentacle.position = (0.7 * place + 0.06 * place**2, 0, 0)
    row.add(tentacle.copy())
camera = marey.Camera.looking_at(row, size=(1280, 640), azimuth_degrees=-75)
marey.render(row, camera, size=(1280, 640)).save("skinning.png")
