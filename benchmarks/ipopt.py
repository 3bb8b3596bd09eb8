"""The predictive controller's problem, solved by CasADi's IPOPT: multiple shooting, with CasADi's own derivatives."""

import operator
from typing import NamedTuple

import casadi
import jax
import numpy as np

from alula.export.program import Symbol
from alula.export.tracing import trace
from alula.pilots.grounding import Grounding
from alula.pilots.nmpc.solver import solve

OPERATIONS = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", "lt", "le", "gt", "ge", "eq")},
    **{name: getattr(casadi, name) for name in ("sqrt", "expm1", "floor", "sign")},
    "div": operator.truediv,
    "rsqrt": lambda x: 1 / casadi.sqrt(x),
    "select_n": lambda which, no, yes: casadi.if_else(which, yes, no),
}
ITERATIONS = 60


class Agreement(NamedTuple):
    cost: float  # ours over IPOPT's
    inputs: float  # the largest difference in the plan, in throttle or rad
    active: int  # inputs that IPOPT leaves on a bound


def compare(nmpc, estimate, setpoint):
    """Both solvers start cold, and run to convergence."""
    memory = nmpc.reset()._replace(grounding=Grounding(waited=-1.0))
    plan, cost = _converged(nmpc, memory, estimate, setpoint)
    memory, problem = nmpc.problem(memory, estimate, setpoint)
    inputs, best = ipopt(problem, memory.plan)
    active = (np.minimum(inputs - problem.lower, problem.upper - inputs) < 1e-5).sum()
    return Agreement(float(cost / best), float(np.abs(plan.inputs - inputs).max()), int(active))


@jax.jit
def _converged(nmpc, memory, estimate, setpoint):
    memory, problem = nmpc.problem(memory, estimate, setpoint)
    return solve(problem, memory.plan, ITERATIONS)


def ipopt(problem, guess):
    """The inputs and the cost."""
    opti, stage, cost = casadi.Opti(), _stage(problem), 0
    inputs, states = opti.variable(*guess.inputs.shape), opti.variable(*guess.states.shape)
    for index, knot in enumerate(np.column_stack(problem.knots)):
        before = states[index - 1, :] if index else np.asarray(problem.start)
        after, residuals = stage(before, inputs[index, :], knot)
        opti.subject_to(states[index, :] == after.T)
        opti.subject_to(opti.bounded(problem.lower[index], inputs[index, :].T, problem.upper[index]))
        cost += casadi.sumsqr(residuals)
    opti.minimize(cost)
    opti.set_initial(inputs, np.asarray(guess.inputs))
    opti.set_initial(states, np.asarray(guess.states))
    quiet = {"print_level": 0, "sb": "yes", "bound_relax_factor": 0}
    opti.solver("ipopt", {"print_time": False, "detect_simple_bounds": True}, quiet)
    solution = opti.solve()
    return solution.value(inputs), solution.value(cost)


def _stage(problem):
    """By way of the straight-line program that export makes of any JAX function."""

    def stage(state, inputs, knot):
        return dict(zip(("after", "residuals"), problem.stage(state, inputs, (knot[0], knot[1:])), strict=True))

    knot = np.column_stack(problem.knots).shape[1]
    program = trace(stage, {"state": len(problem.start), "inputs": problem.lower.shape[1], "knot": knot})
    known = {name: casadi.SX.sym(name, size) for name, size in program.inputs.items()}
    arguments = list(known.values())

    def value(operand):
        return known[operand.name][operand.index or 0] if isinstance(operand, Symbol) else float(operand)

    for statement in program.statements:
        known[statement.name] = OPERATIONS[statement.operation](*map(value, statement.operands))
    results = [casadi.vertcat(*map(value, program.outputs[name])) for name in ("after", "residuals")]
    return casadi.Function("stage", arguments, results)
