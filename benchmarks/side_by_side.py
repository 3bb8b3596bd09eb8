"""Timing engines in a process each, so that none runs under another's flags."""

import subprocess
import sys


def compare(module, engines, arguments):
    """`engines` map a batch size to steps a second; ours is the first. `arguments` are the sizes."""
    if arguments[0] in engines:
        print(engines[arguments[0]](int(arguments[1])))
        return
    print(f"| Batch | {' | '.join(engines)} | Ratio to the best peer |\n" + "|---" * (len(engines) + 2) + "|")
    for count in arguments:
        commands = ([sys.executable, "-m", module, name, count] for name in engines)
        ours, *theirs = (float(subprocess.check_output(command).split()[-1]) for command in commands)
        rates = " | ".join(f"{rate / 1e6:.3g} M" if rate > 1e5 else f"{rate:,.0f}" for rate in (ours, *theirs))
        print(f"| {int(count):,} | {rates} | {ours / max(theirs):.1f}× |")
