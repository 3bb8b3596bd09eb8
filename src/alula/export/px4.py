"""The `policy.tar` that PX4's `mc_raptor` module loads from its SD card."""

import io
import tarfile
from collections.abc import Iterator, Mapping
from hashlib import sha256

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from alula.airframes.schema import Airframe
from alula.airframes.signals import MEANINGS
from alula.core.errors import InputError
from alula.export.firmware import PARAMETERS, Misfit, Parameter, listing
from alula.export.text import safe_name
from alula.networks.gru import GRU
from alula.pilots.pilot import Pilot
from alula.pilots.quad import CORNERS, corner_order
from alula.pilots.raptor import INPUTS, UNITS, Raptor

FILE = "policy.tar"
EXAMPLE = (500, 2)  # steps and sequences: the module seeks in them by these strides
MOTORS = ("front-right", "back-left", "front-left", "back-right")  # where the module sends actuator_motors 1 to 4


def to_px4_raptor(pilot: Pilot, airframe: Airframe, rate: int) -> dict[str, str | bytes]:
    own_airframe = "--airframe x500 --interface px4-raptor"
    try:
        corner_order(airframe)
    except InputError as reason:
        raise Misfit(f"mc_raptor flies only quadrotors, and {reason}", own_airframe) from None
    if airframe.throttle and airframe.compensated:
        raise Misfit(
            f"its throttle is {MEANINGS[airframe.throttle.signal]}, but mc_raptor commands the ESCs, with no "
            "compensation for the battery; fit the airframe to a PX4 log or a thrust stand",
            own_airframe,
        )
    interface, network = pilot.interface, pilot.policy.network
    if type(interface) is not Raptor or not isinstance(network, GRU) or pilot.policy.sees != "actor":
        raise Misfit("mc_raptor runs only its own inputs and network", "--interface px4-raptor")

    network = _folded(network, interface)
    # The module shows this name, which tells one policy from another.
    digest = sha256(b"".join(np.asarray(leaf).tobytes() for leaf in jax.tree.leaves(network))).hexdigest()[:8]
    name = f"alula/{safe_name(airframe)[:60]}/{digest}"
    parameters = listing(f"PX4 must have these, and `mc_raptor status` shows {name}", _parameters(airframe, interface))
    return {FILE: _archive(dict(_entries(network, interface, name))), PARAMETERS: parameters}


def _folded(network: GRU, interface: Raptor) -> GRU:
    """The network from the module's raw inputs to its raw outputs."""
    first = np.asarray(network.encoder.weights[0], float) * interface.scales
    last = np.asarray(interface.mix, float)
    layers = (
        first,
        network.encoder.biases[0] - first @ interface.centre,
        last @ network.decoder.weights[0],
        last @ network.decoder.biases[0] + interface.hover,
    )
    return eqx.tree_at(
        lambda gru: (gru.encoder.weights[0], gru.encoder.biases[0], gru.decoder.weights[0], gru.decoder.biases[0]),
        network,
        tuple(np.asarray(layer, np.float32) for layer in layers),
    )


def _entries(network: GRU, interface: Raptor, name: str) -> Iterator[tuple[str, bytes]]:
    yield "actor/meta", _meta(checkpoint_name=name, type="sequential")
    layers = [
        {"weights": network.encoder.weights[0], "biases": network.encoder.biases[0]},
        {
            "weights_input": network.input_weights,
            "biases_input": network.input_biases,
            "weights_hidden": network.hidden_weights,
            "biases_hidden": network.hidden_biases,
            "initial_hidden_state": np.zeros(UNITS),
        },
        {"weights": network.decoder.weights[0], "biases": network.decoder.biases[0]},
    ]
    kinds = [
        _meta(activation_function="RELU", type="dense"),
        _meta(type="gru"),
        _meta(activation_function="IDENTITY", type="dense"),
    ]
    for index, (tensors, kind) in enumerate(zip(layers, kinds, strict=True)):
        for part, values in tensors.items():
            yield from _tensor(f"actor/layers/{index}/{part}/parameters", np.asarray(values))
        yield f"actor/layers/{index}/meta", kind

    # The module replays the start of these, and refuses a policy whose outputs differ.
    scatter = np.random.default_rng(0).normal(0, 0.3, (*EXAMPLE, INPUTS))
    inputs = jnp.asarray(interface.centre + scatter / interface.scales, np.float32)
    with jax.default_matmul_precision("highest"):
        _, outputs = jax.lax.scan(jax.vmap(network.__call__), jnp.zeros((EXAMPLE[1], UNITS)), inputs)
    yield from _tensor("example/input", np.asarray(inputs))
    yield from _tensor("example/output", np.asarray(outputs))


def _meta(**fields: object) -> bytes:
    return "".join(f"{key}: {value}\n" for key, value in fields.items()).encode()


def _tensor(path: str, values: np.ndarray) -> Iterator[tuple[str, bytes]]:
    sizes = {f"dim_{axis}": size for axis, size in enumerate(values.shape)}
    yield f"{path}/meta", _meta(type="tensor", dtype="float32", num_dims=values.ndim, **sizes)
    yield f"{path}/data", values.astype("<f4").tobytes()


def _archive(entries: Mapping[str, bytes]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for path, content in entries.items():
            header = tarfile.TarInfo(path)
            header.size = len(content)
            archive.addfile(header, io.BytesIO(content))
    return packed.getvalue()


def _parameters(airframe: Airframe, interface: Raptor) -> Iterator[Parameter]:
    signal = interface.signal
    yield Parameter("MC_RAPTOR_ENABLE", "1", "in a build that has the module")
    yield Parameter("IMU_GYRO_RATEMAX", "400", "or another multiple of 100")
    yield Parameter("THR_MDL_FAC", f"{signal.thrust_model:g}", "for another, train with --set interface.thrust_model=")
    if signal.ends:
        low, high = signal.ends
        yield Parameter("PWM_MAIN_MINn, PWM_MAIN_MAXn", f"{low:g}, {high:g}", "or the limits of the outputs in use")
    else:
        yield Parameter("PWM_MAIN_MINn, PWM_MAIN_MAXn", "as measured", "the ends of the airframe's thrust curve")
    rotors = dict(zip(CORNERS, (airframe.rotor[index] for index in interface.order), strict=True))
    for index, corner in enumerate(MOTORS):
        spin = rotors[corner].spin
        sign = "positive" if spin == "ccw" else "negative"
        yield Parameter(f"CA_ROTOR{index}_KM", sign, f"motor {index + 1} must be {corner}, spinning {spin}")
