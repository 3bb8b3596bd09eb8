"""Many vehicles of one kind, flown as fast as the machine allows."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax.sharding import Mesh, PartitionSpec

from alula.physics.flight import CALM, Command, Flight, Surroundings, fly
from alula.physics.vehicle import Vehicle

CPU_TILE = 128  # vehicles whose whole step fits in a core's first cache
GPU_UNROLL = 5  # steps in one kernel


@jax.jit(static_argnames="steps")
def fly_fleet(vehicle: Vehicle, flights: Flight, commands: Command, steps: int, around: Surroundings = CALM) -> Flight:
    """Hold each vehicle's command for `steps` steps. `flights` and `commands` have an entry for each vehicle.

    The fleet is shared between all local devices.
    """
    count, on_cpu = len(jax.tree.leaves(flights)[0]), jax.default_backend() == "cpu"
    devices = jax.local_devices()[: max(1, count // CPU_TILE)]
    tile = min(CPU_TILE, count) if on_cpu else -(-count // len(devices))
    padding = -count % (tile * len(devices))
    fleet = jax.tree.map(lambda x: jnp.pad(x, (0, padding), "edge").reshape(-1, tile), (flights, commands))

    def fly_tile(vehicle: Vehicle, around: Surroundings, tile: tuple[Flight, Command]) -> Flight:
        step = jax.vmap(partial(fly, vehicle, around=around))
        return lax.fori_loop(0, steps, lambda _, now: step(now, tile[1]), tile[0], unroll=1 if on_cpu else GPU_UNROLL)

    def fly_tiles(shared: Any, tiles: tuple[Flight, Command]) -> Flight:
        return lax.map(partial(fly_tile, *shared), tiles)

    split, mesh = PartitionSpec("fleet"), Mesh(devices, ("fleet",))
    flown = jax.shard_map(fly_tiles, mesh=mesh, in_specs=(PartitionSpec(), split), out_specs=split)(
        (vehicle, around), fleet
    )
    return jax.tree.map(lambda x: x.ravel()[:count], flown)
