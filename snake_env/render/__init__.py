"""Boards as pictures and text, and the screens that show them."""
