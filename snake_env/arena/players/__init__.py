"""Players for the arena. `loading.py` finds them by name."""
