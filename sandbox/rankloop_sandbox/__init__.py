"""A simulated marketplace with known truth, behind the demo and the tests."""
