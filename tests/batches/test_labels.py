"""Annotations against closed forms, COCO's files through pycocotools, and BOP's through its own projection."""

import json
from pathlib import Path

import numpy as np
import pytest
import trimesh
from batches.helpers import SMALL
from PIL import Image
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from scipy.spatial.distance import pdist

import marey
from marey.batches.bop_models import diameter
from marey.batches.coco import run_lengths
from marey.scene.mesh import Ground

pytestmark = [pytest.mark.usefixtures("inline"), pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")]
K, SIZE = [[150, 0, 79.5], [0, 150, 59.5], [0, 0, 1]], (160, 120)


def read(name):
    return json.loads(Path("set", name).read_text()) if name.endswith("json") else np.array(Image.open(f"set/{name}"))


def make(scene, **options):
    assert marey.batch([marey.DatasetJob(scene, "set", **options)]).made


def table_top():
    wedge = marey.load("meshes/arm.obj", scale=0.8)
    wedge.name, wedge.scale = "wedge", (1, -2, 1.5)
    cans = [marey.Mesh(marey.cylinder(0.3, 1), name=f"can {number}") for number in range(3)]
    scene = marey.Scene(marey.load("arm.urdf"), wedge, *cans, marey.Mesh(marey.plane(), scale=9))
    cans[2].visible = False

    def vary(scene, random):
        cans[2].visible = random.random() < 0.5
        scene.children[0].set_joints(random.uniform(-3, 3, 1))
        for thing in wedge, *cans:
            thing.position = random.uniform((-2, -2, 0), (2, 2, 1))
            thing.rotate(random.normal(size=3), 2)
        camera = marey.Camera.from_opencv([[170, 0, 75], [0, 160, 63], [0, 0, 1]], SIZE)
        camera.position = random.uniform((3, -2, 1), (4, 2, 3))
        camera.look_at((0.1, 0.07, 0.5))
        return camera

    make(scene, vary=vary, count=4, classes={"arm": "arm", "wedge": "wedge", "can": "can *"}, formats=["coco", "bop"])


def test_boxes_masks_poses_and_keypoints_of_two_cubes():
    near = marey.Mesh(marey.box((0.4, 0.4, 0.2)), name="near", position=(-1, 0, 2.1))
    far = marey.Mesh(marey.box(), name="far", position=(-1.2, 0, 3.5))
    points = {"front": (0.3, 0, -0.5), "covered": (-0.2, 0, -0.5), "back": (0, 0.4, 0.5), "out": (-0.5, 0, -0.5)}
    make(marey.Scene(near, far), cameras=marey.Camera.from_opencv(K, SIZE), keypoints={"far": points})
    labels, (first, second) = read("labels.json"), read("annotations/000000.json")["objects"]
    assert labels["classes"] == labels["instances"] == {"1": "near", "2": "far"}
    assert (first["box"][:2], first["whole_box"][:2], second["whole_box"][:2]) == ([0, 45], [-10, 45], [-5, 35])
    assert np.allclose(second["camera_from_object"], far.world_matrix)
    assert np.allclose(second["keypoints"], [(34.5, 59.5, 2), (9.5, 59.5, 1), (34.5, 74.5, 1), (-5.5, 59.5, 0)])
    alone = marey.render(far, marey.Camera.from_opencv(K, SIZE)).ids > 0
    assert np.array_equal(coco_mask.decode(second["whole_mask"]), alone)
    assert np.array_equal(coco_mask.decode(second["mask"]), alone & (read("instances/000000.png") != 1))


def test_a_joint_is_seen_through_its_own_body_but_not_through_another_part():
    robot = marey.figure()
    make(robot, joint_values=[robot.joint_values], view="left", size=SIZE)
    names, (thing,) = read("labels.json")["keypoints"][robot.name], read("annotations/000000.json")["objects"]
    states = {name: point[2] for name, point in zip(names, thing["keypoints"], strict=True)}
    for joint in "upper_arm", "lower_arm", "lower_leg":
        assert (states[f"left_{joint}"], states[f"right_{joint}"], states["head"]) == (2, 1, 2)
    pose = np.reshape(read("cameras/000000.json")["camera_from_world"]["data"], (4, 4))
    for link, saved in zip(robot.links, thing["links"], strict=True):
        assert saved["name"] == link.name and np.allclose(saved["camera_from_link"], pose @ link.world_matrix)


def test_a_model_s_own_ground_is_no_part_of_it():
    make(marey.Model(ball := marey.Mesh(marey.sphere()), Ground(marey.plane(), scale=9)), **SMALL)
    assert [each["ids"] for each in read("annotations/000000.json")["objects"]] == [[ball.id]]


def test_a_skin_follows_the_bones_of_each_variation():
    ball, bone = marey.sphere(0.2), marey.Node("bone")
    skin = marey.Skin([bone], np.zeros((len(ball.positions), 1), int), np.ones((len(ball.positions), 1)))

    def vary(scene, random):
        bone.position = random.uniform((-1, -1, 4), (1, 1, 5))

    make(marey.Model(bone, marey.Mesh(ball, skin=skin)), vary=vary, count=2, cameras=marey.Camera.from_opencv(K, SIZE))
    for number in range(2):
        (thing,) = read(f"annotations/{number:06}.json")["objects"]
        assert np.allclose(thing["keypoints"], [(*np.reshape(thing["box"], (2, 2)).mean(axis=0), 2)], atol=0.6)


def test_pycocotools_reads_the_coco_files():
    table_top()
    truth = COCO("set/coco.json")
    assert [each["name"] for each in truth.loadCats([1, 2, 3])] == ["arm", "wedge", "can"]
    assert len(truth.imgs) == 4 and len(truth.anns) > 12
    for each in truth.anns.values():
        name, mask = truth.imgs[each["image_id"]]["file_name"], truth.annToMask(each) > 0
        assert np.array_equal(mask, read(name.replace("rgb", "instances")) == each["instance_id"])
        assert set(read(name.replace("rgb", "classes"))[mask]) == {each["category_id"]}
        assert (each["area"], each["bbox"]) == (mask.sum(), coco_mask.toBbox(each["segmentation"]).tolist())
    for truth in COCO("set/coco.json"), COCO("set/bop/train/000000/scene_gt_coco.json"):
        scores = COCOeval(truth, truth.loadRes([each | {"score": 1} for each in truth.anns.values()]), "segm")
        scores.evaluate(), scores.accumulate(), scores.summarize()
        assert scores.stats[0] == pytest.approx(1)


def test_coco_s_skeleton_joins_each_link_s_keypoint_to_the_nearest_above_it():
    robot = marey.figure()
    points = {"elbow": "left_lower_arm", "mark": (0, 0, 1), "root": robot.link_names[0], "arm": "left_upper_arm"}
    make(robot, joint_values=[robot.joint_values], keypoints={robot.name: points}, formats=["coco"], size=SIZE)
    assert sorted(read("coco.json")["categories"][0]["skeleton"]) == [[3, 4], [4, 1]]


def covered(corners, pixels):
    """Which pixels' centres lie in some triangle (F, 3, 2)."""
    edges, offsets = np.roll(corners, -1, axis=1) - corners, pixels[:, None, None] - corners
    sides = edges[..., 0] * offsets[..., 1] - edges[..., 1] * offsets[..., 0]
    return ((sides > 0).all(axis=2) | (sides < 0).all(axis=2)).any(axis=1)


def test_each_model_in_its_bop_pose_gives_its_mask():
    table_top()
    info, scene = read("bop/models/models_info.json"), "bop/train/000000"
    assert [each["name"] for each in info.values()] == ["arm/base", "arm/arm", "wedge", "can"]
    models = {int(id): trimesh.load(f"set/bop/models/obj_{id:0>6}.ply", process=False) for id in info}
    for model, entry in zip(models.values(), info.values(), strict=True):
        assert np.allclose(model.bounds, np.outer([-0.5, 0.5], [entry[f"size_{axis}"] for axis in "xyz"]), atol=1e-3)
        assert entry["diameter"] == pytest.approx(pdist(model.vertices).max()) and model.volume > 0
    assert info["4"]["size_z"] == pytest.approx(1000)
    cameras, poses, infos = (read(f"{scene}/scene_{kind}.json") for kind in ("camera", "gt", "gt_info"))
    for image, camera in cameras.items():
        depth, matrix = (
            read(f"{scene}/depth/{image:0>6}.png") * camera["depth_scale"],
            np.reshape(camera["cam_K"], (3, 3)),
        )
        for index, (pose, counts) in enumerate(zip(poses[image], infos[image], strict=True)):
            model = models[pose["obj_id"]]
            points = (model.vertices @ np.reshape(pose["cam_R_m2c"], (3, 3)).T + pose["cam_t_m2c"]) @ matrix.T
            flat = points[:, :2] / points[:, 2:]
            spans = (np.arange(int(low) - 1, high + 1) for low, high in zip(flat.min(0), flat.max(0), strict=True))
            pixels = np.dstack(np.meshgrid(*spans)).reshape(-1, 2).astype(int)
            pixels, projected = pixels[covered(flat[model.faces], pixels)], np.zeros(SIZE[::-1], bool)
            projected[tuple(pixels[((pixels >= 0) & (pixels < SIZE)).all(axis=1)].T[::-1])] = True
            whole, seen = (read(f"{scene}/{kind}/{image:0>6}_{index:06}.png") == 255 for kind in ("mask", "mask_visib"))
            assert (projected != whole).sum() <= 1 and not (seen & ~whole).any()
            assert abs(counts["px_count_all"] - len(pixels)) <= 1 and counts["px_count_visib"] == seen.sum()
            if seen.any():
                assert counts["bbox_obj"] == [*pixels.min(axis=0), *np.ptp(pixels, axis=0)]
                assert points[:, 2].min() - 1 <= depth[seen].min() <= depth[seen].max() <= points[:, 2].max() + 1


@pytest.mark.parametrize("is_sequence", [False, True])
def test_bop_says_that_it_leaves_out_what_deforms(is_sequence):
    ball = marey.sphere()
    soft = marey.Mesh(ball, morphs=marey.Morphs([ball.positions]), name="soft", position=(0, 2, 0))
    if is_sequence:
        soft = marey.Model.from_vertices([ball.positions + 2, ball.positions + 3], ball.faces, fps=1, name="soft")
    with pytest.warns(UserWarning, match="leaves out 'soft'"):
        make(marey.Scene(soft, marey.Mesh(ball, name="hard")), formats="bop", **SMALL)
    assert (len(read("annotations/000000.json")["objects"]), len(read("bop/train/000000/scene_gt.json")["0"])) == (2, 1)


@pytest.mark.parametrize("seed", range(8))
def test_run_lengths_and_diameters_are_those_of_other_programs(seed):
    random = np.random.default_rng(seed)
    size, shape = ((9, 7), (900, 700))[seed % 2], random.integers(1, 20, 2)
    mask = marey.Silhouette(*random.integers(-9, np.subtract(size, 2)).tolist(), random.random(shape) < seed / 6)
    wanted = coco_mask.encode(np.asfortranarray(mask.mask(size), np.uint8))
    assert run_lengths(mask, size) == wanted | {"counts": wanted["counts"].decode()}
    points = random.normal(size=(600, 3))
    points = points / np.linalg.norm(points, axis=1, keepdims=True) if seed % 2 else points * (seed, 1, 0)
    assert diameter(points) == pytest.approx(pdist(points).max())
