"""Games on a screen: played by a person, by a player, or from a replay."""
