"""ExpanRL (Yu et al., 2020): a set encoder that draws seeds, and a BiLSTM that selects among their neighbours.

Both add to the warm start's scores and begin at nothing, so an untrained policy is the warm start.
"""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import torch
from torch import nn

from concept_rl.episode import MEASURES, SEEDS, WARM_BIAS, WARM_WEIGHTS, Turn, expand, typicality
from concept_rl.task import Task
from search_core.ragged import Rows
from search_core.vectors import Floats

Weights = dict[str, Floats]

#: The network is small, since a refresh trains it on a CPU from few votes.
_WIDTH = 128
_HIDDEN_SETS, _SET_SIZE = 16, 4
#: Near 1, since a good seed is one that pays off in later rounds.
_DISCOUNT = 0.99
#: Without this entropy bonus every probability would run to 0 or 1, and could rank nothing.
_ENTROPY = 0.3
#: Longer than an expansion when serving, so that early choices are judged by what they lead to.
_ROUNDS = 6
#: A fixed budget, so that the time for training does not grow with the catalogue.
_EPISODES = 480


class ExpanRL(nn.Module):  # type: ignore[misc]
    """In training it draws its actions and notes their log probabilities. Otherwise it takes the likeliest."""

    def __init__(self, dimensions: int, weights: Weights | None = None) -> None:
        super().__init__()
        self.project = nn.Linear(dimensions, _WIDTH, bias=False)
        self.hidden_sets = nn.Linear(dimensions, _HIDDEN_SETS * _SET_SIZE, bias=False)
        self.to_queries = nn.Linear(_HIDDEN_SETS, SEEDS * _WIDTH)
        self.to_keys = nn.Linear(dimensions + 2, _WIDTH, bias=False)
        self.reader = nn.LSTM(_WIDTH + len(MEASURES), _WIDTH // 2, bidirectional=True)
        self.to_choice = nn.Linear(_WIDTH, _WIDTH, bias=False)
        self.weigh = nn.Linear(len(MEASURES), 1)
        with torch.no_grad():
            self.to_keys.weight.zero_()
            self.to_choice.weight.zero_()
            self.weigh.weight.copy_(torch.as_tensor(WARM_WEIGHTS))
            self.weigh.bias.fill_(WARM_BIAS)
        if weights:
            self.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
        #: For each round of the episode: the log probability of its seeds, its selector's objective, and its reward.
        self.drawn: list[torch.Tensor] = []
        self.selected: list[tuple[torch.Tensor, float]] = []
        self.eval()

    def weights(self) -> Weights:
        return {name: tensor.numpy(force=True) for name, tensor in self.state_dict().items()}

    def seeds(self, task: Task, grown: Rows, eligible: Rows) -> Rows:
        if len(eligible) <= SEEDS:
            self.drawn += [torch.zeros(())] * self.training
            return eligible
        with torch.set_grad_enabled(self.training):
            # RepSet's relaxed matching: each element of a hidden set takes the member that suits it best.
            matches = self.hidden_sets(torch.as_tensor(task.vectors[grown])).relu().amax(dim=0)
            queries = self.to_queries(matches.reshape(_HIDDEN_SETS, _SET_SIZE).sum(dim=1)).reshape(SEEDS, _WIDTH)
            promise = task.links[eligible] @ np.tanh(task.fixed @ WARM_WEIGHTS[: task.fixed.shape[1]] / 2) / 10
            facts = np.column_stack([task.vectors[eligible], promise, task.links[eligible].sum(axis=1) / 50])
            odds = queries @ self.to_keys(torch.as_tensor(facts, dtype=torch.float32)).T
            odds = odds + 10 * torch.as_tensor(typicality(task, grown, eligible))
            taken, chance = torch.zeros(len(eligible), dtype=torch.bool), torch.zeros(())
            for row in odds:
                chances = row.masked_fill(taken, -torch.inf).log_softmax(dim=0)
                choice = chances.exp().multinomial(1)[0] if self.training else chances.argmax()
                taken, chance = taken.index_fill(0, choice, True), chance + chances[choice]
        self.drawn += [chance] * self.training
        return eligible[taken.numpy(force=True)]

    def select(self, task: Task, turn: Turn) -> tuple[Floats, np.ndarray]:
        with torch.set_grad_enabled(self.training):
            measures = torch.as_tensor(turn.measures)
            seeds, offered = (
                self.project(4 * torch.as_tensor(task.vectors[places]))
                for places in (turn.seeds, task.own + turn.offered)
            )
            lead = nn.functional.pad(seeds, (0, len(MEASURES), 0, 1))  # the seeds, and a zero vector
            states = self.reader(torch.cat([lead, torch.cat([offered, measures], dim=1)]))[0][len(lead) :]
            odds = self.weigh(measures)[:, 0] + (self.to_choice(states) * offered).sum(dim=1)
            accepted = odds > 0
            if self.training:
                accepted = self._try(odds, torch.as_tensor(task.rewards[turn.offered]))
        return odds.numpy(force=True), accepted.numpy(force=True)

    def _try(self, odds: torch.Tensor, rewards: torch.Tensor) -> torch.Tensor:
        """Accepting earns a candidate's reward, and rejecting its opposite. The expected reward is the baseline."""
        choices = torch.distributions.Bernoulli(logits=odds)
        accepted = choices.sample()
        earned, expected = (2 * accepted - 1) * rewards, (2 * choices.probs.detach() - 1) * rewards
        objective = (earned - expected) * choices.log_prob(accepted) + _ENTROPY * choices.entropy() * (rewards != 0)
        self.selected.append((objective.sum(), float((accepted * rewards).sum())))
        return accepted > 0


def train(
    tasks: Sequence[Task],
    seed: int = 0,
    device: str = "cpu",
    kind: type[ExpanRL] = ExpanRL,
    track: Callable[[list[int]], Iterable[int]] = iter,
) -> ExpanRL:
    """REINFORCE on both levels. The seeds earn the discounted rewards of what is accepted from their round on.

    `track` counts the episodes.
    """
    torch.manual_seed(seed)
    with torch.device(device):
        policy = kind(tasks[0].vectors.shape[1]).train()
        rates = {"weigh": 2e-2, "to_keys": 3e-3, "to_queries": 1e-3, "hidden_sets": 1e-3}
        optimizer = torch.optim.Adam(
            {"params": part.parameters(), "lr": rates.get(name, 1e-4)} for name, part in policy.named_children()
        )
        schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, _EPISODES)
        usual: dict[int, Floats] = {}
        for at in track(np.random.default_rng(seed).integers(len(tasks), size=_EPISODES).tolist()):
            policy.drawn, policy.selected = [], []
            expand(tasks[at], policy, _ROUNDS)
            if not policy.selected:
                continue
            objectives, rewards = zip(*policy.selected, strict=True)
            returns = np.zeros(_ROUNDS, np.float32)
            returns[: len(rewards)] = [
                np.dot(rewards[n:], _DISCOUNT ** np.arange(len(rewards) - n)) for n in range(len(rewards))
            ]
            leads = returns - usual.setdefault(at, returns)
            usual[at] = usual[at] + 0.2 * leads
            seeding = sum(float(lead) * chance for lead, chance in zip(leads, policy.drawn, strict=False))
            optimizer.zero_grad()
            (-(torch.stack(objectives).sum() + seeding) / (np.count_nonzero(tasks[at].rewards) + 10)).backward()
            optimizer.step()
            schedule.step()
    policy.drawn, policy.selected = [], []
    return policy.cpu().eval()
