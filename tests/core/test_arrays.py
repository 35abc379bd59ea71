import gc
import io
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from rankloop_core.arrays import unpacked


def test_threads_that_give_way_inside_the_parser_read_arrays_whole():
    archive = io.BytesIO()
    np.savez(archive, values=np.arange(3))

    def read(depth):
        if depth:  # the parser goes wrong between stacks of different depths
            return read(depth - 1)
        return list(unpacked(archive.getvalue())["values"])

    def give_way(*_):
        time.sleep(1e-5)

    threshold = gc.get_threshold()
    gc.callbacks.append(give_way)
    gc.set_threshold(5, 1_000_000)
    try:
        with ThreadPoolExecutor(4) as pool:
            found = list(pool.map(read, range(40)))
    finally:
        gc.callbacks.remove(give_way)
        gc.set_threshold(*threshold)
    assert found == [[0, 1, 2]] * 40
