"""The signals' stages within `rankloop run`. Each is imported only if the config uses it."""

import logging

from rankloop_core.config.signals import personal_features, uses_coview
from rankloop_core.runs import Run
from rankloop_core.store import Store

log = logging.getLogger(__name__)


def before_build(store: Store, run: Run) -> None:
    if uses_coview(run.recipe.features):
        from rankloop_tasks.signals.coview import coview

        log.info("coview   %s", coview(store, run))
    if personal_features(run.recipe.features):
        from rankloop_tasks.signals.history import history

        log.info("history  %s", history(store, run))


def after_check(store: Store, run: Run) -> None:
    if run.recipe.signals.pricing:
        from rankloop_tasks.signals.price import price

        log.info("price    %s", price(store, run))
