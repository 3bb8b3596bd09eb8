"""ArduPilot's DataFlash logs, binary or as text."""

import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from alula.airframes.schema import Throttle
from alula.core.errors import InputError
from alula.identify.flight import seats
from alula.identify.flight.log import FLIP, Channel, FlightLog

MAGIC, TEXT_MAGIC = b"\xa3\x95\x80", b"FMT,"
FILTERS = ("XKF1", "NKF1", "EKF1")  # the newest first
MESSAGES = {*FILTERS, "IMU", "RCOU", "BAT", "CURR", "PARM"}
INSTANCES = ("C", "I", "Inst", "Instance")  # fields that number a filter's cores, IMUs and batteries
MOTOR_FUNCTIONS = (*range(33, 41), *range(82, 86))  # of SERVOn_FUNCTION, for motors 1 to 12
# By the number of motors and FRAME_TYPE.
FRAMES = {
    (4, 0): seats.QUAD_PLUS,
    (4, 1): seats.QUAD_X,
    (4, 2): seats.QUAD_X,
    (4, 3): seats.seats([45, -135, -45, 135], "cw cw ccw ccw"),
    (4, 12): seats.QUAD_BETAFLIGHT,
    (4, 13): seats.seats([45, -45, -135, 135], "ccw cw ccw cw"),
    (4, 14): seats.QUAD_CLOCKWISE,
    (4, 18): seats.seats([135, 45, -135, -45], "ccw cw cw ccw"),
    (6, 0): seats.HEXA_PLUS,
    (6, 1): seats.HEXA_X,
    (8, 0): seats.OCTO_PLUS,
    (8, 1): seats.OCTO_X,
}
CLASSES = {1: 4, 2: 6, 3: 8}  # the motors of each flat FRAME_CLASS

Message = Mapping[str, np.ndarray]


def read_ardupilot(path: Path, rotors: int, binary: bool) -> FlightLog:
    messages, parameters = _messages(path, binary)
    estimate = next((messages[name] for name in FILTERS if name in messages), None)
    missing = [name for name in ("RCOU", "IMU") if name not in messages] + ([] if estimate else ["XKF1"])
    if missing or not estimate:
        raise InputError(
            f"{path}: has no {' or '.join(missing)} messages; log attitude, IMU and RC output (LOG_BITMASK)"
        )

    outputs = _outputs(messages["RCOU"], parameters, rotors)
    if absent := [name for name in outputs if name not in messages["RCOU"]]:
        raise InputError(f"{path}: RCOU has no {absent[0]}, though the vehicle has {len(outputs)} motors")
    # MOT_PWM_MIN and MOT_PWM_MAX were once absent or zero, and the throttle stick's range served.
    low = parameters.get("MOT_PWM_MIN") or parameters.get("RC3_MIN", 1000.0)
    high = parameters.get("MOT_PWM_MAX") or parameters.get("RC3_MAX", 2000.0)
    pulses = Channel.of(*_rows(messages["RCOU"], outputs))
    count = CLASSES.get(int(parameters["FRAME_CLASS"]), 0) if "FRAME_CLASS" in parameters else len(outputs)
    layout = FRAMES.get((count, int(parameters.get("FRAME_TYPE", parameters.get("FRAME", -1)))))

    time, angles = _rows(estimate, ["Yaw", "Pitch", "Roll"])
    # The filter's angles are the board's, as the gyro's rates are; ATT's have the trim taken off.
    quaternions = Rotation.from_euler("ZYX", np.nan_to_num(angles), degrees=True).as_quat(scalar_first=True)
    return FlightLog(
        source=str(path),
        position=_vectors(estimate, ["PN", "PE", "PD"]),
        velocity=_vectors(estimate, ["VN", "VE", "VD"]),
        attitude=Channel.of_attitudes(time, quaternions * [1, *FLIP]),
        rates=_vectors(messages["IMU"], ["GyrX", "GyrY", "GyrZ"]),
        throttles=pulses.holding(((pulses.values - low) / (high - low)).clip(0, 1)),
        signal=Throttle(signal="pwm", ends=(low, high)),
        seats=layout,
        voltage=_voltage(messages),
        outdoors=True,
        notes=()
        if layout
        else (f"{path.name} is of a frame that is not known here: its motors are taken in the airframe's order.",),
    )


def _messages(path: Path, binary: bool) -> tuple[dict[str, Message], dict[str, float]]:
    """The first instance of each kind of message, as columns; and the parameters."""
    from pymavlink.DFReader import DFReader_binary, DFReader_text

    rows: dict[str, list[dict[str, Any]]] = defaultdict(list)
    try:
        with redirect_stdout(sys.stderr), (DFReader_binary if binary else DFReader_text)(str(path)) as reader:
            while message := reader.recv_match(type=MESSAGES):
                row = message.to_dict()
                if not any(row.get(field) for field in INSTANCES):
                    rows[message.get_type()].append(row)
    except Exception as error:  # pymavlink has no error of its own
        raise InputError(f"{path}: a damaged ArduPilot log ({error}); download it from the vehicle again") from None
    parameters = {row["Name"]: row["Value"] for row in rows.pop("PARM", ())}
    return {
        name: {key: np.array([row[key] for row in kind]) for key in kind[0]} for name, kind in rows.items()
    }, parameters


def _rows(message: Message, fields: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    time = message["TimeUS"] / 1e6 if "TimeUS" in message else message["TimeMS"] / 1e3
    return time, np.stack([message[field] for field in fields], axis=1).astype(float)


def _vectors(message: Message, fields: Sequence[str]) -> Channel:
    time, values = _rows(message, fields)
    return Channel.of(time, values * FLIP)


def _outputs(pulses: Message, parameters: Mapping[str, float], rotors: int) -> list[str]:
    """The field of each motor."""
    channels = {
        value: name[5:-9]
        for name, value in parameters.items()
        if name.startswith("SERVO") and name.endswith("_FUNCTION")
    }
    numbers = [channels[function] for function in MOTOR_FUNCTIONS if function in channels]
    prefix = "Ch" if "Ch1" in pulses else "C"
    return [f"{prefix}{number}" for number in numbers or range(1, rotors + 1)]


def _voltage(messages: Mapping[str, Message]) -> Channel | None:
    battery = messages.get("BAT") or messages.get("CURR")
    if not battery or "Volt" not in battery:
        return None
    time, volts = _rows(battery, ["Volt"])
    return Channel.of(time, volts / 100 if battery["Volt"].dtype.kind == "i" else volts)  # once in centivolts
