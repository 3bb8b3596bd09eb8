"""Scores against the same traffic left alone, and its replay from above."""

from collections.abc import Mapping
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from alula.core import noise
from alula.core.policy import Policy
from alula.core.rollout import Worlds, reset, rollout
from alula.core.task import World
from alula.core.traces import stored_jit
from alula.tasks.judged import Chart, Figures, Findings, chart
from alula.tasks.traffic.separation.flights import Traffic
from alula.tasks.traffic.separation.settings import SeparationSettings

WINDOW = 100  # steps
MOST_FRAMES, MOST_POINTS = 120, 60_000


def findings(
    figures: Mapping[str, Figures], charts: list[Chart], settings: SeparationSettings, note: str = ""
) -> Findings:
    alone, scored = figures["no action"], {}
    for name, each in figures.items():
        conflicts, delay = (alone[key][: len(each[key])] for key in ("losses", "delay"))
        unresolved = np.ones(len(delay)) if each is alone else each["losses"] / (conflicts.mean() or np.nan)
        scored[name] = {key: each[key] for key in ("success", "losses", "arrived")}
        scored[name] |= {"resolved": 1 - unresolved, "delay": each["delay"] - delay}
    note += f"Left alone, pairs lose separation {alone['losses'].sum():,.0f} times. Delay is in seconds an aircraft."
    unmodelled = settings.scenario.unmodelled if settings.scenario else ()
    warnings = [f"Not modelled: {'; '.join(unmodelled)}."] if unmodelled else []
    for name, each in figures.items():
        if each["losses"].sum() < figures["policy"]["losses"][: len(each["losses"])].sum():
            warnings.append(f"Whatever its delay, the policy has more losses than {name}.")
    return Findings(scored, {}, charts, note, warnings)


def place(traffic: Traffic) -> Array:
    """East, north and up, or NaN for an aircraft that is not in the air."""
    return jnp.where(traffic.seen & ~traffic.gone, jnp.stack(list(traffic.aircraft.position)), jnp.nan)


def tracks(task: Any, policy: Policy, key: np.ndarray, steps: int) -> np.ndarray:
    """One episode's `place` after each step."""
    worlds, parts = _begin(task, key[None]), []
    for first in range(0, steps, WINDOW):
        worlds, places = _window(task, policy, worlds, key[None], np.uint32(first))
        parts.append(np.asarray(places)[..., 0])
    return np.concatenate(parts)[:steps]


_begin = stored_jit(reset)


@stored_jit
def _window(task: Any, policy: Policy, worlds: Worlds, keys: Array, first: Array) -> tuple[Worlds, Array]:
    def record(world: World, *_: Any) -> Array:
        return place(world.state)

    return rollout(task, policy, worlds, noise.normal(noise.fold(keys, first), WINDOW, task.noise_size), record)


def replay(places: np.ndarray, settings: SeparationSettings) -> Chart:
    """Each aircraft has a circle of half the zone's radius, so two that touch at one level have lost separation."""
    scale, count = settings.sizes, places.shape[-1]
    names = (
        [plan.name for plan in settings.scenario.flights] if settings.scenario else list(map(str, range(1, count + 1)))
    )
    every = 1 + max(len(places) // MOST_FRAMES, len(places) * count * 20 // MOST_POINTS // 4)
    east, north, height = np.moveaxis(places[::every], 1, 0)
    east, north = east / 1000, north / 1000
    circle = np.r_[np.exp(2j * np.pi * np.arange(17) / 16), np.nan * 1j] * scale.zone.radius / 2000

    def moment(frame: int) -> list[dict[str, Any]]:
        up = np.flatnonzero(np.isfinite(east[frame]))
        rings = ((east[frame, up] + 1j * north[frame, up])[:, None] + circle).ravel().round(2)
        labels = [f"{names[index]}\n{height[frame, index]:,.0f} m" for index in up]
        return [{"x": rings.real, "y": rings.imag}, {"x": east[frame, up], "y": north[frame, up], "text": labels}]

    paths = {
        axis: np.vstack([values, np.full(count, np.nan)]).T.ravel() for axis, values in (("x", east), ("y", north))
    }
    rings, dots = moment(0)
    traces = [
        paths | {"mode": "lines", "line": {"color": "#c3cbd6", "width": 1}, "hoverinfo": "skip"},
        rings | {"mode": "lines", "line": {"color": "#1769c2", "width": 1}, "hoverinfo": "skip"},
        dots | {"mode": "markers", "marker": {"color": "#1769c2", "size": 4}, "hoverinfo": "text"},
    ]
    title = "The policy's first episode; circles that touch at one level have lost separation"
    axes = {"xaxis": {"zeroline": False}, "yaxis": {"zeroline": False, "scaleanchor": "x"}}
    figure = chart(title, "east, km", "north, km", traces, height=760, showlegend=False, **axes)
    seconds = (1 + every * np.arange(len(east))) * scale.dt
    frames = [{"name": f"{time:.0f} s", "traces": [1, 2], "data": moment(n)} for n, time in enumerate(seconds)]
    return figure | {"frames": frames}
