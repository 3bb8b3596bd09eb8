"""Two games with known values, for psro:

alula train examples/games.py:Matrix --algo psro --set horizon=8
alula train examples/recipes/kuhn.toml --trust
"""

from itertools import permutations, product

import jax
import jax.numpy as jnp
import numpy as np

from alula import Actions, Outcome, Task, View, World


class Game(Task):
    def seen(self, coins, *rest):
        return jnp.column_stack([jnp.arange(2), coins, *rest])

    def outcome(self, payoff, over):
        return Outcome({"won": over * payoff * jnp.array([1, -1])}, over, False, {"payoff": payoff})


class Matrix(Game):
    """Side 0 picks a row and side 1 a column. By default: rock, paper, scissors, with side 0's rock worth double."""

    table: tuple[tuple[float, ...], ...] = ((0, -1, 2), (1, 0, -1), (-1, 1, 0))

    @property
    def actions(self):
        return Actions(choices=(len(self.table),), agents=2, sides=(0, 1))

    def reset(self, key):
        return World(jax.random.uniform(key, (2,)), ())

    def observe(self, world, noise):
        return View({"actor": self.seen(world.episode)})

    def step(self, world, context, action, noise):
        return (), self.outcome(jnp.array(self.table)[tuple(action[:, 0].astype(int))], True)


class Kuhn(Game):
    """Poker with three cards and one bet. It is worth −1/18 to the first player. An action is 0 to pass and 1 to bet.

    The turn is 0 at the start, 1 after a pass, 2 after a bet, and 3 after a pass and a bet.
    """

    @property
    def actions(self):
        return Actions(choices=(2,), agents=2, sides=(0, 1))

    def reset(self, key):
        deal, toss = jax.random.split(key)
        return World((jax.random.permutation(deal, 3)[:2], jax.random.uniform(toss, (2,))), 0)

    def observe(self, world, noise):
        (cards, coins), turn = world
        due = jnp.array([0, 1, 1, 0])[turn] == jnp.arange(2)
        return View({"actor": self.seen(coins, jax.nn.one_hot(3 * turn + cards, 12))}, context=due, alive=due)

    def step(self, world, context, action, noise):
        (cards, _), turn = world
        bets, shown = (context @ action[:, 0]).astype(int), jnp.sign(cards[0] - cards[1])
        payoff = jnp.array([[0, 0], [shown, 0], [1, 2 * shown], [-1, 2 * shown]])[turn, bets]
        after = jnp.array([[1, 2], [0, 3], [0, 0], [0, 0]])[turn, bets]
        return after, self.outcome(payoff, after == 0)


def kuhn_exactly(pool):
    """A pool's value to the first player, and its exploitability: the mean of what the two best responses gain."""

    def value(first, second):
        total = 0.0
        for ours, theirs in permutations(range(3), 2):
            shown = np.sign(ours - theirs)
            if first[0][ours]:
                total += 2 * shown if second[2][theirs] else 1
            else:
                total += (2 * shown if first[3][ours] else -1) if second[1][theirs] else shown
        return total / 6

    def habits(member, side):
        seen = np.column_stack([np.full(12, side), np.zeros(12), np.eye(12)]).astype(np.float32)
        return np.asarray(pool.member(member)(np.zeros(0), seen)[1]).argmax(1).reshape(4, 3)

    mixtures = [[(float(odds), habits(member, side)) for member, odds in enumerate(pool.odds[side])] for side in (0, 1)]
    pure = [np.reshape(bets, (2, 3))[[0, 0, 1, 1]] for bets in product((0, 1), repeat=6)]
    most = max(sum(odds * value(ours, theirs) for odds, theirs in mixtures[1]) for ours in pure)
    least = min(sum(odds * value(ours, theirs) for odds, ours in mixtures[0]) for theirs in pure)
    return sum(p * q * value(ours, theirs) for (p, ours), (q, theirs) in product(*mixtures)), (most - least) / 2
