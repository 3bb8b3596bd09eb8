"""One `adapt` policy beside RAPTOR, on the same 500 unseen quadrotors: python -m benchmarks.adapt [SEED|RUN]...

A seed is trained on default settings. Neither policy is told the vehicle, or the setpoint's acceleration.
"""

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import foundation_policy
import jax
import numpy as np

import alula
from alula.assess.flights import Trial, fly
from alula.core.policy import Policy, Recurrent
from alula.networks.gru import GRU
from alula.physics.variation import Change
from alula.pilots.pilot import Pilot
from alula.pilots.raptor import INPUTS, OUTPUTS, UNITS, Raptor, RaptorSettings
from alula.tasks.control.adapt import Adapt
from alula.tasks.control.cases import Case
from alula.tasks.control.family import members

SECONDS, SEED = 10.0, 77
CASES = {
    "hold": Case(distance=1.0, turn=1.0, tilt=0.5, speed=1.0, spin=1.0),
    "throw": Case(tilt=np.pi / 2, speed=3.0, spin=3.0, turn=np.pi, idle=1.0),
    "eight": Case(motion=1.0),
}
LOOSE, TIGHT = 0.5, 0.05  # m, throughout the last second


class InTurn(Adapt):
    """Flies the vehicle whose number is the case's `below`, which without a biased estimate means nothing else."""

    def start(self, case, dice):
        one = jax.tree.map(lambda rows: rows[case.below.astype(int)][None], self.family)
        return Adapt.start(replace(self, family=one), case, dice)


class Started(Recurrent):
    """A GRU whose state does not begin at zero."""

    network: GRU
    first: np.ndarray

    @property
    def hidden_size(self):
        return UNITS

    def __call__(self, hidden, x):
        hidden, outputs = self.network(hidden + self.first, x)
        return hidden - self.first, outputs


def stock_raptor(airframe):
    """`foundation-policy`'s weights in our layers, which are checked against its own."""
    theirs, rng = foundation_policy.Raptor(), np.random.default_rng(0)
    first, cell, last = theirs.layers
    weights = [first.weights, first.biases[0], cell.weights_input, cell.biases_input, cell.weights_hidden]
    weights += [cell.biases_hidden, last.weights, last.biases[0]]
    layers = jax.tree.structure(GRU(INPUTS, UNITS, UNITS, OUTPUTS, rng))
    network, hidden = Started(layers.unflatten(weights), cell.initial_hidden_state), np.zeros(UNITS, np.float32)
    theirs.reset()
    for x in rng.normal(size=(5, INPUTS)).astype(np.float32):
        hidden, outputs = network(hidden, x)
        np.testing.assert_allclose(outputs, theirs.evaluate_step(x[None])[0], atol=1e-4)
    plain = {"centre": np.zeros(INPUTS), "scales": np.ones(INPUTS), "hover": np.zeros(OUTPUTS), "mix": np.eye(OUTPUTS)}
    return Pilot(replace(Raptor.of(airframe, 0.01, RaptorSettings()), conversion=None, **plain), Policy(network))


def errors(recipe, pilot, change):
    """By case, vehicle and step; infinite from a crash."""
    task, count = InTurn.of(recipe.airframe, pilot.interface, recipe.task.settings), recipe.task.settings.family.size
    task = replace(task, family=members(*task.origin, SEED))  # neither the training's nor the check's
    cases = [case._replace(below=vehicle, change=change) for case in CASES.values() for vehicle in range(count)]
    tracks = dict(fly(task, pilot.policy, [Trial(case, SECONDS) for case in cases], SEED))
    rows = [np.where(tracks[i].failed.cumsum() > 0, np.inf, tracks[i].position_error) for i in range(len(cases))]
    return np.reshape(rows, (len(CASES), count, -1))


def flies(errors, within):
    return (errors[..., -100:] < within).all(axis=(0, 2))


def row(name, errors, both):
    hold, eight = errors[0, both, -200:].mean(axis=1), np.sqrt(np.square(errors[2, both, 300:]).mean(axis=1))
    shares = (f"{flies(errors, within).mean():.1%}" for within in (LOOSE, TIGHT))
    print("", name, *shares, f"{100 * hold.mean():.2f}", f"{100 * eight.mean():.2f}", "", sep=" | ", flush=True)


def main():
    alula.configure()
    with tempfile.TemporaryDirectory() as scratch:
        runs = {}
        for name in sys.argv[1:] or ["11", "12", "13"]:
            started, out = time.perf_counter(), Path(scratch, name)
            runs[name] = alula.train("adapt", seed=int(name), out=out) if name.isdigit() else alula.load(name)
            print(f"{name}: ready in {time.perf_counter() - started:.0f} s; passed its check: {runs[name].passed}")
    recipe = next(iter(runs.values())).recipe
    pilots = {"RAPTOR": stock_raptor(recipe.airframe)} | {name: run.pilot for name, run in runs.items()}
    for title, change in {"With latency": Change(), "Without": Change(latency=-1.0)}.items():
        found = {name: errors(recipe, pilot, change) for name, pilot in pilots.items()}
        both = np.all([flies(each, LOOSE) for each in found.values()], axis=0)
        print(f"\n{title}; errors are over the {both.sum()} vehicles that all fly.")
        print("| Policy | Within 50 cm | Within 5 cm | Hold, cm | Figure-eight RMS, cm |\n|---|---|---|---|---|")
        for name, each in found.items():
            row(name, each, both)


if __name__ == "__main__":
    main()
