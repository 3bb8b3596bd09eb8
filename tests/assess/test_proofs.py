from itertools import pairwise

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import alula
from alula import InputError, Policy
from alula.assess.proofs.bounds import Box, Conditions, examine, relax
from alula.assess.proofs.network_files import read_network
from alula.assess.proofs.relus import Layer, Unsupported, of_policy, run
from alula.core.moments import Moments
from alula.networks.mlp import MLP
from benchmarks.verify import cases

SIZES = (2, 6, 6, 2)  # one shape, so that all share a compiled program
DECLARED = "".join(f"(declare-const {name} Real)\n" for name in ("X_0", "X_1", "Y_0", "Y_1"))
SQUARE = "(assert (and (>= X_0 -1) (<= X_0 1) (>= X_1 (- 1)) (>= 1.0e0 X_1)))\n"


def network(seed, scale=1.0):
    rng = np.random.default_rng(seed)
    return [Layer(scale * rng.normal(size=(b, a)), rng.normal(size=b), b > 2) for a, b in pairwise(SIZES)]


def nnet(layers):
    rows = [[3, 2, 2, 6], SIZES, [0], [0, 0], [1, 1], [0, 0, 0], [1, 1, 1]]
    rows += [row for layer in layers for row in (*layer.weights, *layer.biases[:, None])]
    return "// a comment\n" + "".join(",".join(map(str, row)) + ",\n" for row in rows)


def outputs(layers, points):
    return np.array([run(layers, point) for point in points])


@pytest.fixture
def verify(tmp_path):
    def verify(layers, claim, start=DECLARED + SQUARE, timeout=60):
        (tmp_path / "net.nnet").write_text(nnet(layers))
        (tmp_path / "claim.vnnlib").write_text(start + claim)
        return alula.verify(tmp_path / "net.nnet", tmp_path / "claim.vnnlib", timeout)

    return verify


@jax.jit
def bounded(layers, conditions, box):
    return relax(layers, box)[1], examine(layers, conditions, box, np.ones(3, bool))


@given(st.integers(0, 10_000), st.sampled_from([1e-6, 0.1, 2.0]), st.sampled_from([0.3, 1.0, 1e3]))
def test_no_input_lies_outside_a_proven_bound(seed, width, scale):
    layers, rng = network(seed, scale), np.random.default_rng(seed)
    box = Box(low := rng.normal(size=2), low + width)
    points = np.clip(low + width * rng.uniform(-0.2, 1.2, (400, 2)), *box)
    ways = rng.normal(size=(2, 3, 2, 2))
    results = np.stack([outputs(layers, points), outputs(layers, points.astype("f"))])
    sums = np.einsum("cmi,pi->pcm", ways[0], points) + np.einsum("cmo,kpo->kpcm", ways[1], results)
    shift = -np.quantile(sums[0], 0.1, axis=0)
    with jax.enable_x64():
        (least, most), examined = jax.device_get(bounded(layers, Conditions(*ways, shift), box))
    assert (least <= results).all() and (results <= most).all()
    breaking = (sums + shift <= 0).all(-1).any(0)
    assert not (breaking.any(0) & (examined.floors > 0)).any()
    assert ((examined.box.low <= points) & (points <= examined.box.high))[breaking.any(1)].all()


@pytest.mark.parametrize("seed", range(5))
def test_the_verdict_turns_at_the_networks_greatest_output(verify, seed):
    layers, grid = network(seed), np.stack(np.meshgrid(*[np.linspace(-1, 1, 101)] * 2), -1).reshape(-1, 2)
    values = outputs(layers, grid) @ [1, -2]
    claim, top = "(assert (>= (- Y_0 (* 2 Y_1)) {}))", values.max()
    assert verify(layers, claim.format(top + 0.05 * np.ptp(values) + 0.01)).verdict == "holds"
    proof = verify(layers, claim.format(top - 1e-3))
    point = np.array(proof.counterexample)
    assert proof.verdict == "violated" and abs(point).max() <= 1 and run(layers, point) @ [1, -2] >= top - 1e-3


def test_what_single_precision_would_break_is_not_said_to_hold(verify):
    # Exactly, Y_0 is (X_0 + 2²⁵) − 2²⁵ = X_0. In single precision it is 0.
    first, second, third = (np.eye(b, a) for a, b in pairwise(SIZES))
    layers = [
        Layer(first, np.full(6, 2.0**25), True),
        Layer(second, np.zeros(6), True),
        Layer(third, np.full(2, -(2.0**25))),
    ]
    assert run(layers, np.float32([1, 1]))[0] == 0
    proof = verify(layers, "(assert (>= X_0 0.5)) (assert (<= Y_0 0.25))")
    assert proof.verdict == "unknown" and "rounding" in proof.reason
    assert verify(network(0, 1e20), "(assert (>= Y_0 1e200))").verdict == "unknown"  # it overflows


def test_conditions_that_cancel_do_not_prove_a_reachable_value_unreachable(tmp_path):
    (tmp_path / "same.nnet").write_text("1,1,1,1,\n1,1,\n0,\n0,\n1,\n0,0,\n1,1,\n1,\n0,\n")
    for value in np.arange(11, 90, 2) / 100:
        claim = f"(assert (and (>= X_0 0) (<= X_0 {2 * value}) (= Y_0 {value})))"
        (tmp_path / "a.vnnlib").write_text(f"(declare-const X_0 Real) (declare-const Y_0 Real) {claim}")
        assert alula.verify(tmp_path / "same.nnet", tmp_path / "a.vnnlib").verdict != "holds"


def test_each_box_of_a_disjunction_is_searched(verify):
    boxes = "(assert (or (and (>= X_0 0) (<= X_0 0.1)) (and (>= X_0 0.5) (<= X_0 0.6)))) (assert (= X_1 0.1))"
    proof = verify(network(0), "(assert (> (+ X_0 X_1) 0.3))", DECLARED + boxes)
    assert proof.verdict == "violated" and 0.5 <= proof.counterexample[0] <= 0.6 and proof.counterexample[1] == 0.1


@pytest.mark.parametrize(
    ("claim", "reason"),
    [("(assert (>= (* Y_0 Y_1) 1))", "not linear"), ("(assert (not (>= Y_0 1)))", "no `and`"), ("(push 1)", "command")],
)
def test_what_cannot_be_decided_is_unknown(verify, claim, reason):
    assert reason in verify(network(0), claim).reason
    assert "X_0 needs both" in verify(network(0), "(assert (>= Y_0 1))", DECLARED).reason
    assert "still open" in verify(network(0), "(assert (>= Y_0 1))", timeout=1e-9).reason


@pytest.mark.parametrize(
    ("claim", "message"),
    [
        ("(assert (>= Y_2 1))", "'Y_2' is neither"),
        ("(assert (>= Y_0 1)", "never closed"),
        ("(declare-const X_2 Real)", "3 inputs and 2 outputs"),
        ("(assert (>= X_0 2))", "no input lies"),
        ("Y_0", "line 6"),
    ],
)
def test_a_faulty_property_is_refused(verify, claim, message):
    with pytest.raises(InputError, match=message):
        verify(network(0), claim)


def test_a_cut_network_is_refused(tmp_path):
    (tmp_path / "net.nnet").touch()
    with pytest.raises(InputError, match="no weights"):
        read_network(tmp_path / "net.nnet")
    (path := tmp_path / "net.nnet").write_text(nnet(network(0)).rsplit("\n", 2)[0])
    with pytest.raises(InputError, match="need 74 numbers, and it has 73"):
        read_network(path)


@pytest.mark.parametrize(("options", "opset"), [({"domain": "mine"}, 17), ({"axis": 0, "broadcast": 1}, 6)])
def test_an_onnx_node_that_only_shares_a_name_is_not_read(tmp_path, options, opset):
    onnx = pytest.importorskip("onnx")
    make, held = onnx.helper, [onnx.numpy_helper.from_array(np.float32([1, 2]), "c")]
    ends = ([make.make_tensor_value_info(name, 1, [2, 2])] for name in "xy")
    graph = make.make_graph([make.make_node("Add", ["x", "c"], ["y"], **options)], "net", *ends, held)
    opsets = [make.make_opsetid("", opset), make.make_opsetid("mine", 1)]
    onnx.save(make.make_model(graph, opset_imports=opsets), tmp_path / "net.onnx")
    with pytest.raises(Unsupported, match=r"domain|axis"):
        read_network(tmp_path / "net.onnx")


def test_an_onnx_file_is_read_as_its_runtime_runs_it(tmp_path):
    onnx, runtime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
    rng, make = np.random.default_rng(0), onnx.helper
    steps = [("Sub", [3], {}), ("Div", [3], {}), ("Flatten", None, {}), ("MatMul", [3, 4], {}), ("Add", [4], {})]
    steps += [("Relu", None, {}), ("Add", [4], {}), ("Gemm", [2, 4], {"transB": 1, "alpha": 0.5}), ("Mul", [1], {})]

    def saved(steps):
        nodes = [
            make.make_node(kind, [f"v{i}", *[f"c{i}"] * bool(shape)], [f"v{i + 1}"], **options)
            for i, (kind, shape, options) in enumerate(steps)
        ]
        held = [
            onnx.numpy_helper.from_array(rng.normal(size=s[1]).astype("f"), f"c{i}")
            for i, s in enumerate(steps)
            if s[1]
        ]
        ends = (
            [make.make_tensor_value_info(*end)] for end in (("v0", 1, ["N", 1, 3]), (f"v{len(steps)}", 1, ["N", 2]))
        )
        model = make.make_model(
            make.make_graph(nodes, "net", *ends, held), opset_imports=[make.make_opsetid("", 17)], ir_version=8
        )
        onnx.save(model, tmp_path / "net.onnx")
        return tmp_path / "net.onnx"

    path, points = saved(steps), rng.normal(size=(20, 1, 3)).astype("f")
    (expected,) = runtime.InferenceSession(path).run(None, {"v0": points})
    assert np.allclose(outputs(read_network(path), points[:, 0]), expected, atol=1e-4)
    assert "Tanh node" in alula.verify(saved([*steps, ("Tanh", None, {})]), "unread").reason


def test_a_policy_is_verified_with_its_scaling_and_clipping():
    rng = np.random.default_rng(0)
    policy = Policy(
        MLP((2, 5, 3), rng, gain=1.0, relu=True), scaling=Moments(np.float32([3, -1]), np.float32([4, 0.01]), 1)
    )
    points = rng.normal(0, 20, (50, 2)).astype("f")
    assert np.allclose(outputs(of_policy(policy), points), policy(np.zeros(0), points)[1], atol=1e-3)
    assert "relu=true" in alula.verify("builtin:pose", "unread").reason


@pytest.mark.slow
def test_acas_xu(shared):
    for path, claim, known in cases(shared / "data" / "acasxu"):
        assert alula.verify(path, claim).verdict in (known, "unknown" if known == "holds" else known)
    twins = (read_network(shared / "data/acasxu" / f"ACASXU_run2a_1_1_batch_2000.{end}") for end in ("nnet", "onnx"))
    assert np.allclose(*(run(layers, np.full(5, 0.1)) for layers in twins), atol=1e-6)
