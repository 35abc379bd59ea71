"""The simple network with a loss on pairs, weighted by what they do to NDCG."""

from rankloop_model.kinds import Kind
from rankloop_model.training.networks import train_networks


def kind(searches: int) -> Kind:
    return Kind(train_networks, hidden=(32,), loss="lambdarank")
