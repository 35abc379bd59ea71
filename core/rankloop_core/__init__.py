"""What every part of rankloop shares: config, store, stored records, NDCG and errors."""

import os

# NumPy's and SciPy's OpenBLAS read this as they load. By default, idle threads spin for 2^26
# cycles after each product, which doubles the processor time of a small training.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
