from pathlib import Path

import pytest

import alula

SMALL = {"worlds": 64, "horizon": 8, "updates": 100, "width": 16, "episodes": 400}
REPLAY = {"batch": 128, "gradient_steps": 16, "learning_rate": 3e-3, "following": 0.05, "critic_width": 32}


@pytest.fixture
def tiny(tmp_path_factory):
    """Trains one of tiny.py's tasks."""

    def train(task, algo, seeds=None, **settings):
        settings = SMALL | (REPLAY if algo in ("sac", "td3", "dqn", "maddpg", "qmix") else {}) | settings
        name, out = f"{Path(__file__).with_name('tiny.py')}:{task}", tmp_path_factory.mktemp("run")
        return alula.train(name, algo=algo, seeds=seeds, settings=settings, out=out, trust=True)

    return train
