"""A data loader

Worker processes draw random poses with their masks and keypoints. A sample depends only on its number.
"""

from concurrent.futures import ProcessPoolExecutor

import numpy as np
from PIL import Image

import marey


class Poses:
    """A map-style data set, which PyTorch's `DataLoader(Poses(), num_workers=8)` takes as it is."""

    def __init__(self):
        self.robot = marey.figure()
        self.renderer = marey.Renderer((200, 240), outputs=("color", "ids"), floor=False)

    def __len__(self):
        return 8

    def __getitem__(self, number):
        random = np.random.default_rng(number)
        self.robot.set_joints(0.7 * random.uniform(*self.robot.joint_limits.T))
        size = self.renderer.size
        camera = marey.Camera.looking_at(self.robot, size=size, azimuth_degrees=random.uniform(-70, 70))
        scene = marey.Scene(self.robot, background=random.uniform(0.72, 0.95, 3))
        frame = self.renderer.render(scene, camera)
        keypoints = camera.project([link.world_position for link in self.robot.links], size)
        return {"image": frame.rgb, "mask": frame.mask(self.robot), "keypoints": keypoints}


if __name__ == "__main__":
    poses = Poses()
    with ProcessPoolExecutor(2) as workers:
        samples = list(workers.map(poses.__getitem__, range(len(poses)), chunksize=4))
    assert np.array_equal(samples[5]["image"], poses[5]["image"])  # the same pixels in any process

    images = np.hstack([sample["image"] for sample in samples])
    masks = np.hstack([np.where(sample["mask"][..., None], (240, 240, 245), (30, 36, 50)) for sample in samples])
    Image.fromarray(np.vstack([images, masks]).astype(np.uint8)).save("data_loader.png")
