"""What the shipped players of each game are called."""

ONE_SNAKE = (
    *("random", "greedy", "search", "cycle", "planner", "optimal"),
    *("dqn", "ppo", "ppo-muon", "ppo-blocks", "ppo-scatter", "champion"),
)
ARENA = ("random", "greedy", "space", "minimax", "selfplay", "champion")
