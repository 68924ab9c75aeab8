"""Several snakes under Battlesnake's rules. docs/arena.md is the manual."""

import lazy_loader as _lazy_loader

__getattr__, __dir__, __all__ = _lazy_loader.attach_stub(__name__, __file__)  # see __init__.pyi
