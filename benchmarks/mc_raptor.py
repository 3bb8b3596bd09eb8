"""What PX4's `mc_raptor` module does with a policy.tar, in NumPy and `foundation-policy`'s layers."""

import io
import tarfile

import numpy as np
from scipy.spatial.transform import Rotation


def read_archive(path):
    """Each group's attributes and each tensor, by path."""
    with tarfile.open(path) as archive:
        files = {member.name: archive.extractfile(member).read() for member in archive}
    attributes = {
        name.removesuffix("/meta"): dict(line.split(": ", 1) for line in text.decode().splitlines())
        for name, text in files.items()
        if name.endswith("/meta")
    }
    tensors = {
        name: np.frombuffer(files[f"{name}/data"], "<f4").reshape([int(meta[key]) for key in meta if "dim_" in key])
        for name, meta in attributes.items()
        if meta["type"] == "tensor"
    }
    return attributes, tensors


def load_policy(path):
    """`foundation_policy.load` also replays the whole example, and wants a mean error under 1e-6."""
    import foundation_policy
    import h5py

    (attributes, tensors), stored = read_archive(path), io.BytesIO()
    with h5py.File(stored, "w") as file:
        for name, tensor in tensors.items():
            file[name] = tensor
        for name, meta in attributes.items():
            file[name].attrs.update(meta)
    return foundation_policy.load(stored)


class Module:
    """With the methods of `CPilot`, for one vehicle or a row for each.

    Throttles are for front-right, back-right, back-left and front-left. The network runs at every step, but its
    state advances only once in `substeps`, and it is shown the average of its outputs since then.
    """

    def __init__(self, policy, substeps=1):
        self.policy, self.substeps = policy, substeps
        self.reset()

    def reset(self):
        self.policy.reset()
        self.steps, self.outputs = 0, [0.0]

    def step(self, state, setpoint):
        states = np.atleast_2d(state)
        heading = Rotation.from_quat(setpoint[9:13], scalar_first=True).as_euler("ZYX")[0]
        inward = Rotation.from_euler("z", -heading)
        inputs = [
            inward.apply(states[:, :3] - setpoint[:3]).clip(-0.5, 0.5),
            (inward * Rotation.from_quat(states[:, 6:10], scalar_first=True)).as_matrix().reshape(-1, 9),
            inward.apply(states[:, 3:6] - setpoint[3:6]).clip(-1, 1),
            states[:, 10:13],
            np.broadcast_to(np.mean(self.outputs, axis=0), (len(states), 4)),
        ]
        cell = self.policy.layers[1]
        before = cell.state
        outputs = self.policy.evaluate_step(np.hstack(inputs)).clip(-1, 1)
        if self.steps % self.substeps:
            cell.state, self.outputs = before, [*self.outputs, outputs]
        else:
            self.outputs = [outputs]
        self.steps += 1
        return 0, ((outputs + 1) / 2).reshape(*np.shape(state)[:-1], 4)
