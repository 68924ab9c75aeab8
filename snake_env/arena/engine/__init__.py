"""The compiled arena. `turns.py` is the one copy of Battlesnake's rules."""
