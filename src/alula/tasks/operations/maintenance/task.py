"""Scheduling a fleet's checks, as a task."""

from typing import Any, ClassVar, Self

import jax
import numpy as np
from jax import Array

from alula.core.policy import Policy
from alula.core.settings import Settings
from alula.core.task import Actions, Outcome, View, World
from alula.tasks.judged import Findings, Judged, Trial
from alula.tasks.operations.maintenance import judging, planning
from alula.tasks.operations.maintenance.fleet import KINDS, Fleet, MaintenanceSettings, fleet_of
from alula.tasks.operations.maintenance.flying import State, advance
from alula.tasks.operations.maintenance.reading import read_scenario
from alula.tasks.operations.maintenance.rules import as_late_as_possible, seen, untrained
from alula.tasks.plans import Plan


class Maintenance(Judged[Array, State]):
    """Goal: check each aircraft as late as its limits allow, without its having to wait for a slot. A step is a day.

    Observation: for each kind of check and each aircraft, how soon it and its other check are due, how crowded the
    hangar is, and how its use has drifted.
    Action: for each, how early to reckon it due. The fleet is queued into the slots by those days.
    Reward: minus the unused share of each check's interval, times its cost, and minus the cost of days on the ground.
    """

    settings: ClassVar[type[Settings]] = MaintenanceSettings
    headline: ClassVar[str] = "cost"
    usual: ClassVar[dict[str, Any]] = {
        "learner": "es",
        "check": {"episodes": 256, "success": 1.0},
        "training": {"es": {"updates": 100, "worlds": 24, "horizon": 730, "learning_rate": 0.03, "spread": 0.05}},
    }
    read_scenario = staticmethod(read_scenario)

    fleet: Fleet

    @classmethod
    def of(cls, settings: MaintenanceSettings) -> Self:
        return cls(fleet_of(settings.chosen(), settings))

    @property
    def actions(self) -> Actions:
        return Actions(continuous=len(KINDS) * self.fleet.size)

    def policy(self, rng: np.random.Generator) -> Policy:
        return untrained(rng)

    def reset(self, key: Array) -> World[Array, State]:
        return World(jax.random.key_data(key), State.first(self.fleet))

    def observe(self, world: World[Array, State], noise: Array) -> View:
        return View({"actor": seen(self.fleet, world.state)})

    def step(self, world: World[Array, State], context: Any, action: Array, noise: Array) -> tuple[State, Outcome]:
        (key, before), fleet = world, self.fleet
        state, _ = advance(fleet, before, key, as_late_as_possible(fleet, before, action.reshape(len(KINDS), -1)))
        reward = (before.cost(fleet) - state.cost(fleet)) / fleet.size
        return state, Outcome({"cost": reward}, False, state.day >= fleet.days, state.metrics(fleet))

    def judge(self, trial: Trial) -> Findings:
        return judging.judge(self.fleet, trial)

    def plan(self, policy: Policy, settings: MaintenanceSettings, seed: int) -> Plan:
        return planning.plan(self.fleet, policy, settings)
