"""The exported ONNX against Python, and its time a step: python -m benchmarks.onnx_step RUN..."""

import sys
import tempfile
import timeit

import numpy as np
import onnxruntime

import alula
from alula.export.step import fresh_memory
from benchmarks.c_step import flown_inputs, largest_gaps


class OnnxPilot:
    """With the methods of `CPilot`."""

    def __init__(self, run):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        with tempfile.TemporaryDirectory() as folder:
            self.session = onnxruntime.InferenceSession(*run.export("onnx", folder), options)
        self.names = [output.name for output in self.session.get_outputs()]
        self.command = self.names[1 : -2 if self.names[-2] == "thrust" else -1]
        self.fresh = fresh_memory(run.pilot)
        self.outputs = {"next_memory": np.zeros_like(self.fresh)}

    @property
    def memory(self):
        return (self.fresh + self.outputs["next_memory"])[None]

    def step(self, state, setpoint):
        inputs = {"memory": self.outputs["next_memory"], "state": np.float32(state)}
        inputs |= {"setpoint": np.float32(setpoint)} if len(setpoint) else {}
        self.outputs = dict(zip(self.names, self.session.run(None, inputs), strict=True))
        return self.outputs["status"][0], np.concatenate([self.outputs[name] for name in self.command])


def main():
    alula.configure()
    print("| Run | Largest gap in a command | µs a step |\n|---|---|---|")
    for name in sys.argv[1:] or ["builtin:pose"]:
        run = alula.load(name)
        pilot, (rows, structure) = OnnxPilot(run), flown_inputs(run)
        gap, _ = largest_gaps(run, pilot, rows, structure)
        seconds = np.median(timeit.repeat(lambda: pilot.step(rows[0, :-16], rows[0, -16:]), number=1, repeat=1001))  # noqa: B023
        print(f"| {run.recipe.airframe.name}, {run.recipe.interface.name} | {gap:.1e} | {1e6 * seconds:.0f} |")


if __name__ == "__main__":
    main()
