"""A pilot as an ONNX graph, written from the same trace as the C."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from alula.airframes.schema import Airframe
from alula.core.errors import InputError
from alula.export.operations import OPERATIONS
from alula.export.program import Array, Program, Statement, Symbol
from alula.export.step import SETPOINT, fresh_memory, state_fields, trace_step, trace_thrust
from alula.export.text import safe_name
from alula.pilots.pilot import Pilot

FILE = "alula_pilot.onnx"
OPSET, IR_VERSION = 17, 8  # those of ONNX 1.12, which runtimes on boards have caught up with

LOGICAL = {"And", "Or", "Xor", "Not"}
COMPARISONS = {"Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"}


def to_onnx(pilot: Pilot, airframe: Airframe, rate: int) -> dict[str, bytes]:
    """Memory is counted from its fresh value, so that zeros start it, as they do any recurrent network."""
    try:
        import onnx
    except ImportError:
        raise InputError("--to onnx needs the onnx package; in Alula's checkout: pip install '.[onnx]'") from None

    step, fresh, graph = trace_step(pilot, airframe), fresh_memory(pilot), _Graph(onnx)
    state = Tensor("state")
    results = graph.run(step, memory=graph.Add(Tensor("memory"), fresh), state=state, setpoint=Tensor("setpoint"))
    voltage = graph.element(state, step.inputs["state"] - 1)
    results |= graph.run(trace_thrust(airframe), throttle=results["throttle"], voltage=voltage)
    results["next_memory"] = graph.Sub(results["memory"], fresh)
    rotors = len(airframe.rotor)
    sizes = {"next_memory": len(fresh), "throttle": rotors, "joints": airframe.joints, "thrust": rotors, "status": 1}
    model = graph.model(safe_name(airframe), step.inputs, {name: (results[name], n) for name, n in sizes.items() if n})

    def layout(fields: Mapping[str, int]) -> str:
        return ", ".join(f"{name}[{size}]" for name, size in fields.items() if size)

    notes = {"rate_hz": str(rate), "state": layout(state_fields(airframe)), "setpoint": layout(SETPOINT)}
    notes["rotors"] = "; ".join(f"at {rotor.position} m, {rotor.spin}" for rotor in airframe.rotor)
    onnx.helper.set_model_props(model, notes)
    return {FILE: model.SerializeToString()}


class Tensor(NamedTuple):
    """Always a vector; a scalar is one of length 1."""

    name: str
    flag: bool = False


class _Graph:
    """An attribute such as `Add` makes a node of that operator. Operands are cast to what it takes."""

    def __init__(self, onnx: Any) -> None:
        self._onnx, self._numbers = onnx, count()
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._known: dict[Any, Tensor] = {}

    def __getattr__(self, operator: str) -> Callable[..., Tensor]:
        return partial(self._apply, operator)

    def run(self, program: Program, **inputs: Tensor) -> dict[str, Tensor]:
        values = dict(inputs)

        def read(operand: Any) -> Any:
            if not isinstance(operand, Symbol | Array):
                return operand
            whole = values[operand.name]
            return whole if isinstance(operand, Array) or operand.index is None else self.element(whole, operand.index)

        for statement in program.statements:
            values[statement.name] = self._statement(statement, list(map(read, statement.operands)))
        return {name: self.Concat(*map(read, results), axis=0) for name, results in program.outputs.items() if results}

    def element(self, vector: Tensor, index: int) -> Tensor:
        return self._node("Gather", [vector, self._constant(np.array([index], np.int64))])

    def model(self, name: str, inputs: Mapping[str, int], outputs: Mapping[str, tuple[Tensor, int]]) -> Any:
        helper = self._onnx.helper

        def vector(name: str, size: int) -> Any:
            return helper.make_tensor_value_info(name, self._onnx.TensorProto.FLOAT, [size])

        named = [helper.make_node("Identity", [tensor.name], [output]) for output, (tensor, _) in outputs.items()]
        taken = [vector(*given) for given in inputs.items()]
        given = [vector(output, size) for output, (_, size) in outputs.items()]
        graph = helper.make_graph(self._nodes + named, name, taken, given, self._constants)
        opsets = [helper.make_opsetid("", OPSET)]
        return helper.make_model(graph, producer_name="Alula", opset_imports=opsets, ir_version=IR_VERSION)

    def _statement(self, statement: Statement, operands: Sequence[Any]) -> Tensor:
        if statement.operation == "gather":
            return self.Concat(*operands, axis=0)
        if statement.operation == "product":
            return self.MatMul(*operands)
        formula = OPERATIONS[statement.operation].onnx
        result = self._apply(formula, *operands) if isinstance(formula, str) else formula(self, *operands)
        if statement.size and not any(isinstance(operand, Array | np.ndarray) for operand in statement.operands):
            return self._node("Expand", [result, self._constant(np.array([statement.size], np.int64))])
        return result

    def _apply(self, operator: str, *operands: Any, **attributes: int) -> Tensor:
        flags = [operator in LOGICAL or (operator == "Where" and not index) for index in range(len(operands))]
        typed = list(map(self._typed, operands, flags))
        return self._node(operator, typed, operator in LOGICAL | COMPARISONS, **attributes)

    def _typed(self, operand: Any, flag: bool) -> Tensor:
        if not isinstance(operand, Tensor):
            return self._constant(np.array(operand, bool if flag else np.float32, ndmin=1))
        if operand.flag == flag:
            return operand
        kinds = self._onnx.TensorProto
        return self._node("Cast", [operand], flag, to=kinds.BOOL if flag else kinds.FLOAT)

    def _constant(self, values: np.ndarray) -> Tensor:
        key = values.dtype, values.shape, values.tobytes()
        if key not in self._known:
            self._known[key] = Tensor(f"c{next(self._numbers)}", values.dtype.kind == "b")
            self._constants.append(self._onnx.numpy_helper.from_array(values, self._known[key].name))
        return self._known[key]

    def _node(self, operator: str, operands: Sequence[Tensor], flag: bool = False, **attributes: int) -> Tensor:
        key = operator, *operands, *attributes.items()
        if key not in self._known:
            self._known[key] = Tensor(f"v{next(self._numbers)}", flag)
            names = [operand.name for operand in operands]
            self._nodes.append(self._onnx.helper.make_node(operator, names, [self._known[key].name], **attributes))
        return self._known[key]
