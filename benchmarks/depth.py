"""Depth frames a second, beside Crazyflow, and the gap to MuJoCo's rays: python -m benchmarks.depth [CAMERAS...]

Both draw 64×48 pixels of the same floor and 32 trunks, without noise, from the same poses, on a GPU if JAX has one.
Each is timed in a process of its own, so that neither has the other's flags.
"""

import os
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np

from benchmarks.side_by_side import compare

WIDTH, HEIGHT, RADIUS, RANGE = 64, 48, 0.3, 50.0
FIELD_OF_VIEW = 1.5  # wider than Crazyflow's fixed one, which costs us time and cannot cost it any
TRUNKS = np.random.default_rng(7).uniform([2, -10], [42, 10], (32, 2))  # one per 25 m², all ahead and within range
AT_ONCE = 4  # frames on a CPU core, whose cache then holds them
PEERS_MOST = {"cpu": 32, "gpu": 1024}  # frames at once, as Crazyflow keeps numbers for each ray and solid
# From the body's forward-left-up frame to that of MuJoCo's cameras.
OPTICAL = np.array([[0, 0, -1], [-1, 0, 0], [0, 1, 0]])


def poses(count):
    """At the forest's edge, banked and pitched as in quick flight."""
    from scipy.spatial.transform import Rotation  # Crazyflow must be imported before SciPy

    rng = np.random.default_rng(8)
    return rng.uniform([0, -3, 1], [1, 3, 3], (count, 3)), Rotation.from_rotvec(rng.normal(0, 0.25, (count, 3)))


def alula_rate(count):
    import alula

    alula.configure()
    import jax
    from jax.sharding import NamedSharding, PartitionSpec

    from alula.core.spatial import Quat, Vec
    from alula.sensors.camera import Camera, CameraSettings
    from alula.sensors.scene import Scene
    from alula.sensors.shapes import Room, Trunks

    camera = Camera.of(CameraSettings(width=WIDTH, height=HEIGHT, field_of_view=FIELD_OF_VIEW, range=RANGE))

    def frame(inputs):
        position, (x, y, z, w), trunks = inputs
        scene = Scene(Trunks(Vec(*trunks.T, 0.0), RADIUS), room=Room())
        return camera.depth(scene, Vec(*position), Quat(w, Vec(x, y, z)))

    def frames(inputs):
        return jax.lax.map(frame, inputs, batch_size=AT_ONCE if jax.default_backend() == "cpu" else count)

    mesh, shared = jax.sharding.Mesh(jax.devices(), "cameras"), PartitionSpec("cameras")
    draw = jax.jit(jax.shard_map(frames, mesh=mesh, in_specs=shared, out_specs=shared, check_vma=False))
    positions, attitudes = poses(count)
    # Each camera is given its own copy of the scene, as in training.
    inputs = tuple(map(np.float32, (positions, attitudes.as_quat(), np.tile(TRUNKS, (count, 1, 1)))))
    inputs = jax.device_put(inputs, NamedSharding(mesh, shared))
    return rate(lambda: draw(inputs).block_until_ready(), count, 21)


def crazyflow_rate(count, sharded):
    if sharded:
        os.environ["JAX_NUM_CPU_DEVICES"] = str(len(os.sched_getaffinity(0)))
    import crazyflow
    import jax
    from crazyflow.sim.sensors.depth import build_render_depth_fn
    from crazyflow.sim.sharding import world_mesh

    device = "cpu" if jax.default_backend() == "cpu" else "gpu"
    count = min(count, PEERS_MOST[device])
    # MJX casts no rays at cylinders. A capsule whose ends are out of sight looks the same.
    trunks = "".join(
        f'<geom type="capsule" size="{RADIUS} 100" pos="{x} {y} 0" contype="0" conaffinity="0"/>' for x, y in TRUNKS
    )
    with tempfile.TemporaryDirectory() as folder:
        scene = Path(folder, "scene.xml")
        scene.write_text(f'<mujoco><worldbody><geom type="plane" size="0 0 1"/>{trunks}</worldbody></mujoco>')
        sim = crazyflow.sim.Sim(n_worlds=count, device=device, xml_path=scene)
    if sharded:
        sim.shard(world_mesh(jax.devices()))
    draw = build_render_depth_fn(sim.mjx_model, resolution=(WIDTH, HEIGHT), geomgroup=(1, 0, 0, 0, 0, 0))
    draw(sim)  # which brings its MuJoCo data up to date, so that only the rays are timed
    (positions, attitudes), data = poses(count), sim.mjx_data
    sim.mjx_data = data.replace(
        cam_xpos=data.cam_xpos.at[:, 0].set(positions),
        cam_xmat=data.cam_xmat.at[:, 0].set(attitudes.as_matrix() @ OPTICAL),
    )
    assert (np.asarray(draw(sim))[:, :4] > 0).any()  # trunks, in the top rows
    return rate(lambda: draw(sim).block_until_ready(), count, 6)


def rate(draw, count, repeats):
    return count / np.median(timeit.repeat(draw, number=1, repeat=repeats)[1:])


def mujoco_model(scene):
    """Of a `SceneFile` that has only a floor for a room. MuJoCo turns the solids by its own reading of the angles."""
    import mujoco

    def words(*values):
        return " ".join(map(str, np.hstack(values)))

    def turned(solid, parts):
        boxes = "".join(
            f'<geom type="box" pos="{words(place)}" size="{words(np.divide(size, 2))}"/>' for place, size in parts
        )
        return f'<body pos="{words(solid.position)}" euler="{words(solid.yaw, solid.pitch, solid.roll)}">{boxes}</body>'

    def bars(gate):
        (width, height), border = gate.opening, gate.border
        for side in (-0.5, 0.5):
            yield (0, side * (width + border), 0), (gate.thickness, border, height)
            yield (0, 0, side * (height + border)), (gate.thickness, width + 2 * border, border)

    solids = [
        *(f'<geom type="cylinder" size="{each.radius} 500" pos="{words(each.position, 0)}"/>' for each in scene.trunk),
        *(f'<geom type="cylinder" size="{each.radius}" fromto="{words(*each.ends)}"/>' for each in scene.cylinder),
        *(f'<geom type="sphere" size="{each.radius}" pos="{words(each.position)}"/>' for each in scene.sphere),
        *(turned(each, [((0, 0, 0), each.size)]) for each in scene.box),
        *(turned(each, bars(each)) for each in scene.gate),
    ]
    world = f'<worldbody><geom type="plane" size="0 0 1"/>{"".join(solids)}</worldbody>'
    return mujoco.MjModel.from_xml_string(f'<mujoco><compiler angle="radian" eulerseq="zyx"/>{world}</mujoco>')


def mixed_scene(count=4):
    """The trunks, and so many of each other kind of solid."""
    from alula.sensors.scene_file import SceneFile

    rng = np.random.default_rng(9)

    def each(keys):
        return [
            keys(rng.uniform([4, -5, 1], [12, 5, 4]).tolist(), rng.uniform(0.4, 1.5, 3).tolist()) for _ in range(count)
        ]

    def angles():
        return dict(zip(("yaw", "pitch", "roll"), rng.uniform(-3, 3, 3).tolist(), strict=True))

    table = {
        "trunk": [{"position": place, "radius": RADIUS} for place in TRUNKS.tolist()],
        "cylinder": each(lambda at, size: {"ends": [at, np.add(at, size).tolist()], "radius": size[0] / 3}),
        "sphere": each(lambda at, size: {"position": at, "radius": size[0] / 2}),
        "box": each(lambda at, size: {"position": at, "size": size, **angles()}),
        "gate": each(lambda at, size: {"position": at, "opening": size[:2], **angles()}),
    }
    return SceneFile.parse(table, "")


def gaps_to_mujoco(file, count):
    """In each pixel's depth, in m. MuJoCo's rays come from the field of view, not from our camera."""
    import jax
    import mujoco

    from alula.core.spatial import Quat, Vec
    from alula.sensors.camera import Camera, CameraSettings

    camera = Camera.of(CameraSettings(width=WIDTH, height=HEIGHT, field_of_view=FIELD_OF_VIEW, range=RANGE))
    (positions, attitudes), model = poses(count), mujoco_model(file)
    x, y, z, w = attitudes.as_quat().T
    ours = jax.jit(jax.vmap(camera.depth, (None, 0, 0)))(file.scene(), Vec(*positions.T), Quat(w, Vec(x, y, z)))
    data, focal = mujoco.MjData(model), WIDTH / 2 / np.tan(FIELD_OF_VIEW / 2)
    mujoco.mj_forward(model, data)
    rays = [(1, (WIDTH / 2 - u - 0.5) / focal, (HEIGHT / 2 - v - 0.5) / focal) for v, u in np.ndindex(HEIGHT, WIDTH)]
    theirs = np.array(
        [
            [mujoco.mj_ray(model, data, position, ray.copy(), None, 1, -1, None) for ray in attitude.apply(rays)]
            for position, attitude in zip(positions, attitudes, strict=True)
        ]
    )
    return np.abs(np.reshape(ours, theirs.shape) - np.where(theirs < 0, RANGE, theirs).clip(max=RANGE)).ravel()


ENGINES = {
    "Alula": alula_rate,
    "Crazyflow": lambda count: crazyflow_rate(count, False),
    "Crazyflow, sharded": lambda count: crazyflow_rate(count, True),
}

if __name__ == "__main__":
    arguments = sys.argv[1:] or ["1024"]
    compare("benchmarks.depth", ENGINES, arguments)
    if arguments[0] not in ENGINES:
        gaps = gaps_to_mujoco(mixed_scene(), 100)
        print(f"\nOf {len(gaps):,} depths, {(gaps > 1e-3).sum()} differ from MuJoCo's by over 1 mm.", end=" ")
        print(f"The median gap is {np.median(gaps):.1e} m, and the largest {gaps.max():.1e} m.")
