"""Time to a policy that flies, beside Stable-Baselines3's PPO: python -m benchmarks.stable_baselines [--set KEY=VALUE]

Both learn the Crazyflie through `motors`, with the same networks. Each gets ever more updates, until its
policy ends 95% of the flight check's episodes within 10 cm. The time is that of the one training which did so, from
the learner's construction to its last update, in a process of its own.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace

import equinox as eqx
import gymnasium
import jax
import numpy as np

import alula
from alula.assess.check import CheckSettings, check
from alula.learn.engine import Engine
from alula.runs.overrides import parse_assignments
from alula.runs.preparing import prepare
from alula.runs.resolving import resolve
from alula.store.checkpoint import one_seed
from benchmarks.learners import UNSEEN_SEEDS

LADDER = (100, 140, 200, 280, 400, 560, 800, 1120)
# The best for each, of the defaults and the same five changes to them, on seed 100.
TUNED = {"Alula": [], "Stable-Baselines3": ["discount=0.98", "trace=0.9"]}
LIMITS = CheckSettings(position=0.1, success=0.95, margins=False)


def ours(recipe, task):
    started = time.perf_counter()
    engine = Engine(*prepare(recipe, task, False), [recipe.seed])
    learning = engine.place(engine.first)
    for index in range(engine.updates):
        learning, figures = engine.update(learning, index)
        jax.device_get(figures)
    return one_seed(jax.device_get(learning.policy), 0), time.perf_counter() - started


def theirs(recipe, task):
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import VecNormalize
    from torch import nn

    wanted, network = recipe.learner.settings, recipe.interface.settings
    envs = gymnasium.make_vec("alula/Pose-v0", wanted.worlds, autoreset_mode="SameStep")
    envs.reset()
    envs.step(envs.action_space.sample())  # our environment's start is not held against it
    started, window = time.perf_counter(), wanted.worlds * wanted.horizon

    class Annealed(PPO):
        def train(self):
            self.ent_coef = wanted.entropy / task.actions.size * self._current_progress_remaining
            super().train()

    model = Annealed(
        "MlpPolicy",
        VecNormalize(as_vec_env(envs), norm_obs=False, gamma=wanted.discount),  # the observations come scaled
        learning_rate=lambda left: wanted.learning_rate * (0.51 - 0.49 * np.cos(np.pi * left)),
        n_steps=wanted.horizon,
        batch_size=window // wanted.minibatches,
        n_epochs=wanted.epochs,
        gamma=wanted.discount,
        gae_lambda=wanted.trace,
        clip_range=wanted.clip,
        max_grad_norm=1.0,
        policy_kwargs={
            "net_arch": {"pi": [network.width] * network.depth, "vf": [wanted.critic_width] * 2},
            "log_std_init": np.log(wanted.spread),
            "optimizer_kwargs": {"betas": (0.9, 0.99)},
        },
        seed=recipe.seed,
        device="cpu",
    )
    layers, critic = [*model.policy.mlp_extractor.policy_net[::2], model.policy.action_net], model.policy.mlp_extractor
    model.policy.action_net = nn.Sequential(layers[-1], nn.Tanh())
    critic.value_net[1] = critic.value_net[3] = nn.ReLU()
    model.learn(wanted.updates * window)
    seconds, policy = time.perf_counter() - started, recipe.build_policy(task)
    learned = [[getattr(layer, part).detach().numpy() for layer in layers] for part in ("weight", "bias")]
    return replace(policy, network=eqx.tree_at(lambda mlp: [mlp.weights, mlp.biases], policy.network, learned)), seconds


def as_vec_env(envs):
    """Stable-Baselines3 has a vector interface of its own. This does the least that it asks."""
    from stable_baselines3.common.vec_env import VecEnv

    class Adapter(VecEnv):
        close = set_attr = env_method = lambda *_: None
        get_attr = env_is_wrapped = lambda *_: [None] * envs.num_envs

        def reset(self):
            return envs.reset(seed=self._seeds[0])[0]

        def step_async(self, actions):
            self.actions = actions

        def step_wait(self):
            observations, rewards, failed, timed_out, info = envs.step(self.actions)
            ended, infos = failed | timed_out, [{}] * envs.num_envs
            for index in ended.nonzero()[0]:
                infos[index] = {
                    "terminal_observation": info["final_obs"][index],
                    "TimeLimit.truncated": timed_out[index],
                }
            return observations, rewards, ended, infos

    return Adapter(envs.num_envs, envs.single_observation_space, envs.single_action_space)


CONTENDERS = {"Alula": ours, "Stable-Baselines3": theirs}


def attempt(name, seed, assignments):
    alula.configure()
    recipe = resolve("pose", "crazyflie", "motors", "ppo", seed, parse_assignments(assignments))
    task = recipe.build_task()
    policy, seconds = CONTENDERS[name](recipe, task)
    print(json.dumps([seconds, check(task, policy, LIMITS, seed).overall.success]))


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--seeds", type=int, nargs="+", default=UNSEEN_SEEDS)
    parser.add_argument("--set", action="append", default=[])
    parser.add_argument("--once", choices=CONTENDERS, help="train only this one, once")
    options = parser.parse_args()
    if options.once:
        return attempt(options.once, options.seeds[0], options.set)

    def timed(name, seed, updates, **environment):
        sets = (f"--set={each}" for each in [*TUNED[name], *options.set, f"updates={updates}"])
        command = [sys.executable, "-m", "benchmarks.stable_baselines", "--once", name, "--seeds", str(seed), *sets]
        return json.loads(subprocess.check_output(command, env=os.environ | environment).splitlines()[-1])

    print("| Learner | Seed | Updates | Success | Seconds |\n" + "|---" * 5 + "|")
    for name in CONTENDERS:
        timed(name, 0, 1)  # fills the cache
        for seed in options.seeds:
            for updates in LADDER:
                seconds, success = timed(name, seed, updates)
                if success >= LIMITS.success:
                    break
            print(f"| {name} | {seed} | {updates} | {success:.1%} | {seconds:.1f} |", flush=True)
        with tempfile.TemporaryDirectory() as empty:
            extra = timed(name, 0, 1, ALULA_CACHE=empty)[0] - timed(name, 0, 1)[0]
        print(f"| {name}, more with an empty cache | | | | {extra:.1f} |", flush=True)
    return None


if __name__ == "__main__":
    main()
