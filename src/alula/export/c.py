"""A pilot as C99, written from the trace of the function that was trained and checked."""

from collections.abc import Mapping, Sequence
from textwrap import fill
from typing import Any

import numpy as np

from alula.airframes.schema import Airframe
from alula.export.operations import OPERATIONS
from alula.export.program import Array, Program, Statement, Symbol
from alula.export.step import SETPOINT, fresh_memory, state_fields, trace_step, trace_thrust
from alula.export.text import render
from alula.pilots.pilot import Pilot
from alula.pilots.safety import Guarded

FILES = ("alula_pilot.h", "alula_pilot.c")


def to_c(pilot: Pilot, airframe: Airframe, rate: int) -> dict[str, str]:
    """The text of each file, by its name."""
    step, fresh, rotors = trace_step(pilot, airframe), fresh_memory(pilot), len(airframe.rotor)
    writer = _Writer(
        {
            "memory": _members("memory", {"values": len(fresh)}),
            "state": _members("state", state_fields(airframe)),
            "setpoint": _members("setpoint", SETPOINT),
            "voltage": ["state->voltage"],
            "throttle": _members("command", {"throttle": rotors}),
            "joints": _members("command", {"joints": airframe.joints}),
            "thrust": [f"thrust[{index}]" for index in range(rotors)],
            "status": ["const int status"],
        }
    )
    return render(
        FILES,
        airframe,
        rate=rate,
        limits=pilot.interface.envelope.describe() if isinstance(pilot.interface, Guarded) else [],
        fresh=_braces(fresh),
        memory_size=len(fresh),
        arrays={statement.name: statement.size for statement in step.statements if statement.size},
        products=any(statement.operation == "product" for statement in step.statements),
        step=writer.body(step),
        thrust=writer.body(trace_thrust(airframe)),
        tables=writer.tables,
    )


def literal(value: Any) -> str:
    if isinstance(value, np.bool_):
        return str(int(value))
    text = "NAN" if np.isnan(value) else "INFINITY" if np.isinf(value) else f"{np.float32(abs(value))!s}f"
    return f"(-{text})" if value < 0 else text


def _members(struct: str, sizes: Mapping[str, int]) -> list[str]:
    return [
        f"{struct}->{field}" + ("" if field == "voltage" else f"[{index}]")
        for field, size in sizes.items()
        for index in range(size)
    ]


def _braces(values: Sequence[Any] | np.ndarray) -> str:
    items = ", ".join(literal(value).strip("()") for value in values)
    return f"{{\n{fill(items, 110, initial_indent='    ', subsequent_indent='    ', break_on_hyphens=False)}\n}}"


class _Writer:
    def __init__(self, places: Mapping[str, Sequence[str]]) -> None:
        """`places` says where in C each element of an input or output is."""
        self._places = places
        self._table_names: dict[bytes, str] = {}
        self.tables: list[str] = []

    def body(self, program: Program) -> list[str]:
        results = [
            pair for name, values in program.outputs.items() for pair in zip(self._places[name], values, strict=True)
        ]
        # Every result is read before the memory is written over.
        return [
            *(line for statement in program.statements for line in self._lines(statement)),
            *(f"const float r{index} = {self._text(value)};" for index, (_, value) in enumerate(results)),
            *(f"{place} = r{index};" for index, (place, _) in enumerate(results)),
        ]

    def _text(self, operand: Any, index: str = "") -> str:
        if isinstance(operand, Symbol):
            if operand.index is None:
                return operand.name
            if operand.name in self._places:
                return self._places[operand.name][operand.index]
            return f"memory->{operand.name}[{operand.index}]"
        if isinstance(operand, Array):
            return f"memory->{operand.name}{index}"
        if isinstance(operand, np.ndarray):
            return self._table(operand.ravel()) + index
        return literal(operand)

    def _table(self, values: np.ndarray) -> str:
        if values.tobytes() not in self._table_names:
            name = self._table_names[values.tobytes()] = f"table{len(self.tables)}"
            self.tables.append(f"static const float {name}[{values.size}] = {_braces(values)};")
        return self._table_names[values.tobytes()]

    def _lines(self, statement: Statement) -> list[str]:
        name, operands, size = statement.name, statement.operands, statement.size
        if statement.operation == "gather":
            return [f"memory->{name}[{index}] = {self._text(value)};" for index, value in enumerate(operands)]
        if statement.operation == "product":
            matrix, vector = operands
            arguments = f"{self._text(matrix.T)}, {self._text(vector)}, {size}, {matrix.shape[1]}"
            return [f"product(memory->{name}, {arguments});"]
        value = OPERATIONS[statement.operation].c.format(*(self._text(operand, "[i]") for operand in operands))
        if size:
            return [f"for (int i = 0; i < {size}; i++) memory->{name}[i] = {value};"]
        return [f"const {'int' if statement.flag else 'float'} {name} = {value};"]
