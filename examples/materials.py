"""Materials

Gold, steel and plastic. Roughness grows from left to right, and blurs both the highlights and the mirrored horizon.
"""

import numpy as np

import marey

scene = marey.Scene(background=marey.Gradient("#2a3140", "#12151c"))
ball = marey.sphere(0.42)
for row, (color, metallic) in enumerate([("#ffd27a", 1), ("#dfe4ea", 1), ("#d92b3a", 0)]):
    for column, roughness in enumerate(np.linspace(0.12, 0.85, 6)):
        material = marey.Material(color=color, metallic=metallic, roughness=roughness)
        scene.add(marey.Mesh(ball, material, position=(0, column, -row)))

# A metal shows only what it mirrors, so give it a bright sky over dark ground.
scene.add(
    marey.AmbientLight(color="#eef4ff", ground_color="#3a3634", intensity=0.62),
    marey.DirectionalLight((-0.7, 0.55, -0.45), color="#fff1dc", intensity=0.75, shadows=False),
    marey.DirectionalLight((0.1, -0.9, 0.35), color="#8fb8ff", intensity=0.3, shadows=False),
)
camera = marey.Camera.looking_at(scene, size=(1280, 720), view="front", orthographic=True)
marey.render(scene, camera).save("materials.png")
