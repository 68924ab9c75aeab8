"""What a game of the arena is: its options, boards and positions. Nothing here is compiled."""
