"""Data sets of episodes, in the layouts that their producers write. In episode n, the hip is at n / 10 + t."""

import io
import json
import pickle

import h5py
import joblib
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from motion_files.samples import npz, played, robot
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import marey
from marey import extras
from marey.cli.main import commands
from marey.formats.errors import LoadNote
from marey.formats.motion_files import camera_stream, list_episodes

T = np.arange(6) / 10
EPISODES = (0, 2, 10)
PIXELS = np.random.default_rng(0).integers(0, 255, (6, 4, 5, 3), np.uint8)
HALF = 0.5**0.5


def values(episode):
    return np.c_[episode / 10 + T, -2 * T]


def png(pixels):
    Image.fromarray(pixels).save(stream := io.BytesIO(), "PNG")
    return stream.getvalue()


def write(path, columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path, row_group_size=4)
    return path


def rows(episodes):
    return {
        "action": [row for each in episodes for row in (0 * values(each)).tolist()],
        "observation.state": pa.array(
            [row for each in episodes for row in values(each)[:, ::-1].tolist()], pa.list_(pa.float32(), 2)
        ),
        "wrist": [{"bytes": png(each), "path": None} for each in PIXELS] * len(episodes),
        "timestamp": np.tile(np.float32(T), len(episodes)),
        "episode_index": np.repeat(episodes, 6),
    }


def lerobot(folder, version):
    names = {"motors": ["knee.pos", "hip.pos"]} if version == 2 else ["knee.pos", "hip.pos"]
    features = {key: {"dtype": "float32", "shape": [2], "names": names} for key in ("action", "observation.state")}
    if version == 2:
        for each in EPISODES:
            write(folder / f"data/chunk-000/episode_{each:06d}.parquet", rows([each]))
    else:
        write(folder / "data/chunk-000/file-000.parquet", rows(EPISODES[:1]))
        write(folder / "data/chunk-000/file-001.parquet", rows(EPISODES[1:]))
        index = {f"{place}/{part}_index": [0, 0, 0] for place in ("data", "videos/top") for part in ("chunk", "file")}
        index |= {
            "data/file_index": [0, 1, 1],
            "videos/top/from_timestamp": [0, 1, 2],
            "videos/top/to_timestamp": [1, 2, 3],
        }
        write(folder / "meta/episodes/chunk-000/file-000.parquet", index | {"episode_index": EPISODES})
    (folder / "meta").mkdir(exist_ok=True)
    (folder / "meta/info.json").write_text(json.dumps({"fps": 10, "features": features | {"top": {"dtype": "video"}}}))
    return folder


def robomimic(path):
    with h5py.File(path, "w") as file:
        file.create_group("data").attrs["env_args"] = json.dumps({"env_kwargs": {"control_freq": 10}})
        file["mask/train"] = [b"demo_0"]
        for each in EPISODES:
            for group, shift in ("obs", 0), ("next_obs", 1):
                file[f"data/demo_{each}/{group}/robot0_joint_pos"] = values(each)[:, :1] + shift
                file[f"data/demo_{each}/{group}/robot0_gripper_qpos"] = values(each)[:, 1:] + shift
                file[f"data/demo_{each}/{group}/wrist"] = PIXELS
    return path


def isaac_lab(path, version=0):
    with h5py.File(path, "w") as file:
        file.attrs.update({"format_version": 1} if version else {})
        file.create_group("data").attrs["env_args"] = json.dumps({"sim_args": {"dt": 0.02, "decimation": 5}})
        for each in EPISODES:
            demo, turn = file.create_group(f"data/demo_{each}"), np.roll((HALF, HALF, 0, 0), -version)
            demo["obs/joint_pos"] = values(each) - 1  # relative to the default pose
            for group, count in ("initial_state", 1), ("states", 6):
                demo[f"{group}/articulation/robot/joint_position"] = values(each)[:count]
                demo[f"{group}/articulation/robot/root_pose"] = np.tile([1, 2, 3, *turn], (count, 1))
                demo[f"{group}/articulation/cabinet/joint_position"] = np.ones((count, 2))
                demo[f"{group}/rigid_object/cube/root_pose"] = np.ones((count, 7))
    return path


BASE = {"root_rot": np.tile((HALF, 0, 0, HALF), (6, 1)), "fps": 10}
PLACES = np.tile((1.0, 2, 3), (6, 1))


def pbhc(path):
    shared = BASE | {"root_trans_offset": PLACES, "pose_aa": np.zeros((6, 3, 3))}
    joblib.dump({f"/home/a/take_{each}": shared | {"dof": values(each)} for each in EPISODES}, path)
    return path


def flat_parquet(path):
    hip, knee = np.concatenate(list(map(values, EPISODES))).T
    dates = np.datetime64("2024-05-01") + np.tile(np.arange(6), 3) * np.timedelta64(100, "ms")
    return write(
        path,
        {
            "time": dates,
            "joints": [{"hip": a, "knee": b} for a, b in zip(hip, knee, strict=True)],
            "episode": np.repeat(EPISODES, 6),
            "task": ["walk"] * 18,
        },
    )


SETS = {
    "v2": lambda path: lerobot(path, 2),
    "v3": lambda path: lerobot(path, 3),
    "robomimic.hdf5": robomimic,
    "isaac.hdf5": isaac_lab,
    "pbhc.pkl": pbhc,
    "flat.parquet": flat_parquet,
}


@pytest.mark.parametrize("name", SETS)
def test_an_episode_is_chosen_by_its_number_or_its_name(tmp_path, leg, name):
    path = SETS[name](tmp_path / name)
    names = list_episodes(path)
    assert [int(each.rpartition("_")[2]) for each in names] == list(EPISODES)
    for episode in 10, "10", names[2]:
        clip = marey.load_motion(path, leg, episode=episode)
        assert (clip.name, clip.fps) == (names[2], 10)
        assert_allclose(played(leg, clip, T), values(10), atol=1e-6)
    with pytest.warns(LoadNote, match="first of its 3 episodes"):
        assert_allclose(played(leg, marey.load_motion(path, leg), T), values(0), atol=1e-6)
    with pytest.raises(marey.LoadError, match="no episode 1: it holds"):
        marey.load_motion(path, leg, episode=1)


def test_a_key_chooses_the_array_and_perhaps_the_episode(tmp_path, leg):
    assert not played(leg, marey.load_motion(lerobot(tmp_path, 3), leg, episode=2, key="action"), T).any()
    keys = ["/data/demo_2/next_obs/robot0_joint_pos", "next_obs/robot0_gripper_qpos"]
    assert_allclose(played(leg, marey.load_motion(robomimic(tmp_path / "a.h5"), leg, key=keys), T), values(2) + 1)


def test_one_of_a_data_sets_files_has_its_names(tmp_path, leg):
    file = lerobot(tmp_path, 2) / "data/chunk-000/episode_000002.parquet"
    assert_allclose(played(leg, marey.load_motion(file, leg), T), values(2), atol=1e-6)


def test_each_producers_base_is_read_in_its_own_order(tmp_path, save, leg):
    gmr = BASE | {"root_pos": PLACES, "dof_pos": values(0), "local_body_pos": None, "link_body_list": None}
    wxyz = np.roll(BASE["root_rot"], 1, axis=1)
    bodies = {"body_pos_w": np.stack([0 * PLACES, PLACES], 1), "body_quat_w": np.stack([np.eye(4)[[0] * 6], wxyz], 1)}
    holosoma = {"joint_names": ["hip", "knee"], "body_names": ["world", "pelvis"], "fps": [10], **bodies}
    for path in (
        isaac_lab(tmp_path / "old.h5"),
        isaac_lab(tmp_path / "new.h5", version=1),
        pbhc(tmp_path / "pbhc.pkl"),
        save("gmr.pkl", pickle.dumps(gmr)),
        save("holosoma.npz", npz(joint_pos=np.c_[PLACES, wxyz, values(0)], **holosoma)),
        save("bodies.npz", npz(joint_pos=values(0), **holosoma)),
    ):
        leg.pose(marey.load_motion(path, leg, episode=0), 0.2)
        assert_allclose(leg.joint_values, (0.2, -0.4))
        assert_allclose(leg.find("hip_link").world_position, (1, 1.7, 3))


@pytest.mark.parametrize("compress", [False, True])
def test_aloha_plays_at_its_usual_rate_with_its_cameras(tmp_path, leg, compress):
    with h5py.File(path := tmp_path / "episode_0.hdf5", "w") as file:
        file.attrs.update(sim=False, compress=compress)
        file["observations/qpos"], file["observations/qvel"], file["action"] = values(0), values(1), values(2)
        files = [np.frombuffer(png(each[..., ::-1]).ljust(400, b"\0"), "u1") for each in PIXELS]
        file["observations/images/top"], file["base_action"] = files if compress else PIXELS, values(0)
    assert_allclose(played(leg, marey.load_motion(path, leg), T / 5), values(0))
    stream = camera_stream(path, None, leg)
    assert_allclose(stream.times, T / 5)
    assert_array_equal(list(stream.images(0)), PIXELS)


@pytest.mark.parametrize("name", ["v2", "v3", "robomimic.hdf5"])
def test_stored_images_are_read_from_any_frame_on(tmp_path, leg, name):
    stream = camera_stream(SETS[name](tmp_path / name), "wrist", leg, episode=10)
    assert_allclose(stream.times, T, atol=1e-6)
    assert_array_equal(list(stream.images(2)), PIXELS[2:])


@pytest.mark.parametrize(
    ("version", "file", "span"),
    [(2, "chunk-000/top/episode_000002.mp4", (0, np.inf)), (3, "top/chunk-000/file-000.mp4", (1, 2))],
)
def test_an_episodes_video_is_found(tmp_path, leg, version, file, span):
    with pytest.raises(marey.LoadError, match=r"its cameras: top, wrist$"):
        camera_stream(lerobot(tmp_path, version), None, leg)
    with pytest.raises(marey.LoadError, match="not in its videos folder"):
        camera_stream(tmp_path, "top", leg, episode=2)
    (video := tmp_path / "videos" / file).parent.mkdir(parents=True)
    video.write_bytes(b"video")
    found = camera_stream(tmp_path, "top", leg, episode=2)
    assert found[:3] == (video, *span)
    np.testing.assert_allclose(found.rows, np.arange(6) / 10, atol=1e-6)


@pytest.mark.parametrize("how", ["external link", "soft link", "virtual", "external storage"])
def test_hdf5_reaches_no_other_file(tmp_path, leg, how):
    with h5py.File(other := tmp_path / "other.h5", "w") as file:
        file["q"] = values(0)
    (tmp_path / "raw").write_bytes(values(0).tobytes())
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file["elsewhere"] = h5py.ExternalLink(other, "/")
        if how == "virtual":
            layout = h5py.VirtualLayout((6, 2), float)
            layout[:] = h5py.VirtualSource(other, "q", (6, 2))
            file.create_virtual_dataset("qpos", layout)
        elif how == "external storage":
            file.create_dataset("qpos", (6, 2), float, external=tmp_path / "raw")
        else:
            file["qpos"] = h5py.SoftLink("/elsewhere/q") if how == "soft link" else h5py.ExternalLink(other, "q")
    with h5py.File(path) as file:
        assert_array_equal(file["qpos"], values(0))
    with pytest.raises(marey.LoadError, match=r"'qpos'.*neither is followed"):
        marey.load_motion(path, leg)
    with pytest.raises(marey.LoadError, match="no array 'elsewhere/q'"):
        marey.load_motion(path, leg, key="elsewhere/q")


def test_an_array_past_the_limit_is_refused_unread(tmp_path, leg):
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file.create_dataset("qpos", (10**12, 2), float, chunks=(10, 2))
        file["loop"] = file
    with pytest.raises(marey.LoadError, match="limit"):
        marey.load_motion(path, leg)


@pytest.mark.parametrize("suffix", [".h5", ".parquet", ".bag", ".mcap", ".db3", ".pkl"])
def test_a_file_that_is_not_what_it_is_called_is_refused(save, leg, suffix):
    for content, cause in (
        (b"", "empty"),
        (b"version https://git-lfs.github.com", "git lfs pull"),
        (b"?" * 99, "cannot be read|damaged"),
    ):
        with pytest.raises(marey.LoadError, match=cause):
            marey.load_motion(save(f"a{suffix}", content), leg)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    with pytest.raises(ImportError, match=r"h5py.*marey\[logs\]"):
        marey.load_motion("a.hdf5", robot("hip"))


URDF = (
    '<robot name="r"><link name="base"/>'
    + "".join(
        f'<link name="{name}"><visual><geometry><box size="1 .2 .2"/></geometry></visual></link>'
        f'<joint name="{name}" type="continuous"><parent link="{parent}"/><child link="{name}"/>'
        '<axis xyz="0 0 1"/></joint>'
        for name, parent in [("hip", "base"), ("knee", "hip")]
    )
    + "</robot>"
)


def run(*arguments):
    result = CliRunner().invoke(commands, list(map(str, arguments)))
    assert result.exit_code == 0, result.output
    return result.output


def test_info_lists_episodes_columns_and_rates(tmp_path, save):
    text = run(
        "info", lerobot(tmp_path / "set", 3), save("a.csv", "t,hip\n0,0\n0.5,1\n"), save("r.urdf", URDF), "--episode", 0
    )
    for part in (
        "Episodes (3)",
        "episode_000010",
        "observation.state  6 x 2  10 Hz",
        "knee.pos, hip.pos",
        "2 Hz\n      t, hip",
        "Tree of",
    ):
        assert part in text


def test_a_batch_makes_a_video_of_each_episode(tmp_path, save):
    lerobot(tmp_path / "logs/set", 2)
    save("logs/one.csv", "hip\n0\n1\n")
    batch = "batch", save("r.urdf", URDF), "--size", "32x32", "--format", "gif", "--workers", 1, "--motion"
    run(*batch, tmp_path / "logs", "-o", tmp_path / "out")
    made = sorted(file.relative_to(tmp_path / "out").as_posix() for file in tmp_path.rglob("*.gif"))
    assert made == ["one.gif", *(f"set/episode_{each:06d}.gif" for each in EPISODES)]
    (tmp_path / "logs/set/data/chunk-000/episode_000002.parquet").touch()
    assert "1 made, 3 up to date" in run(*batch, tmp_path / "logs", "-o", tmp_path / "out")
    assert "1 made" in run(*batch, tmp_path / "logs/set", "--episode", 10, "-o", tmp_path / "some")
    assert (tmp_path / "some/set/episode_000010.gif").exists()


def test_the_flags_mean_what_the_keywords_do(tmp_path, save):
    def picture(*flags):
        run("render", save("r.urdf", URDF), "--size", "32x32", "-o", tmp_path / "a.png", "--motion", *flags)
        return np.asarray(Image.open(tmp_path / "a.png"))

    plain, odd = picture(save("a.csv", "hip,knee\n0.5,1\n")), save("b.csv", "a,b,c\n100,7,-0.5\n")
    assert_array_equal(picture(odd, "--joints", "knee,-,hip", "--rescale", "knee=0.01", "--rescale", "hip=-1"), plain)
    assert_array_equal(
        picture(odd, "--joints", "a=knee,c=hip,b=-", "--rescale", "knee=0,1", "--rescale", "h*=-1"), plain
    )
    assert (picture(odd, "--joints", "knee,-,hip") != plain).any()
