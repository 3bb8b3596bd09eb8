"""Learners without the model's gradient, on a small swarm: python -m benchmarks.team_learners [LEARNER...]

Four vehicles with no shield and no trunks, so that all avoidance is learned. Untrained, they fly straight.
"""

import sys
import tempfile
import time

import alula

SEED = 2027
SMALL = {"vehicles": 4, "trunks": 0, "shield": False, "neighbours": 3, "width": 16, "check.success": 0}
LEARNERS = {"maddpg": {}, "qmix": {"moves": 9}, "mappo": {}}


def main():
    alula.configure()
    print("| Learner | Arrived unharmed, % | Straight flight | ORCA | CPU with compiling and scoring, s |")
    for name in sys.argv[1:] or LEARNERS:
        with tempfile.TemporaryDirectory() as out:
            started = time.process_time()
            checks = alula.train(
                "swarm", algo=name, seed=SEED, settings=SMALL | LEARNERS[name], out=out
            ).evaluation.checks
        shares = (f"{100 * checks[pilot].metrics['success']:.1f} |" for pilot in ("policy", "straight", "orca"))
        print(f"| {name} |", *shares, f"{time.process_time() - started:.0f} |", flush=True)


if __name__ == "__main__":
    main()
