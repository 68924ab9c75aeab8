"""The compiled game. Compiled code checks no bounds, so only `games` and `game` call it."""
