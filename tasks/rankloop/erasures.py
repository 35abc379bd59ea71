"""Lets `erase` run beside a stage, which may write what it read before the guest was taken out."""

from collections.abc import Iterator
from contextlib import contextmanager

from rankloop_core.config import Config
from rankloop_core.errors import RankloopError
from rankloop_core.records.erasures import Erased, read_erased
from rankloop_core.store import Store


@contextmanager
def beside_erasures(store: Store, config: Config, needed_later: bool = False) -> Iterator[None]:
    """Clears up after the work if an erasure came meanwhile. It costs two reads if none did.

    Work whose partitions are `needed_later` then fails, so that it is tried again.
    """
    before = read_erased(store)
    try:
        yield
    except Exception as error:
        if _cleared_up(store, config, before):
            raise _interrupted() from error
        raise
    if _cleared_up(store, config, before) and needed_later:
        raise _interrupted()


def _cleared_up(store: Store, config: Config, before: Erased) -> bool:
    """Whether there was an erasure."""
    if read_erased(store).rounds == before.rounds:
        return False
    from rankloop_tasks.commands.erase import clear_up

    clear_up(store, config, before.rebuilt_from)
    return True


def _interrupted() -> RankloopError:
    return RankloopError(
        "Guests were erased meanwhile, which deletes the data of their days. Run or clear "
        '"extract", which makes it again without them.',
        code="erased",
    )
