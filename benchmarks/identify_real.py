"""Fits to public flight logs: python -m benchmarks.identify_real FOLDER

The folder holds two NanoBench flights, nanobench_*.csv, and any PX4 and ArduPilot logs of quadrotors.
"""

import sys
from pathlib import Path

import alula
from alula.identify.flight.fit import fit_flight


def main(folder):
    alula.configure()
    first, second = sorted(Path(folder).glob("nanobench*.csv"))
    cases = [(first, "crazyflie", [second]), (second, "crazyflie", [first])]
    cases += [(log, "x500", []) for log in sorted(Path(folder).iterdir()) if log.suffix in (".ulg", ".bin")]
    print("| Fitted on | Position | Velocity | Attitude | Rates | Hover throttle | Undetermined |" + "\n|" + "---|" * 7)
    for log, airframe, validate in cases:
        fit = fit_flight([log], alula.load_airframe(airframe), validate=validate)
        _, *errors = fit.figures.values()
        ratios = [f"{model / held:.3f}" for model, held in zip(errors[::2], errors[1::2], strict=True)]
        cells = [log.name, *ratios, f"{fit.parameters['hover_throttle'].value:.3f}", ", ".join(fit.undetermined)]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
