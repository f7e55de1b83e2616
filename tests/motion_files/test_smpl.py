"""SMPL's parameters, on model files that are made up here, against the paper's equations."""

import pickle
import random
import re
import sys
import types

import numpy as np
import pytest
from fuzzing import CASES, SEED
from scipy import sparse
from scipy.spatial.transform import Rotation

import marey

BODY = [-1, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 9, 9, 12, 13, 14, 16, 17, 18, 19]
FRAMES, VERTICES = 4, 70


def fingers(first):
    return [(20 + index // 15) if index % 3 == 0 else first + index - 1 for index in range(30)]


PARENTS = {"smpl": [*BODY, 20, 21], "smplh": BODY + fingers(22), "smplx": [*BODY, 15, 15, 15, *fingers(25)]}


def made_up(family, seed=0, vertices=VERTICES):
    """Its first vertices are its joints, and those of the trunk and limbs are where the mannequin's are."""
    rng, parents = np.random.default_rng(seed), PARENTS[family]
    joints, figure = len(parents), marey.mannequin()
    template = rng.normal(0, 0.3, (vertices, 3))
    template[:22] = marey.NodeGroup(figure.links[:22]).world_positions[:, [1, 2, 0]] - (0, 1.2, 0)
    weights = rng.random((vertices, joints)) * (rng.random((vertices, joints)) < 0.2) + np.eye(vertices, joints)
    weights[:, 0] += 0.01
    regressor = np.eye(joints, vertices) + 0.002 * (rng.random((joints, vertices)) < 0.1)
    model = {
        "v_template": template,
        "f": np.array([rng.permutation(vertices)[:3] for _ in range(90)], np.uint32),
        "kintree_table": np.array([parents, range(joints)]).astype(np.uint32),
        "J_regressor": regressor / regressor.sum(axis=1, keepdims=True),
        "weights": weights / weights.sum(axis=1, keepdims=True),
        "shapedirs": rng.normal(0, 0.01, (vertices, 3, 400 if family == "smplx" else 10)),
        "posedirs": rng.normal(0, 0.01, (vertices, 3, 9 * (joints - 1))),
    }
    for side in "lr" * (family != "smpl"):
        model |= {f"hands_mean{side}": rng.normal(0, 0.2, 45), f"hands_components{side}": rng.normal(0, 0.2, (45, 45))}
    return model


def posed(model, pose, shape, translation):
    """Equations 2 to 10 of Loper et al. 2015: the vertices and the joints."""
    shaped = model["v_template"] + model["shapedirs"][..., : len(shape)] @ shape
    joints, turns = model["J_regressor"] @ shaped, Rotation.from_rotvec(pose.reshape(-1, 3)).as_matrix()
    blended = shaped + model["posedirs"] @ (turns[1:] - np.eye(3)).ravel()
    world, places = [turns[0]], [joints[0]]
    for joint, parent in list(enumerate(model["kintree_table"][0]))[1:]:
        world.append(world[parent] @ turns[joint])
        places.append(places[parent] + world[parent] @ (joints[joint] - joints[parent]))
    moved = [(blended - joint) @ turn.T + place for joint, turn, place in zip(joints, world, places, strict=True)]
    return np.einsum("vj,jvi->vi", model["weights"], moved) + translation, np.array(places) + translation


def motion(family, seed=1):
    rng = np.random.default_rng(seed)
    poses = rng.normal(0, 0.4, (FRAMES, 3 * len(PARENTS[family])))
    return {"poses": poses, "trans": rng.normal(0, 1, (FRAMES, 3)), "betas": rng.normal(0, 1, 10)}


def saved(path, **arrays):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savez(path, **arrays)
    return path


def vertices_of(model):
    frames = []
    for time in model.clips[0].frame_times():
        model.pose(0, time)
        frames.append(model.find("surface").shape.positions)
    return np.array(frames)


def expected(model, poses, trans, betas):
    shapes = np.broadcast_to(betas, (len(poses), np.shape(betas)[-1]))
    frames = [posed(model, *frame) for frame in zip(poses, shapes, trans, strict=True)]
    return [np.array(part) for part in zip(*frames, strict=True)]


@pytest.mark.parametrize("family", PARENTS)
@pytest.mark.parametrize("changing", [False, True])
def test_vertices_and_joints_follow_the_papers_equations(tmp_path, family, changing):
    model, parameters = made_up(family), motion(family)
    if changing:
        parameters["betas"] = np.random.default_rng(2).normal(size=(FRAMES, 10))
    body = marey.load(saved(tmp_path / "a.npz", **parameters), body=saved(tmp_path / "m.npz", **model), up="z")
    vertices, joints = expected(model, **parameters)
    assert np.allclose(vertices_of(body), vertices, atol=1e-5)
    assert np.allclose(body.joint_positions(), joints, atol=1e-9)


def smplx_inputs():
    rng = np.random.default_rng(3)
    sizes = {"global_orient": 3, "body_pose": 63, "jaw_pose": 3, "leye_pose": 3, "reye_pose": 3, "transl": 3}
    sizes |= {"left_hand_pose": 6, "right_hand_pose": 6, "betas": 10, "expression": 10}
    return {key: rng.normal(0, 0.4, (FRAMES, size)) for key, size in sizes.items()}


def test_smplx_takes_expressions_and_hands_as_principal_components(tmp_path):
    model, given = made_up("smplx"), smplx_inputs()
    hands = [
        model[f"hands_mean{side[0]}"] + given[f"{side}_hand_pose"] @ model[f"hands_components{side[0]}"][:6]
        for side in ("left", "right")
    ]
    poses = np.hstack([*(given[key] for key in list(given)[:5]), *hands])
    shapes = np.hstack([given["betas"], np.zeros((FRAMES, 290)), given["expression"]])
    body = marey.load(saved(tmp_path / "a.npz", **given), body=saved(tmp_path / "m.npz", **model), up="z")
    assert np.allclose(vertices_of(body), expected(model, poses, given["transl"], shapes)[0], atol=1e-5)


@pytest.mark.parametrize("family", PARENTS)
def test_vertices_agree_with_the_smplx_package(tmp_path, family):
    smplx, torch = pytest.importorskip("smplx"), pytest.importorskip("torch")
    model = made_up(family, vertices=10_475)  # It picks landmarks by their numbers.
    model |= {"lmk_faces_idx": np.zeros(51, int), "lmk_bary_coords": np.full((51, 3), 1 / 3)}
    (path := tmp_path / "model.pkl").write_bytes(pickle.dumps(model))
    given = smplx_inputs()
    if family != "smplx":
        given = {key: rows for key, rows in given.items() if not re.match("jaw|.eye|expr", key)}
    if family == "smpl":
        given["body_pose"] = np.hstack([given["body_pose"], given.pop("left_hand_pose")])
        del given["right_hand_pose"]
    theirs = getattr(smplx, family.upper())(str(path), ext="pkl", batch_size=FRAMES)
    wanted = theirs(**{key: torch.tensor(rows, dtype=torch.float32) for key, rows in given.items()}).vertices
    ours = vertices_of(marey.load(saved(tmp_path / "a.npz", **given), body=path, up="z"))
    assert np.abs(ours - wanted.detach().numpy()).max() < 1e-5


@pytest.mark.parametrize("protocol", [0, 2])
@pytest.mark.parametrize("form", [sparse.csc_matrix, sparse.csr_matrix, sparse.coo_matrix])
def test_a_pickle_of_chumpy_and_sparse_objects_loads_without_them(tmp_path, monkeypatch, protocol, form):
    model, parameters = made_up("smpl"), motion("smpl")
    with monkeypatch.context() as patch:
        for name in "chumpy", "chumpy.ch":
            patch.setitem(sys.modules, name, module := types.ModuleType(name))
        module.Ch = type("Ch", (), {"__module__": "chumpy.ch"})
        shapes = module.Ch()
        vars(shapes).update(x=model["shapedirs"], _dirty_vars={"x"}, _itr=None)
        stored = model | {"shapedirs": shapes, "J_regressor": form(model["J_regressor"]), "bs_style": "lbs"}
        (tmp_path / "m.pkl").write_bytes(pickle.dumps(stored, protocol))
    body = marey.load(saved(tmp_path / "a.npz", **parameters), body=tmp_path / "m.pkl", up="z")
    assert np.allclose(vertices_of(body), expected(model, **parameters)[0], atol=1e-5)


def test_a_model_file_cannot_run_code(tmp_path):
    (tmp_path / "m.pkl").write_bytes(f"cos\nmkdir\n(V{(tmp_path / 'made').as_posix()}\ntR.".encode())
    with pytest.raises(marey.LoadError, match=r"m.pkl: its pickle asks for 'os.mkdir'"):
        marey.load(saved(tmp_path / "a.npz", **motion("smpl")), body=tmp_path / "m.pkl")
    assert not (tmp_path / "made").exists()


def spellings(poses, trans, **_):
    matrices = Rotation.from_rotvec(poses.reshape(-1, 3)).as_matrix().reshape(FRAMES, 24, 3, 3)
    yield {"global_orient": poses[:, :3], "body_pose": poses[:, 3:], "transl": trans}
    yield {"root_orient": poses[:, :3], "pose_body": poses[:, 3:].reshape(FRAMES, 23, 3), "trans": trans}
    yield {"smpl": {"global_orient": matrices[:, :1], "body_pose": matrices[:, 1:], "transl": trans}}
    yield {"global_orient": matrices[:, 0], "body_pose": matrices[:, 1:], "translation": trans}
    yield {"pose": poses[None], "trans": trans[None]}
    yield {"smpl_poses": poses, "smpl_trans": 90 * trans, "smpl_scaling": np.array([90.0])}


def test_other_spellings_give_the_same_motion(tmp_path):
    parameters = motion("smpl")
    wanted = marey.load(saved(tmp_path / "a.npz", **parameters), up="z").joint_positions()
    for document in spellings(**parameters):
        (tmp_path / "b.pkl").write_bytes(pickle.dumps(document))
        assert np.allclose(marey.load(tmp_path / "b.pkl", up="z").joint_positions(), wanted), list(document)


@pytest.mark.parametrize("root", [(0, 0, 0), (np.pi / 2, 0, 0), (np.pi, 0, 0)])
def test_parameters_stand_upright_on_the_mannequin_at_their_own_rate(tmp_path, root):
    poses = np.zeros((13, 156))
    poses[:, :3], poses[:, 3 * 18 + 1] = root, -np.pi / 2  # The left elbow bends forward.
    body = marey.load(saved(tmp_path / "a.npz", poses=poses, mocap_framerate=120.0, gender="b'female'"))
    assert (body.clips[0].fps, body.clips[0].duration) == pytest.approx((120, 0.1))
    place = dict(zip(body.link_names, body.joint_positions()[-1], strict=True))
    assert place["head"][2] - place["left_ankle"][2] > 1.4
    assert np.allclose(place["left_wrist"] - place["left_elbow"], 0.25 * body.front, atol=1e-6)


def test_a_folder_gives_the_model_of_the_motions_family_and_gender(tmp_path):
    names = "smplh/male/model.npz", "smplh/female/model.npz", "smplx/SMPLX_FEMALE.npz", "basicModel_f_lbs_10.npz"
    models = [made_up(family, seed) for seed, family in enumerate(("smplh", "smplh", "smplx", "smpl"))]
    for name, model in zip(names, models, strict=True):
        saved(tmp_path / "models" / name, **model)
    for family, model in zip(("smplh", "smplx", "smpl"), models[1:], strict=True):
        path = saved(tmp_path / "a.npz", **motion(family), gender=np.array(b"female"))
        body = marey.load(path, body=tmp_path / "models", up="z")
        assert np.allclose(vertices_of(body), expected(model, **motion(family))[0], atol=1e-5)
    with pytest.raises(marey.LoadError, match=r"no neutral SMPL model, only .*SMPL female"):
        marey.load(saved(tmp_path / "a.npz", **motion("smpl")), body=tmp_path / "models")


def test_joint_positions_wear_the_users_model_with_its_pose_blends(tmp_path):
    figure, model = marey.mannequin(), made_up("smpl")
    points = figure.joint_positions(marey.retarget(marey.figure(), figure, "walk"), [0.2, 0.3])
    path = saved(tmp_path / "a.npz", joints=points, parents=PARENTS["smpl"])
    body = marey.load(path, body=saved(tmp_path / "m.npz", **model))
    body.pose(0, 0)
    pose = marey.NodeGroup(body.links).rotations.as_rotvec()
    vertices, joints = posed(model, pose, np.zeros(0), 0)
    assert np.allclose(body.find("surface").shape.positions, vertices + body.links[0].position - joints[0], atol=1e-5)


@pytest.mark.parametrize(
    ("parameters", "model", "message"),
    [
        ({"poses": np.zeros((4, 70))}, {}, r"'poses' has the shape \(4, 70\)"),
        ({"poses": np.zeros((2, 4, 72))}, {}, "several people"),
        ({"trans": np.zeros((3, 3))}, {}, "'trans' has 3 frames, but its poses have 4"),
        ({"trans": np.full((4, 3), np.nan)}, {}, "'trans'.* not a finite"),
        ({}, {"posedirs": np.zeros((VERTICES, 3, 9))}, r"m.npz: 'posedirs' must have the shape \(70, 3, 207\)"),
        ({}, {"kintree_table": np.zeros((2, 16))}, "it has 16 joints"),
        ({}, {"kintree_table": np.full((2, 24), 5)}, "parent must come before"),
    ],
)
def test_a_fault_is_named(tmp_path, parameters, model, message):
    path = saved(tmp_path / "a.npz", **motion("smpl") | parameters)
    with pytest.raises(marey.LoadError, match=f"a.npz: .*{message}"):
        marey.load(path, body=saved(tmp_path / "m.npz", **made_up("smpl") | model))


def test_damaged_arrays_play_or_are_refused(tmp_path):
    rng, files = random.Random(SEED), {"a.npz": motion("smplh") | {"gender": "male"}, "m.npz": made_up("smplh")}
    damages = [
        *(np.ravel, np.transpose, np.negative, np.zeros_like, lambda a: a[None], lambda a: a[1:], lambda a: a[..., 1:]),
        *(lambda a: a.flat[0], lambda a: a.astype(str), lambda a: a[:0], lambda a: a * 1e30, lambda a: a * 1j, None),
    ]
    for _ in range(CASES // 2):
        name = rng.choice(list(files))
        arrays, key, damage = dict(files[name]), rng.choice(list(files[name])), rng.choice(damages)
        values = np.atleast_1d(arrays.pop(key))
        if damage and (values.dtype.kind != "U" or damage in damages[:2]):
            arrays[key] = damage(values[:2] if damage is damages[8] else values)
        for each, content in (files | {name: arrays}).items():
            saved(tmp_path / each, **content)
        try:
            body = marey.load(tmp_path / "a.npz", body=tmp_path / "m.npz")
        except marey.LoadError as error:
            assert not re.search(r"(Type|Index|Key|Attribute|Division|Overflow)Error", str(error)), (key, error)
            continue
        assert np.isfinite(body.joint_positions()).all()
