"""A labelled data set

A table top, also saved as COCO and BOP. Below each picture are its classes, whole boxes and keypoints, red if hidden.
"""

import json
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

import marey

arm = marey.load(Path(__file__).with_name("arm.urdf"))
table = marey.Mesh(marey.box((1.4, 1.4, 0.04)), name="table", position=(0, 0, -0.02))
shapes = {"box": marey.box((0.16, 0.1, 0.2)), "can": marey.cylinder(0.06, 0.2), "ball": marey.sphere(0.1)}
things = [marey.Mesh(shapes[name], name=name) for name in [*shapes] * 2]
sun = marey.DirectionalLight()
scene = marey.Scene(table, arm, *things, sun, marey.AmbientLight())


def vary(scene, random):
    arm.set_joints(0.4 * random.uniform(*np.clip(arm.joint_limits, -3, 3).T))
    for thing, angle in zip(things, random.permutation(9) * 0.7, strict=False):
        thing.position = (*random.uniform(0.3, 0.55) * np.array([np.cos(angle), np.sin(angle)]), 0.1)
        thing.rotate((0, 0, 1), random.uniform(0, 6))
        thing.color = random.uniform(0.2, 1, 3)
    table.material = marey.Material(texture=np.uint8(random.uniform(130, 210, 3) * random.uniform(0.8, 1, (32, 1, 1))))
    sun.forward, scene.background = (*random.normal(0, 0.5, 2), -1), random.uniform(0.6, 0.9, 3)
    return marey.Camera.looking_at(scene, size=(400, 300), azimuth_degrees=random.uniform(0, 360))


options = {"classes": [arm.name, *shapes], "formats": ["coco", "bop"], "size": (400, 300)}
marey.batch([marey.DatasetJob(scene, "table_top", vary=vary, count=4, **options)])

sheet = Image.new("RGB", (1600, 600))
palette = np.uint8([(30, 36, 50), (90, 110, 170), (255, 154, 61), (39, 176, 191), (180, 140, 255)])
for number in range(4):
    draw = ImageDraw.Draw(labels := Image.fromarray(palette[Image.open(f"table_top/classes/{number:06}.png")]))
    for thing in json.loads(Path(f"table_top/annotations/{number:06}.json").read_text())["objects"]:
        draw.rectangle(thing["whole_box"], outline="white")
        for x, y, state in thing["keypoints"]:
            draw.ellipse((x - 3, y - 3, x + 3, y + 3), "lime" if state == 2 else "red")
    sheet.paste(Image.open(f"table_top/rgb/{number:06}.png"), (400 * number, 0))
    sheet.paste(labels, (400 * number, 300))
sheet.save("table_top.png")
