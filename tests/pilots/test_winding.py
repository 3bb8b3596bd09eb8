import numpy as np
from scipy.spatial.transform import Rotation

from alula.assess.flights import Trial, fly
from alula.assess.scripts import Script
from alula.tasks.control.cases import Case

HELD = 1100  # steps


def flown(beetle, sequences):
    """The errors of position and attitude, by sequence of attitudes, attitude and step."""
    task, trials = beetle.recipe.build_flight(beetle.pilot.interface), []
    for attitudes in sequences:
        first, *others = (Script.holding(HELD, attitude=q) for q in attitudes.as_quat(scalar_first=True))
        trials.append(Trial(Case(spread=0.5), len(attitudes) * HELD / 100, first.then(*others)))
    tracks = [track for _, track in fly(task, beetle.policy, trials, 0)]
    return np.reshape([[t.position_error, t.attitude_error] for t in tracks], (len(tracks), 2, -1, HELD)).swapaxes(0, 1)


def test_it_turns_back_where_the_short_way_would_overwind_its_joints(beetle):
    rolls = [Rotation.from_euler(axis, [[170], [250], [330]], degrees=True) for axis in "xy"]
    position, attitude = flown(beetle, rolls * 4)
    assert position.max() < 0.2 and attitude[..., -100:].max() < 0.02


def test_it_goes_from_any_attitude_to_any_other(beetle):
    position, attitude = flown(beetle, [Rotation.random(3, np.random.default_rng(seed)) for seed in range(64)])
    assert (position.max(axis=-1) < 0.2).mean() > 0.98 and (attitude[..., -100:].max(axis=-1) < 0.05).mean() > 0.98
