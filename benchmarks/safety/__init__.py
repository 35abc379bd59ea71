"""How often the checks and the gate catch what hurts, and how often they stop what does not."""
