"""A pilot as C99, written from the trace of the function that was trained and checked."""

from collections.abc import Mapping, Sequence
from textwrap import fill
from typing import Any

import numpy as np

from alula.airframes.schema import Airframe
from alula.export.fields import Field, Structs, sensors
from alula.export.operations import OPERATIONS
from alula.export.program import LOOP_FROM, Array, Program, Statement, Symbol
from alula.export.step import fresh_memory, trace_step, trace_thrust
from alula.export.text import render, safe_comment
from alula.pilots.guidance import Guidance
from alula.pilots.pilot import Pilot
from alula.pilots.safety import Guarded

FILES = ("alula_pilot.h", "alula_pilot.c")


Place = tuple[str, int | None]  # a variable, or an element of an array


def to_c(pilot: Pilot, airframe: Airframe, rate: int) -> dict[str, str]:
    """The text of each file, by its name."""
    step, fresh, structs = trace_step(pilot, airframe), fresh_memory(pilot), Structs.of(pilot.interface, airframe)
    guidance, (slots, scratch) = isinstance(pilot.interface, Guidance), _scratch(step)
    places = {name: _members(name, fields) for name, fields in structs._asdict().items()}
    writer = _Writer(
        slots,
        places
        | {
            "memory": _members("memory", [Field("values", fresh.shape)]),
            "voltage": places["state"][-1:],
            "throttle": places["command"],
            "thrust": [("thrust", index) for index in range(len(airframe.rotor))],
            "status": [("const int status", None)],
        },
    )
    return render(
        FILES,
        airframe,
        rate=rate,
        limits=pilot.interface.envelope.describe() if isinstance(pilot.interface, Guarded) else [],
        guidance=guidance,
        sensors=sensors(pilot.interface),
        setpoint=list(map(_declaration, structs.setpoint)),
        command=list(map(_declaration, structs.command)),
        fresh=_braces(fresh),
        memory_size=len(fresh),
        arrays=scratch,
        products=any(statement.operation == "product" for statement in step.statements),
        step=writer.body(step),
        thrust=[] if guidance else writer.body(trace_thrust(airframe)),
        tables=writer.tables,
    )


def literal(value: Any) -> str:
    if isinstance(value, np.bool_):
        return str(int(value))
    text = "NAN" if np.isnan(value) else "INFINITY" if np.isinf(value) else f"{np.float32(abs(value))!s}f"
    return f"(-{text})" if value < 0 else text


def _members(struct: str, fields: Sequence[Field]) -> list[Place]:
    return [
        (f"{struct}->{field.name}", index if field.shape else None) for field in fields for index in range(field.size)
    ]


def _declaration(field: Field) -> str:
    length = f"[{' * '.join(map(str, field.shape))}]" if field.shape else ""
    return f"float {field.name}{length};" + f" /* {safe_comment(field.about)} */" * bool(field.about)


def _braces(values: Sequence[Any] | np.ndarray) -> str:
    items = ", ".join(str(value) if isinstance(value, np.integer) else literal(value).strip("()") for value in values)
    return f"{{\n{fill(items, 110, initial_indent='    ', subsequent_indent='    ', break_on_hyphens=False)}\n}}"


def _scratch(program: Program) -> tuple[dict[str, str], dict[str, int]]:
    """The slot of each array, and the size of each slot. One is used again once its array has last been read."""
    readers = [*(statement.operands for statement in program.statements), *program.outputs.values()]
    last = {each.name: turn for turn, read in enumerate(readers) for each in read if isinstance(each, Symbol | Array)}
    slots, sizes, until = dict[str, str](), dict[str, int](), dict[str, int]()
    for turn, statement in enumerate(program.statements):
        if statement.size:
            free = (slot for slot, size in sizes.items() if size == statement.size and until[slot] < turn)
            slot = slots[statement.name] = next(free, f"a{len(sizes)}")
            sizes[slot], until[slot] = statement.size, last[statement.name]
    return slots, sizes


class _Writer:
    def __init__(self, slots: Mapping[str, str], places: Mapping[str, Sequence[Place]]) -> None:
        """`places` says where in C each element of an input or output is."""
        self._slots, self._places = slots, places
        self._table_names: dict[tuple[np.dtype, bytes], str] = {}
        self.tables: list[str] = []

    def body(self, program: Program) -> list[str]:
        lines = [line for statement in program.statements for line in self._lines(statement)]
        results: list[tuple[Place, Any]] = []
        # Every result is read before the memory is written over.
        for name, values in program.outputs.items():
            for place, value in zip(self._places[name], values, strict=True):
                if isinstance(value, Symbol) and value.name in self._places:
                    lines.append(f"const float r{len(results)} = {self._text(value)};")
                    value = Symbol(f"r{len(results)}")
                results.append((place, value))
        return lines + self._copies(results)

    def _place(self, symbol: Symbol) -> Place:
        if symbol.index is None:
            return symbol.name, None
        if symbol.name in self._places:
            return self._places[symbol.name][symbol.index]
        return f"memory->{self._slots[symbol.name]}", symbol.index

    def _text(self, operand: Any, index: str = "") -> str:
        if isinstance(operand, Symbol):
            return _element(self._place(operand))
        if isinstance(operand, Array):
            return f"memory->{self._slots[operand.name]}{index}"
        if isinstance(operand, np.ndarray):
            return self._table(operand.ravel()) + index
        return literal(operand)

    def _table(self, values: np.ndarray) -> str:
        if (key := (values.dtype, values.tobytes())) not in self._table_names:
            name = self._table_names[key] = f"table{len(self.tables)}"
            kind = "int" if values.dtype.kind == "i" else "float"
            self.tables.append(f"static const {kind} {name}[{values.size}] = {_braces(values)};")
        return self._table_names[key]

    def _indices(self, indices: Sequence[Any]) -> str:
        """The i-th of these: by a formula if they are evenly spaced, and otherwise from a table."""
        first, step = indices[0], indices[1] - indices[0]
        if (np.diff(indices) != step).any():
            return f"[{self._table(np.array(indices))}[i]]"
        terms = [str(first)] * (first != 0) + [{1: "i"}.get(step, f"{step} * i")] * (step != 0)
        return f"[{' + '.join(terms) or 0}]"

    def _copies(self, pairs: Sequence[tuple[Place, Any]]) -> list[str]:
        """Many from one array to another, or many constants, are a loop."""
        groups: dict[tuple[str, str | None], list[tuple[Place, Any]]] = {}
        for place, value in pairs:
            source = self._place(value)[0] if isinstance(value, Symbol) else None
            groups.setdefault((place[0], source), []).append((place, value))
        lines = []
        for (target, source), group in groups.items():
            places, values = zip(*group, strict=True)
            if len(group) < 2 * LOOP_FROM:
                lines += [f"{_element(place)} = {self._text(value)};" for place, value in group]
                continue
            if all(value == values[0] for value in values):
                read = self._text(values[0])
            elif source is None:
                read = self._text(np.array(values, np.float32), "[i]")
            else:
                read = source + self._indices([self._place(value)[1] for value in values])
            lines.append(_loop(len(group), f"{target}{self._indices([index for _, index in places])} = {read};"))
        return lines

    def _lines(self, statement: Statement) -> list[str]:
        operation, operands, size = statement.operation, statement.operands, statement.size
        if not size:
            value = OPERATIONS[operation].c.format(*map(self._text, operands))
            return [f"const {'int' if statement.flag else 'float'} {statement.name} = {value};"]
        result = self._text(Array(statement.name, size))
        if operation == "gather":
            return self._copies([((result, index), value) for index, value in enumerate(operands)])
        if operation == "product":
            (rows, columns), matrix, vectors = operands[0].shape, self._text(operands[0].T), self._text(operands[1])
            if size == rows:
                return [f"product({result}, {matrix}, {vectors}, {rows}, {columns});"]
            call = f"product({result} + {rows} * i, {matrix}, {vectors} + {columns} * i, {rows}, {columns});"
            return [_loop(size // rows, call)]
        if operation == "take":
            return [_loop(size, f"{result}[i] = {self._text(operands[0])}[(int){self._text(operands[1], '[i]')}];")]
        texts = [self._text(operand, "[i]") for operand in operands]
        if operation == "scatter":
            target = f"{result}[(int){texts[1]}]"
            value = OPERATIONS[statement.merge].c.format(target, texts[2]) if statement.merge else texts[2]
            return [_loop(size, f"{result}[i] = {texts[0]};"), _loop(operands[1].size, f"{target} = {value};")]
        return [_loop(size, f"{result}[i] = {OPERATIONS[operation].c.format(*texts)};")]


def _element(place: Place) -> str:
    return place[0] if place[1] is None else f"{place[0]}[{place[1]}]"


def _loop(count: int, body: str) -> str:
    return f"for (int i = 0; i < {count}; i++) {body}"
