"""bench-train on a machine that has a GPU, JAX and nothing else."""
