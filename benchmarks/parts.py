"""The command line of a benchmark that has several parts."""

import argparse
from pathlib import Path

import alula


def run_parts(parts, out, heading=""):
    """Each part is given the folder for its runs."""
    parts = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--out", type=Path, default=Path(out))
    options = parser.parse_args()
    alula.configure()
    for name in options.parts:
        print(f"\n## {name}{heading}")
        parts[name](options.out)
