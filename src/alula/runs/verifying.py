"""Verifying a network's file or a run's policy."""

from pathlib import Path

from alula.assess.proofs.deciding import Proof, decide
from alula.assess.proofs.network_files import read_network
from alula.assess.proofs.relus import Unsupported, of_policy
from alula.assess.proofs.vnnlib import read_property
from alula.core.errors import InputError


def verify(network: str | Path, property: str | Path, timeout: float = 120.0, trust: bool = False) -> Proof:
    """Prove or refute a VNN-LIB property of an .nnet file, an ONNX file or a run, within `timeout` seconds."""
    if not timeout > 0:
        raise InputError(f"timeout: should be a positive number of seconds, not {timeout}")
    try:
        if str(network).startswith("builtin:") or Path(network).is_dir():
            from alula.runs.run import load  # which imports every task, and takes longer than most proofs

            layers = of_policy(load(network, trust).policy)
        else:
            layers = read_network(Path(network))
        regions = read_property(Path(property), layers[0].weights.shape[1], len(layers[-1].biases))
        return decide(layers, regions, timeout)
    except Unsupported as reason:
        return Proof("unknown", str(reason))
