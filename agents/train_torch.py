"""PPO in PyTorch, in one file, after CleanRL (Huang and others, 2022). Copy it and change it.

The network is `Agent`, and the loss is in `improve`. Tensors have an axis for time, then for games.
"""

import copy
from functools import partial
from typing import Any

import click
import gymnasium as gym
import numpy as np

import snake_env
from snake_env import files, training
from snake_env.players.weights import arrays_of
from snake_env.training.curriculum import shrunk

with training.importing("train"):
    import torch
    from torch import Tensor, nn

GAMES = 256
ROLLOUT = 32  # steps of each game between updates
UNITS = 64
REACH = 3  # cells each way that the CNN looks at
CODES = 11  # kinds of cell in `local` and `cells`
OPTIONS: Any = {"obs_type": "egocentric", "view_radius": 2, "action_type": "relative"}
OPTIONS |= {"skip_forced": True, "reward_food": 0.03, "reward_death": -3, "reward_starve": -3}


class Agent(nn.Module):
    def __init__(self, envs: Any, kind: str) -> None:
        super().__init__()
        self.kind = kind
        self.has_codes = envs.single_observation_space.dtype == np.uint8
        inputs = envs.single_observation_space.low.size * (CODES if self.has_codes else 1)
        if kind == "cnn":
            self.cnn = nn.Sequential(
                nn.Conv2d(4, 16, 3), nn.ReLU(), nn.Conv2d(16, 16, 3), nn.ReLU()
            )
            inputs = 16 * (2 * REACH - 3) ** 2 + 2
        if kind == "gru":
            self.gru = nn.GRUCell(UNITS, UNITS)
        self.body = nn.Sequential(
            nn.Linear(inputs, UNITS), nn.ReLU(), nn.Linear(UNITS, UNITS), nn.ReLU()
        )
        self.actor = nn.Linear(UNITS, envs.single_action_space.n)
        self.critic = nn.Linear(UNITS, 1)
        self.actor.weight.data *= 0.01  # so that the first policy is uniform

    def forward(self, seen: Tensor, masks: Tensor, starts: Tensor, memory: Tensor) -> Any:
        """Return logits, values and the new memory. `starts` marks each episode's first step."""
        if self.kind == "cnn":
            near, to_food = round_the_head(seen.flatten(0, 1))
            seen = torch.cat([self.cnn(near).flatten(1), to_food], 1).unflatten(0, starts.shape)
        elif self.has_codes:
            seen = nn.functional.one_hot(seen.long(), CODES).float()
        features = self.body(seen.flatten(2))
        if self.kind == "gru":
            memories = []
            for now, is_start in zip(features, starts, strict=True):
                memory = self.gru(now, memory * ~is_start[:, None])
                memories.append(memory)
            features = features + torch.stack(memories)
        logits = self.actor(features).masked_fill(masks == 0, -1e8)
        return logits, self.critic(features)[..., 0], memory


def round_the_head(grids: Tensor) -> tuple[Tensor, Tensor]:
    """A square cut out of each whole board, and the way to the food. So any size of board fits."""
    padded = nn.functional.pad(grids, [REACH] * 4, value=1).permute(0, 2, 3, 1)
    cells = grids[:, 1:3].flatten(2).argmax(2)  # the planes of the head and the food
    head, food = torch.stack([cells // grids.shape[3], cells % grids.shape[3]], 2).unbind(1)
    squares = padded.unfold(1, 2 * REACH + 1, 1).unfold(2, 2 * REACH + 1, 1)
    return squares[torch.arange(len(grids)), head[:, 0], head[:, 1]], (food - head).tanh()


class Player:
    """An agent with its memory of many games, as `snake_env.evaluate(batched=True)` takes it."""

    def __init__(self, agent: Agent) -> None:
        self.agent = agent

    def reset(self, done: np.ndarray) -> None:
        self.starts = torch.tensor(done)
        if done.all():
            self.memory = torch.zeros(len(done), UNITS)

    @torch.no_grad()
    def __call__(self, observations: np.ndarray, masks: np.ndarray) -> Tensor:
        self.inputs = torch.from_numpy(observations), torch.from_numpy(masks), self.starts
        logits, values, self.memory = self.agent(*[x[None] for x in self.inputs], self.memory)
        self.values = values[0]
        self.starts = torch.zeros_like(self.starts)
        return logits[0]


def rollouts(agent: Agent, envs: Any, seed: int, gamma: float, gae_lambda: float = 0.9) -> Any:
    """Yield each rollout, the memory at its start, and its moves. `envs` has "SameStep" resets."""
    player = Player(agent)
    observations, infos = envs.reset(seed=seed)
    player.reset(np.ones(GAMES, bool))
    while True:
        memory = player.memory
        steps = []
        moves = 0
        for _ in range(ROLLOUT):
            policy = player(observations, infos["action_mask"]).log_softmax(1)
            actions = policy.exp().multinomial(1)
            observations, rewards, terminated, truncated, infos = envs.step(actions.numpy())
            player.reset(terminated | truncated)
            moves += np.sum(infos.get("moves", GAMES) + infos.get("final_info", {}).get("moves", 0))
            choice = *player.inputs, actions, policy.gather(1, actions)[:, 0]
            steps.append((*choice, player.values, torch.tensor(rewards).float(), player.starts))
        *choices, values, rewards, ends = map(torch.stack, zip(*steps, strict=True))
        peeking = copy.copy(player)  # so that the player's memory stays as it is
        peeking(observations, infos["action_mask"])
        next_values = torch.cat([values[1:], peeking.values[None]])
        advantages = rewards + gamma * ~ends * next_values - values  # TD errors, so far
        for t in reversed(range(ROLLOUT - 1)):  # generalised advantage estimation
            advantages[t] += gamma * gae_lambda * ~ends[t] * advantages[t + 1]
        yield [*choices, advantages, advantages + values], memory, int(moves)


def improve(agent: Agent, optimizer: Any, rollout: Any, memory: Tensor, remaining: float) -> None:
    """The rate and the exploration fall with `remaining`, the share of the run that is left."""
    optimizer.param_groups[0]["lr"] = 0.004 * remaining
    for games in torch.cat([torch.randperm(GAMES), torch.randperm(GAMES)]).split(32):  # two epochs
        *inputs, actions, old_log_probabilities, advantages, returns = (
            x[:, games] for x in rollout
        )
        logits, values, _ = agent(*inputs, memory[games])
        policy = logits.log_softmax(2)
        ratio = (policy.gather(2, actions)[..., 0] - old_log_probabilities).exp()
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        gain = torch.min(ratio * advantages, ratio.clamp(0.8, 1.2) * advantages)
        entropy = -(policy.exp() * policy).sum(2)
        loss = 2 * (values - returns) ** 2 - gain - 0.01 * remaining * entropy
        optimizer.zero_grad()
        loss.mean().backward()
        nn.utils.clip_grad_norm_(agent.parameters(), 0.5)
        optimizer.step()


@training.script("torch", **OPTIONS)
@click.option("--steps", type=click.IntRange(1), default=3_000_000, help="Decisions in all.")
@click.option("--network", type=click.Choice(["mlp", "gru", "cnn"]), default="mlp")
@click.option("--gamma", type=click.FloatRange(0, 1), default=0.999)
@click.option("--warm-up", type=click.FloatRange(0, 1), default=0.4, help="The share on 6x6.")
def train(run: training.Run, steps: int, network: str, gamma: float, warm_up: float) -> None:
    """Train PPO with PyTorch. `--network cnn` needs `--obs-type grid --action-type absolute`."""
    if network == "cnn" and run.options["obs_type"] != "grid":
        raise ValueError("--network cnn needs --obs-type grid --action-type absolute")
    torch.set_num_threads(1)  # more are slower on matrices this small
    torch.manual_seed(run.seed)
    make: Any = partial(gym.make_vec, "Snake-v0", GAMES, autoreset_mode="SameStep")
    real = make(**run.options)
    small = make(**shrunk(real.rules, 6).options)
    fits = network == "cnn" or small.observation_space == real.observation_space
    agent = Agent(real, network)
    optimizer = torch.optim.Adam(agent.parameters(), eps=1e-5, fused=True)
    done = moves = 0
    if (checkpoint := run.folder / "agent.npz").exists():
        saved = {name: torch.from_numpy(array) for name, array in np.load(checkpoint).items()}
        done = int(saved.pop("steps"))
        moves = int(saved.pop("moves"))
        agent.load_state_dict(saved)

    for envs, until in ((small, warm_up * fits * steps), (real, steps)):
        played = rollouts(agent, envs, run.training_seed(done), gamma)
        while done < until:
            rollout, memory, new_moves = next(played)
            improve(agent, optimizer, rollout, memory, 1 - done / steps)
            done += GAMES * ROLLOUT
            moves += new_moves
            run.advance(done)
            if done % (64 * GAMES * ROLLOUT) == 0 or done >= steps:
                save_and_score(run, agent, done, moves)


def save_and_score(run: training.Run, agent: Agent, steps: int, moves: int) -> None:
    with files.replacing(run.folder / "agent.npz") as file:
        np.savez(file, steps=steps, moves=moves, **agent.state_dict())
    if agent.kind == "mlp" and not agent.has_codes:  # `snake-env watch` plays it without PyTorch
        layers = [(each.weight.data, each.bias.data) for each in (*agent.body[::2], agent.actor)]
        run.save_player(steps, "network", arrays_of(layers), masked=True)
    result = snake_env.evaluate(Player(agent), 200, 10**9, batched=True, **run.options)
    figures = {"moves": moves, "score": result.score.mean, "win_rate": result.win_rate.mean}
    run.record(steps, figures)


if __name__ == "__main__":
    train()
