import os

import pytest

os.environ["JAX_NUM_CPU_DEVICES"] = "2"  # it counts when JAX is first imported


@pytest.fixture
def quick_compiles():
    """Most of these tests' time is XLA's. Those without this fixture run the optimised code."""
    jax = pytest.importorskip("jax")
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)
