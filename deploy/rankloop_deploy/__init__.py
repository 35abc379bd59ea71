"""The registry's only writer, and the launcher of the Java scorer."""
