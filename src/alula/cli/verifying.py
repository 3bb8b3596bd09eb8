"""The command that proves or refutes a property of a network."""

import json
from pathlib import Path
from typing import Annotated

import typer

import alula
from alula.cli.options import AsJson, Trust

app = typer.Typer()


@app.command()
def verify(
    network: Annotated[str, typer.Argument(metavar="NETWORK|RUN", help="An .nnet or .onnx file, or a run.")],
    claim: Annotated[Path, typer.Argument(metavar="PROPERTY", help="A VNN-LIB file, of what must never occur.")],
    timeout: Annotated[float, typer.Option(metavar="SECONDS")] = 120.0,
    as_json: AsJson = False,
    trust: Trust = False,
) -> None:
    """Prove or refute a property of a ReLU network. Exits with 1 unless it holds."""
    alula.configure()
    proof = alula.verify(network, claim, timeout, trust)
    if as_json:
        print(json.dumps(proof.to_json()))
    else:
        print(": ".join(filter(None, [proof.verdict, proof.reason])))
        for kind, values in (("X", proof.counterexample), ("Y", proof.outputs)):
            print(*(f"{kind}_{index} = {value!r}\n" for index, value in enumerate(values or ())), sep="", end="")
    raise typer.Exit(proof.verdict != "holds")
