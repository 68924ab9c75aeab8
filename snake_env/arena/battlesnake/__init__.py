"""Battlesnake's HTTP API and its game files: reading and writing its JSON, a client, a server."""
