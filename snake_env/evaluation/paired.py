"""How two players differ, when they have played the same games."""

import math

from snake_env.evaluation.results import Z_95, Estimate, Evaluation, mean_of
from snake_env.files import Json


class PairedDifference:
    """The first player's figures less the second's.

    Comparing game by game cancels the luck that they share, such as the level that a seed draws.
    """

    def __init__(self, first: Evaluation, second: Evaluation) -> None:
        self._names = first.player, second.player
        pairs = list(zip(first.games, second.games, strict=True))
        self._games = len(pairs)
        self.score = mean_of([ours.score - theirs.score for ours, theirs in pairs])
        wins = [(ours.ending == "WON") - (theirs.ending == "WON") for ours, theirs in pairs]
        self.win_rate = _difference_of_shares(wins.count(1), wins.count(-1), len(pairs))

    def to_dict(self) -> Json:
        figures = {"score": self.score._asdict(), "win_rate": self.win_rate._asdict()}
        return {"minus": self._names[1], **figures}

    def __str__(self) -> str:
        lines = [f"{' minus '.join(self._names)}, paired over the same {self._games:,} games:"]
        for name, estimate, style in ("wins", self.win_rate, "+.1%"), ("score", self.score, "+.2f"):
            lines.append(f"  {name:7}{estimate.in_words(style)}")
        return "\n".join(lines)


def _difference_of_shares(only_first: int, only_second: int, count: int) -> Estimate:
    """Bonett and Price's interval (2012), which keeps a width where the two never differ."""
    first = (only_first + 1) / (count + 2)
    second = (only_second + 1) / (count + 2)
    centre = first - second
    reach = Z_95 * math.sqrt((first + second - centre**2) / (count + 2))
    mean = (only_first - only_second) / count
    return Estimate(mean, max(centre - reach, -1.0), min(centre + reach, 1.0))
