"""A second simulated marketplace: activities with categories, time slots and seats."""
