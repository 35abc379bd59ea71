"""The paper's final network: two hidden layers and LambdaRank."""

from rankloop_model.kinds import Kind
from rankloop_model.training.networks import train_networks


def kind(searches: int) -> Kind:
    return Kind(train_networks, hidden=(127, 83), loss="lambdarank")
