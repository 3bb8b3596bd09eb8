import jax
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from alula.core.spatial import LEVEL, UP, ZERO, Quat, Vec
from alula.sensors.camera import Camera, CameraSettings, blocks
from alula.sensors.lidar import Lidar, LidarSettings
from alula.sensors.scene import Scene
from alula.sensors.shapes import FAR, Boxes, Cylinders, Gates, Room, Spheres, Travel, Trunks
from alula.sensors.speckle import DepthNoise, Speckle, flipped


def attitudes(rng, *count):
    x, y, z, w = Rotation.random(*count, random_state=rng).as_quat().T
    return Quat(w, Vec(x, y, z))


def clutter(seed, count=3):
    rng = np.random.default_rng(seed)

    def places():
        return Vec(*rng.uniform(-5, 5, (3, count)))

    def sizes(*shape):
        return rng.uniform(0.3, 1.5, (*shape, count))

    return Scene(
        Trunks(places(), sizes() / 3),
        Cylinders(places(), sizes() / 2, sizes() * 2, attitudes(rng, count).rotate(UP)),
        Boxes(places(), Vec(*sizes(3)), attitudes(rng, count)),
        Spheres(places(), sizes() / 2),
        Gates(places(), sizes(), sizes(), attitudes(rng, count), sizes() / 2, sizes() / 4),
        Room(Vec(-7.0, -6.0, -5.0), Vec(8.0, 6.0, 7.0)),
    )


def test_a_ray_ends_where_the_distance_first_vanishes():
    scene, rng = clutter(0), np.random.default_rng(1)
    rays = attitudes(rng, 2000).rotate(UP)
    reach = np.asarray(jax.jit(scene.cast)(ZERO, rays))
    along = np.linspace(0, 1, 100)[:, None] * reach
    distances = jax.jit(jax.vmap(jax.vmap(scene.distance)))(rays * along)
    assert np.abs(distances[-1]).max() < 2e-4
    assert distances[:-1].min() > 0


def test_no_step_is_too_long_for_a_collision():
    scene, rng = clutter(2), np.random.default_rng(3)
    start, end = (Vec(*rng.uniform(-5, 5, (3, 200))) for _ in range(2))
    swept = jax.jit(jax.vmap(scene.clearance))(start, end)
    points = start + (end - start) * np.linspace(0, 1, 1000)[:, None]
    sampled = jax.jit(jax.vmap(jax.vmap(scene.distance)))(points).min(axis=0)
    assert 20 < (sampled < 0).sum() < 180
    np.testing.assert_allclose(swept, sampled, atol=0.01)


def test_a_moving_solid_hits_a_vehicle_that_stands_still():
    scene = Scene(spheres=Spheres(Vec(-5.0, 0.3, 0.0), 0.1, Travel(Vec(500.0, 0.0, 0.0))))
    assert jax.jit(scene.clearance)(ZERO, ZERO, 0.0, 0.02) == pytest.approx(0.2, abs=1e-4)


def test_the_distance_grows_away_from_the_nearest_surface():
    scene, points = clutter(4), Vec(*np.random.default_rng(5).uniform(-5, 5, (3, 500)))
    slope, nearest = jax.jit(jax.vmap(lambda point: (jax.grad(scene.distance)(point), scene.nearest(point))))(points)
    assert (nearest.distance < 0).any()
    np.testing.assert_allclose(list(slope), list(nearest.away), atol=1e-3)


def test_a_point_is_projected_onto_the_pixel_that_sees_it():
    camera = Camera.of(CameraSettings(width=8, height=6, pitch=0.4))
    attitude, position = attitudes(np.random.default_rng(0)), Vec(1.0, 2.0, 3.0)
    seen = jax.jit(lambda: camera.project(position, attitude, position + camera.rays(attitude) * 3.0))()
    np.testing.assert_allclose(
        [(seen.down + 1) * 3, (seen.right + 1) * 4], np.indices((6, 8)).reshape(2, -1) + 0.5, 1e-4
    )
    np.testing.assert_allclose(seen.depth, 3, 1e-5)


def test_the_mask_shows_the_part_of_a_gate_that_nothing_hides():
    camera = Camera.of(CameraSettings(width=8, height=8, field_of_view=np.pi / 2))
    scene = Scene(gates=Gates(Vec(4.0, 0.0, 0.0), 4.0, 4.0, border=1.0), spheres=Spheres(Vec(2.0, 1.25, 1.25), 0.1))
    expected = np.zeros((8, 8))
    expected[1:7, 1:7], expected[2:6, 2:6], expected[1, 1] = 1, 0, 0
    mask = np.asarray(jax.jit(camera.mask)(scene, ZERO, LEVEL))
    np.testing.assert_array_equal(mask, expected)
    np.testing.assert_array_equal(blocks(mask, 4).sum(0), [[4, 5], [5, 5]])


def test_a_lidar_scans_from_the_left():
    lidar = Lidar.of(LidarSettings(beams=2, rings=1, elevation=(0, 0)))
    scene = Scene(Trunks(Vec(np.array([0, FAR]), 3.0, 0.0), 0.5))
    np.testing.assert_allclose(jax.jit(Lidar.depth)(lidar, scene, ZERO, LEVEL), [[2.5, 20]], 1e-5)


def test_noise_and_dropout_grow_with_depth():
    depth, speckle = np.repeat([[1.0], [10.0], [20.0]], 20_000, axis=1), Speckle.of(DepthNoise())
    spoil = jax.jit(speckle.added_to)
    near, far, nothing = image = np.asarray(spoil(depth, 20.0, 0.3))
    np.testing.assert_allclose((image == 0).mean(axis=1), [0.01, 0.0325, 0.1], 0.2)
    np.testing.assert_allclose([near[near > 0].std(), far[far > 0].std()], [0.014, 0.41], 0.03)
    assert set(nothing) == {0, 20}
    assert abs(np.corrcoef(far, spoil(depth, 20.0, 0.3000001)[1])[0, 1]) < 0.03
    assert jax.jit(flipped)(depth * 0, 0.2, 0.3).mean() == pytest.approx(0.2, abs=0.01)


def test_drawing_trunks_in_tiles_changes_no_pixel():
    camera, rng = Camera.of(CameraSettings(width=32, height=24, range=9)), np.random.default_rng(6)
    scene = Scene(Trunks(Vec(*rng.uniform(-10, 10, (3, 45))), rng.uniform(0.02, 0.8, 45)))

    def both(position, attitude):
        return camera.depth(scene, position, attitude).ravel(), scene.cast(position, camera.rays(attitude)).clip(max=9)

    tiled, plain = jax.jit(jax.vmap(both))(Vec(*rng.uniform(-8, 8, (3, 300))), attitudes(rng, 300))
    assert (plain < 9).mean() > 0.2 and (np.abs(tiled - plain) > 2e-3).sum() <= 1  # a ray may graze


def test_depths_agree_with_mujoco():
    pytest.importorskip("mujoco")
    from benchmarks.depth import gaps_to_mujoco, mixed_scene

    assert (gaps_to_mujoco(mixed_scene(), 4) > 1e-3).sum() <= 1  # a ray may graze
