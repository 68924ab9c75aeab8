"""The one shell under the envs and batches of both games."""
