"""Is all well? `rankloop status`, the watch DAG and the status page all get their answer here."""
