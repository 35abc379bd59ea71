"""From a team's own logs to a config that runs: `rankloop init` and `rankloop doctor`."""
