"""Battlesnake's HTTP API: its JSON, and a server that answers it."""
