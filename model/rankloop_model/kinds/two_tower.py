"""A tower for the search and one for the listing. A host works a listing's vector out once."""

from collections.abc import Callable

from rankloop_model.features.inputs import POSITION, Input
from rankloop_model.kinds import Kind
from rankloop_model.networks.architectures import Architecture, Network, TwoTowers, mlp, with_head
from rankloop_model.networks.trained import TrainedTowers
from rankloop_model.training.inputs import TrainingInputs
from rankloop_model.training.named import architecture_of
from rankloop_model.training.networks import ensemble_of, fit, input_vector

_VECTOR_WIDTH = 32


def kind(searches: int) -> Kind:
    return Kind(train, hidden=(127, 83), loss="lambdarank")


def train(given: TrainingInputs) -> TrainedTowers:
    """A feature that never differs within a search goes to the search's tower."""

    def of_listing(each: Input) -> bool:
        return each == POSITION or each.name in given.data.statistics.varying

    def tower(wanted: Callable[[Input], bool], layers: Architecture) -> Network:
        return Network(input_vector(given, wanted), with_head(layers, _VECTOR_WIDTH))

    def towers() -> TwoTowers:
        search = tower(lambda each: not of_listing(each), mlp(given.settings.hidden or ()))
        return TwoTowers(search, tower(of_listing, architecture_of(given.settings)))

    ensemble = ensemble_of(given, towers)
    return TrainedTowers(ensemble, fit(given, ensemble), given)
