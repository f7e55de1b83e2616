"""Scans, against the distances to planes, and the noise of scans and of depth."""

import pickle

import numpy as np
import pytest
import trimesh
from click.testing import CliRunner

import marey
from marey.cli.main import commands

GROUND = marey.Mesh(marey.plane(), scale=1000, name="ground")
PATTERNS = {
    "default": marey.Lidar,
    "own lasers": lambda: marey.Lidar.spinning(columns=90, elevation_degrees=[-0.5, -30, 2], azimuth_degrees=(0, 90)),
    "grid": lambda: marey.Lidar.solid_state((40, 12)),
    "rosette": lambda: marey.Lidar.solid_state((40, 50), fov_degrees=(70, 77), pattern="rosette"),
}


@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_lidar_on_a_scaled_link_finds_the_ground_at_grazing_angles(pattern):
    link, lidar = marey.Node(position=(3, 4, 2), scale=(2, 3, 4)), PATTERNS[pattern]()
    link.add(lidar)
    lidar.near, lidar.far = 4.5, 300
    for tilt in 0, 0.3:
        link.rotate((0, 1, 0), tilt)
        scan, down = lidar.scan(GROUND), -link.rotation.apply(lidar.directions)[..., 2]
        met = (down >= 2 / 300) & (down <= 2 / 4.5)
        assert met.any() and np.array_equal(scan.ids, met * GROUND.id)
        assert np.allclose(scan.distance[met], 2 / down[met], rtol=2e-5) and np.isinf(scan.distance[~met]).all()
        assert abs(scan.point_cloud()[:, 2]).max() < 1e-4
        assert np.allclose(link.rotation.apply(scan.point_cloud("lidar")) + link.position, scan.point_cloud())


def test_beams_run_from_top_left_as_pixels_do():
    def angles(lidar):
        x, y, z = np.moveaxis(lidar.directions, -1, 0)
        return np.degrees(np.arctan2(y, x)), np.degrees(np.arcsin(z))

    azimuths, elevations = angles(marey.Lidar.spinning(3, 4, elevation_degrees=(-10, 20)))
    assert np.allclose(azimuths, [180, 90, 0, -90]) and np.allclose(elevations.T, [20, 5, -10])
    azimuths, elevations = angles(marey.Lidar.solid_state((3, 2), fov_degrees=(100, 20)))
    assert np.allclose(azimuths, [50, 0, -50]) and np.allclose(elevations.T, [10, -10])
    azimuths, elevations = angles(PATTERNS["rosette"]())
    assert 0.99 < np.hypot(azimuths / 35, elevations / 38.5).max() <= 1
    assert np.histogram2d(azimuths.ravel(), elevations.ravel(), 5)[0][1:-1].min() > 10


@pytest.mark.parametrize(
    "make",
    [
        lambda: marey.Lidar(near=2, far=1),
        lambda: marey.Lidar([(0, 0, 0)]),
        lambda: marey.Lidar.spinning(0),
        lambda: marey.Lidar.spinning(4, elevation_degrees=[1, 2, 3]),
        lambda: marey.Lidar.spinning(10**6, 10**6),
        lambda: marey.Lidar.solid_state(fov_degrees=70),
        lambda: marey.Noise(-1),
    ],
)
def test_bad_settings_are_refused(make):
    with pytest.raises(ValueError, match=r"must|channels|limit"):
        make()


def test_noise_has_its_deviation_and_follows_its_seed():
    noise, lidar = marey.Noise(0.01, 0.002, 0.0005, dropout=0.2), marey.Lidar(position=(0, 0, 1), far=30)
    scan, frame = lidar.scan(GROUND), marey.render(GROUND, marey.Camera(position=(0, 0, 5)), size=(160, 120))
    noisy = scan.with_noise(noise, seed=1)
    for exact, read in (scan.distance, noisy.distance), (frame.depth, frame.with_noise(noise, seed=1).depth):
        kept = np.isfinite(read) & (read > 0)
        errors = (read[kept] - exact[kept]) / np.polyval([0.0005, 0.002, 0.01], exact[kept])
        assert abs(errors.std() - 1) < 0.03 and abs(errors.mean()) < 0.03
        assert abs(kept.sum() / np.isfinite(exact).sum() - 0.8) < 0.02
    assert np.allclose(
        np.linalg.norm(noisy.point_cloud() - (0, 0, 1), axis=1), noisy.distance[np.isfinite(noisy.distance)]
    )
    assert np.array_equal(
        noisy.distance, pickle.loads(pickle.dumps(lidar)).scan(GROUND).with_noise(noise, seed=1).distance
    )
    assert not np.array_equal(noisy.distance, scan.with_noise(noise, seed=2).distance)
    assert (frame.depth == frame.depth[0, 0]).all()


def test_saved_scans_match_from_python_and_from_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mast.urdf").write_text("""<robot name="mast">
      <link name="slab"><visual><geometry><box size="9 9 0.2"/></geometry></visual></link><link name="top"/>
      <joint name="tilt" type="continuous">
        <parent link="slab"/><child link="top"/><origin xyz="0 0 1"/><axis xyz="0 1 0"/>
      </joint>
    </robot>""")
    model, lidar = marey.load("mast.urdf"), marey.Lidar.spinning(8, 64, far=4, position=(0, 0, 0.1))
    model.find("top").add(lidar)
    model.set_joints({"tilt": 0.4})
    scan = lidar.scan(model).with_noise(0.01, seed=3)
    line = "scan mast.urdf --joint tilt=0.4 --link top --at 0,0,0.1 --beams 64x8 --far 4 --noise 0.01 --seed 3"
    result = CliRunner().invoke(commands, f"{line} -o a.ply -o a.npz")
    assert result.exit_code == 0, result.output
    cloud = trimesh.load("a.ply")
    assert len(cloud.vertices) > 50 and np.array_equal(cloud.vertices, scan.point_cloud())
    assert np.array_equal(cloud.metadata["_ply_raw"]["vertex"]["data"]["id"], scan.ids[scan.ids > 0])
    with np.load("a.npz") as saved:
        assert np.array_equal(saved["distance"], scan.distance) and list(saved["node_names"]) == ["slab"]
    assert CliRunner().invoke(commands, "scan mast.urdf -o framed.ply").exit_code == 0
    assert np.allclose(np.ptp(trimesh.load("framed.ply").vertices, axis=0)[:2], 9, atol=0.5)
    scan.save("own.ply", axes="lidar")
    assert np.allclose(lidar.to_world(trimesh.load("own.ply").vertices), scan.point_cloud())
    assert CliRunner().invoke(commands, f"{line} -o a.png").exit_code == 2
