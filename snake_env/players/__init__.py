"""From whatever a user names to something that plays. It knows no shipped player's insides.

To read it, go from `entrant` and `submission` through `adapters` to `seat` and `isolation`.
"""
