"""The statistics of online experiments. Values in, a result out; no I/O."""
