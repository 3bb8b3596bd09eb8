"""A pilot as C99, written from the trace of the function that was trained and checked."""

import re
from collections.abc import Iterator, Sequence
from textwrap import fill
from typing import Any

import jax
import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from alula.airframes.schema import Airframe
from alula.core.spatial import Quat, Vec
from alula.export.operations import OPERATIONS
from alula.export.program import Array, Statement, Symbol, trace
from alula.pilots.pilot import Pilot, Setpoint
from alula.sensors.estimate import Estimate

FILES = ("alula_pilot.h", "alula_pilot.c")


def to_c(pilot: Pilot, airframe: Airframe, rate: int) -> dict[str, str]:
    """The text of each file, by its name."""
    fresh, structure = jax.tree.flatten(pilot.reset())
    memory = _names("memory->values", len(fresh))
    sensed: list[Any] = [*_motion("state", *Estimate._fields[:4]), _names("state->joints", airframe.joints)]
    estimate = Estimate._make([*sensed, "state->voltage"])
    names, inputs = jax.tree.flatten(
        (jax.tree.unflatten(structure, memory), estimate, Setpoint(*_motion("setpoint", *Setpoint._fields)))
    )
    statements, results = trace(lambda *values: jax.tree.leaves(pilot.step(*jax.tree.unflatten(inputs, values))), names)

    *values, sound = results
    outputs = [*memory, *_names("command->throttle", len(airframe.rotor)), *_names("command->joints", airframe.joints)]
    writer = _Writer()
    body = [line for statement in statements for line in writer.lines(statement)]
    # Every result is read before the memory is written over.
    results_in = [f"const float r{index} = {writer.text(value)};" for index, value in enumerate(values)]
    results_out = [f"{output} = r{index};" for index, output in enumerate(outputs)]
    facts = {
        "name": re.sub(r"[^\w .,()+-]", "_", airframe.name, flags=re.ASCII),  # it stands in a comment
        "airframe": airframe,
        "rate": rate,
        "fresh": _braces(fresh),
        "memory_size": len(fresh),
        "arrays": {statement.name: statement.size for statement in statements if statement.size},
        "tables": writer.tables,
        "products": any(statement.operation == "product" for statement in statements),
        "body": body + results_in + results_out,
        "sound": writer.text(sound),
    }
    templates = Environment(
        loader=PackageLoader("alula.export"), undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    return {name: templates.get_template(f"{name}.jinja").render(facts) for name in FILES}


def _names(array: str, size: int) -> tuple[Any, ...]:
    return tuple(f"{array}[{index}]" for index in range(size))


def _motion(struct: str, *fields: str) -> Iterator[Any]:
    for field in fields:
        names = _names(f"{struct}->{field}", 4)
        yield Quat(names[0], Vec(*names[1:])) if field == "attitude" else Vec(*names[:3])


def _literal(value: Any) -> str:
    if isinstance(value, np.bool_):
        return str(int(value))
    text = "NAN" if np.isnan(value) else "INFINITY" if np.isinf(value) else f"{np.float32(abs(value))!s}f"
    return f"(-{text})" if value < 0 else text


def _braces(values: Sequence[Any] | np.ndarray) -> str:
    items = ", ".join(_literal(value).strip("()") for value in values)
    return f"{{\n{fill(items, 110, initial_indent='    ', subsequent_indent='    ', break_on_hyphens=False)}\n}}"


class _Writer:
    def __init__(self) -> None:
        self.tables: list[str] = []

    def text(self, operand: Any, index: str = "") -> str:
        if isinstance(operand, Symbol):
            return operand.name if operand.index is None else f"memory->{operand.name}[{operand.index}]"
        if isinstance(operand, Array):
            return f"memory->{operand.name}{index}"
        if isinstance(operand, np.ndarray):
            name = f"table{len(self.tables)}"
            self.tables.append(f"static const float {name}[{operand.size}] = {_braces(operand.ravel())};")
            return name + index
        return _literal(operand)

    def lines(self, statement: Statement) -> list[str]:
        name, operands, size = statement.name, statement.operands, statement.size
        if statement.operation == "gather":
            return [f"memory->{name}[{index}] = {self.text(value)};" for index, value in enumerate(operands)]
        if statement.operation == "product":
            matrix, vector = operands
            return [f"product(memory->{name}, {self.text(matrix.T)}, {self.text(vector)}, {size}, {matrix.shape[1]});"]
        value = OPERATIONS[statement.operation].c.format(*(self.text(operand, "[i]") for operand in operands))
        if size:
            return [f"for (int i = 0; i < {size}; i++) memory->{name}[i] = {value};"]
        return [f"const {'int' if statement.flag else 'float'} {name} = {value};"]
