"""How this package uses numba: jit, its cache, threads and random streams. It knows no game."""
