"""Hamiltonian cycles: finding them, and finding quick routes that end on one."""
