"""Many vehicles of one kind, flown as fast as the machine allows."""

from functools import partial
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import lax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from alula.physics.flight import CALM, Command, Flight, Surroundings, fly
from alula.physics.vehicle import Vehicle

CPU_TILE = 128  # vehicles whose whole step fits in a core's first cache
GPU_UNROLL = 5  # steps in one kernel
SPLIT = PartitionSpec("fleet")

T = TypeVar("T")


def place(tree: T, count: int) -> T:
    """Arguments of `fly_fleet`, on the devices that will fly `count` vehicles."""
    mesh = _mesh(count)
    split, whole = (NamedSharding(mesh, spec) for spec in (SPLIT, PartitionSpec()))
    return jax.tree.map(lambda x: jax.device_put(x, split if jnp.ndim(x) and not count % mesh.size else whole), tree)


def _mesh(count: int) -> Mesh:
    return Mesh(jax.local_devices()[: max(1, count // CPU_TILE)], ("fleet",))


@jax.jit(static_argnames="steps")
def fly_fleet(vehicle: Vehicle, flights: Flight, commands: Command, steps: int, around: Surroundings = CALM) -> Flight:
    """Hold each vehicle's command for `steps` steps. `flights` and `commands` have an entry for each vehicle.

    The fleet is shared between all local devices. To call this often, `place` the arguments there first.
    """
    count, on_cpu = len(jax.tree.leaves(flights)[0]), jax.default_backend() == "cpu"
    mesh = _mesh(count)
    tile = min(CPU_TILE, count) if on_cpu else -(-count // mesh.size)
    padding = -count % (tile * mesh.size)
    fleet = jax.tree.map(lambda x: jnp.pad(x, (0, padding), "edge").reshape(-1, tile), (flights, commands))

    def fly_tile(vehicle: Vehicle, around: Surroundings, tile: tuple[Flight, Command]) -> Flight:
        step = jax.vmap(partial(fly, vehicle, around=around))
        return lax.fori_loop(0, steps, lambda _, now: step(now, tile[1]), tile[0], unroll=1 if on_cpu else GPU_UNROLL)

    def fly_tiles(shared: Any, tiles: tuple[Flight, Command]) -> Flight:
        return lax.map(partial(fly_tile, *shared), tiles)

    flown = jax.shard_map(fly_tiles, mesh=mesh, in_specs=(PartitionSpec(), SPLIT), out_specs=SPLIT)(
        (vehicle, around), fleet
    )
    return jax.tree.map(lambda x: x.ravel()[:count], flown)
