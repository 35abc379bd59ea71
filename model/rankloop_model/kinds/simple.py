"""The paper's first network: one hidden layer, and the trees' squared loss."""

from rankloop_model.kinds import Kind
from rankloop_model.training.networks import train_networks


def kind(searches: int) -> Kind:
    return Kind(train_networks, hidden=(32,), loss="squared")
