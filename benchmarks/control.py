"""The control layer's figures: python -m benchmarks.control [--out DIR] [PART...]

Each part trains recipes of examples/recipes on three seeds, and flies each policy through 1,000 episodes. Nothing was
tuned on these seeds or episodes. Runs that DIR holds already are not trained again.
"""

import time
from dataclasses import replace
from itertools import product
from pathlib import Path

import jax
import numpy as np
from scipy.linalg import expm, solve_discrete_are, solve_discrete_lyapunov

import alula
from alula.airframes.files import load_airframe
from alula.airframes.schema import GRAVITY
from alula.airframes.statics import analyse
from alula.assess.flights import Trial, fly
from alula.core import noise
from alula.core.rollout import reset, rollout
from alula.core.spatial import UP
from alula.networks.ensemble import TOLERANCE
from alula.physics.variation import Change
from alula.physics.wind import Wind
from alula.pilots.handling import Handling
from alula.runs.resolving import changed
from alula.sensors.estimate import EstimateQuality
from alula.tasks.control.cases import Case
from alula.tasks.control.conditions.air import TURBULENCE
from benchmarks.parts import run_parts

RECIPES = Path(__file__).parents[1] / "examples" / "recipes"
SEEDS, EPISODES, EPISODE_SEED = (31, 32, 33), 1000, 2027
SETTLED = 400  # steps after which any condition has set in
FACTORS = (0.5, 0.75, 1.0, 1.25, 1.5)


def trained(out, recipe, starts=None):
    """A run for each seed, which may start from another's."""
    runs, started = [], time.process_time()
    for seed, earlier in zip(SEEDS, starts or [None] * len(SEEDS), strict=True):
        folder, source = out / recipe / str(seed), RECIPES / f"{recipe}.toml"
        if not (folder / "metrics.json").exists():
            start = {"learner.start": earlier.folder} if earlier else {}
            alula.train(source, seed=seed, settings=start, out=folder, resume=True)
        runs.append(alula.load(folder))
    passed, seconds = sum(run.passed for run in runs), time.process_time() - started
    print(f"{recipe}: {passed} of {len(runs)} passed the flight check, in {seconds:.0f} s of CPU", flush=True)
    return runs


def task_of(run, **conditions):
    """Under these conditions, or else those of its training."""
    recipe = changed(run.recipe, {"task.conditions": conditions} if conditions else {})
    return recipe.build_flight(run.interface)


def tracks(run, cases, seconds, **conditions):
    trials = [Trial(case, seconds) for case in cases for _ in range(EPISODES // len(cases))]
    flown = dict(fly(task_of(run, **conditions), run.policy, trials, EPISODE_SEED))
    return [flown[index] for index in range(len(trials))]


def rms(values):
    return np.sqrt(np.mean(np.square(np.concatenate(values))))


def show(label, figures):
    """`figures` has a row for each seed."""
    cells = (f"{np.mean(column):.3g} ({min(column):.3g} to {max(column):.3g})" for column in zip(*figures, strict=True))
    print(f"| {label} | {' | '.join(cells)} |", flush=True)


def hovering(out, condition, *names):
    print("| Pilot | RMS error, mm | In the median episode | RMS change of throttle in a step, % | Crashed, % |")

    def figures(run):
        flown = tracks(run, [Case()], 12.0)
        errors = [1000 * track.position_error[SETTLED : track.flown] for track in flown]
        chatter = rms([np.sqrt(track.chatter[SETTLED : track.flown]) for track in flown])
        median = np.median([rms([each]) for each in errors])
        return rms(errors), median, 100 * chatter, 100 * np.mean([track.failed.any() for track in flown])

    pilots = {name: trained(out, f"{condition}-{name}") for name in names}
    first = pilots["pid"][0]
    show("pid, untuned", [figures(replace(first, policy=first.interface.policy(np.random.default_rng(0))))])
    for name, runs in pilots.items():
        show(name, map(figures, runs))
    return pilots


def wind(out):
    pilots = hovering(out, "wind", "pid", "geometric", "residual")
    cases = [Case(spread=0.0, change=Change(mass=mass, thrust=thrust)) for mass, thrust in product(FACTORS, FACTORS)]
    headroom = analyse(pilots["pid"][0].recipe.airframe).headroom
    print("Thrust over weight on an empty battery", (headroom / np.divide.outer(FACTORS, FACTORS)).round(2), sep="\n")
    for name in ("pid", "residual"):
        print(f"{name}: % that end within 5 cm; a row for each mass and a column for each thrust, of {FACTORS}")
        flown = [tracks(run, cases, 12.0) for run in pilots[name]]
        held = [[not t.failed.any() and t.position_error[-200:].max() < 0.05 for t in each] for each in flown]
        print((100 * np.reshape(held, (len(SEEDS), len(FACTORS), len(FACTORS), -1)).mean((0, 3))).round(1))


def downwash(out):
    hovering(out, "downwash", "pid", "geometric", "residual", "gains")


def sensors(out):
    unaware = trained(out, "sensors-unaware")
    taught = trained(out, "sensors-taught", starts=unaware)
    severe = {"errors": [3.0, 8.0, 1.5, 8.0], "lasts": 10.0}
    faults = {"none": {"chance": 0.0}, "default": {}, "severe": severe, "severe and drift": severe}
    print("| Faults, policy | Crashed, % | RMS error until any crash, cm |")

    def figures(run, name):
        drift = {"chance": float("drift" in name)}
        flown = tracks(run, [Case(height=1.0, motion=1.0)], 15.0, false_readings=faults[name], sensor_drift=drift)
        errors = rms([track.position_error[: track.flown] for track in flown])
        return 100 * np.mean([track.failed.any() for track in flown]), 100 * errors

    for name, (label, runs) in product(faults, {"unaware": unaware, "taught": taught}.items()):
        show(f"{name}, {label}", [figures(run, name) for run in runs])


def morphing(out):
    print("| Pilot | RMS error, cm | Largest error, cm | Episodes within 5 cm throughout, % |")

    def figures(run):
        folding = {"shortest": 0.5, "seconds": 2.0, "onset": [2.0, 2.0]}
        errors = [track.position_error[200:] for track in tracks(run, [Case(motion=1.0)], 5.0, morphing=folding)]
        return 100 * rms(errors), 100 * np.max(errors), 100 * np.mean(np.max(errors, axis=1) < 0.05)

    runs = trained(out, "morphing")
    show("residual", map(figures, runs))
    show("geometric, untuned", [figures(replace(runs[0], policy=runs[0].interface.policy(np.random.default_rng(0))))])


def checked(label, runs):
    """The flight check's success in %, and its errors of tracking and in wind in cm."""
    checks = (run.evaluate(EPISODES, EPISODE_SEED).policy.metrics for run in runs)
    show(label, [[100 * check[key] for key in ("success", "tracking_error", "wind_error")] for check in checks])


def spiking(out):
    checked("spiking", trained(out, "spiking"))


def ensemble(out):
    print("| Flight | Share of the correction that is left, % | The same in the least sure step of a hundred |")

    def figures(run, conditions):
        task, keys = (
            task_of(run, **conditions),
            np.random.default_rng(EPISODE_SEED).integers(2**32, size=(EPISODES, 2), dtype=np.uint32),
        )
        variances, ended = disagreements(task, run.policy, keys)
        left = 100 / (1 + variances[np.cumsum(ended, 0) == 0] / TOLERANCE**2)
        return left.mean(), np.percentile(left, 1)

    runs = trained(out, "ensemble")
    for name, left in {"as in training": 1.0, "a rotor at half its thrust": 0.5, "a dead rotor": 0.0}.items():
        show(name, [figures(run, {"weak_rotor": {"left": left, "onset": [0.0, 0.0]}}) for run in runs])


@jax.jit
def disagreements(task, policy, keys):
    def record(world, view, hidden, outcome):
        return policy.network.opinion(view.observations["actor"])[1], outcome.ended

    return rollout(task, policy, reset(task, keys), noise.normal(keys, SETTLED, task.noise_size), record)[1]


def linear_optimum(out):
    """The least level error that any linear controller can have in that wind, by the effort that it may make."""
    airframe, dt = load_airframe("x500"), 0.01
    drag, lag = Handling.of(airframe, analyse(airframe), dt).drag, airframe.rotors[0].lag[0]
    wind = Wind.of(UP, 13.0, dt, turbulence=TURBULENCE["moderate"] / 1.3)
    # Position, velocity, tilt, rate, angular acceleration, the gust, and the command on its way.
    flow = np.diag([1.0, GRAVITY, 1.0, 1.0, 0.0, 0.0], 1) + np.diag([0, -drag, 0, 0, -1 / lag, -wind.blend.x / dt, 0])
    flow[1, 5], flow[4, 6] = drag, 1 / lag
    step, (position, *_, gust, command), sensed = expm(flow * dt), np.eye(7)[:, :, None], np.eye(7)[:4]
    step[6], errors = 0, np.diag(EstimateQuality().noise) ** 2

    def axis(roughness, price):
        stir = gust @ gust.T * (2 * float(wind.blend.x * wind.strength.x**2) * roughness) + 1e-14 * np.eye(7)
        doubt = solve_discrete_are(step.T, sensed.T, stir, errors)
        learned = doubt @ sensed.T @ np.linalg.solve(sensed @ doubt @ sensed.T + errors, sensed @ doubt)
        value = solve_discrete_are(step, command, position @ position.T, price)
        gains = np.linalg.solve(price + command.T @ value @ command, command.T @ value @ step)
        spread = solve_discrete_lyapunov(step - command @ gains, learned, method="bilinear")
        return (spread + doubt - learned)[0, 0], (gains @ spread @ gains.T).item()

    print(f"The rotors can make {analyse(airframe).authority[0]:.0f} rad/s² about one axis at a time.")
    print("| RMS command about an axis, rad/s² | RMS level error, mm |")
    for price in (1e-8, 1e-9, 1e-10, 1e-11):
        (along, _), (across, effort) = axis(1.0, price), axis(1.5, price)  # Dryden's gusts are rougher across the wind
        print(f"| {effort**0.5:.0f} | {1000 * (along + across) ** 0.5:.2f} |")


def main():
    run_parts((wind, linear_optimum, downwash, sensors, morphing, spiking, ensemble), "runs/control")


if __name__ == "__main__":
    main()
