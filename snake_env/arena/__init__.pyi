# Each name is loaded on first use, since most bring in numba, and one of them PettingZoo.
from . import sb3 as sb3
from .battlesnake.protocol import read_request as read_request
from .matches import match as match
from .parallel import parallel_env as parallel_env
from .players.champion import Champion as Champion
from .players.loading import NAMES as NAMES
from .players.loading import Player as Player
from .players.loading import load as load
from .players.native import Minimax as Minimax
from .replay import Replay as Replay
from .rules.board import Board as Board
from .rules.board import Cause as Cause
from .rules.board import State as State
from .rules.options import Options as Options
from .vector import States as States
from .vector import make_vec as make_vec
