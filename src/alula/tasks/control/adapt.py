"""The `adapt` task."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import equinox as eqx
from jax import Array

from alula.airframes.schema import Airframe
from alula.core.chance import Dice
from alula.core.errors import InputError
from alula.core.settings import Settings
from alula.core.task import World
from alula.physics.variation import Randomization
from alula.pilots.geometric import Geometric
from alula.pilots.pilot import Interface
from alula.pilots.quad import points_up
from alula.tasks.control.cases import Case
from alula.tasks.control.episode import Episode, State
from alula.tasks.control.family import Family, Member, members, sized
from alula.tasks.control.pose import Pose, PoseSettings

TAUGHT, UNSEEN = 0, 1  # the seeds of the family that is trained on, and of the one that is checked on


class AdaptSettings(PoseSettings):
    randomization: Randomization = Randomization(mass=0.05, balance=0.01, thrust=0.03)
    family: Family = Family()


class Adapt(Pose):
    """`pose`, on another vehicle of a family in each episode. The check flies vehicles that training never saw.

    The airframe gives only the layout of the rotors. The geometric controller, as teacher or baseline, is sized for
    each vehicle: it is told what a policy must find out.
    """

    settings: ClassVar[type[Settings]] = AdaptSettings
    usual: ClassVar[dict[str, Any]] = {"interface": "adaptive", "airframe": "x500", "check": {"episodes": 1000}}

    family: Member | None = None
    origin: tuple[Family, Airframe, float] | None = eqx.field(static=True, default=None)
    tuning: Array | None = None

    @classmethod
    def of(cls, airframe: Airframe, interface: Interface, settings: Any, flown: Airframe | None = None) -> Self:
        """Another vehicle that is `flown` takes the place of the whole family."""
        if not settings.family.size or flown not in (None, airframe):
            return super().of(airframe, interface, settings, flown)
        if not points_up(airframe):
            raise InputError(f"adapt needs fixed rotors that point up, and {airframe.name} has others")
        origin = settings.family, airframe, 1 / settings.rate
        # It sets the time allowed, the payload and the length of the latency line for all.
        task = super().of(settings.family.least_able(airframe), interface, settings)
        return replace(task, family=members(*origin, UNSEEN), origin=origin)

    @property
    def one_airframe(self) -> bool:
        return self.family is None

    def for_training(self) -> Self:
        return replace(super().for_training(), family=self.origin and members(*self.origin, TAUGHT), origin=None)

    def tuned(self, tuning: Array) -> Self:
        return super().tuned(tuning) if self.family is None else replace(self, tuning=tuning)

    def start(self, case: Case, dice: Dice) -> World[Episode, State]:
        if self.family is None:
            return super().start(case, dice)
        vehicle, controller = dice.row(self.family)
        episode, state = Pose.start(replace(self._for(controller), vehicle=vehicle), case, dice)
        return World(episode._replace(controller=controller), state)

    def during(self, episode: Episode) -> Self:
        return self._for(episode.controller) if episode.controller else self

    def _for(self, controller: Geometric) -> Self:
        """The task for the vehicle that this controller is sized for."""
        interface = sized(self.interface, controller)
        interface = interface if self.tuning is None else interface.tuned(self.tuning)
        return replace(self, interface=interface, handling=controller.handling, hover=controller.actuators.hovering())
