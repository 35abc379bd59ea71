"""What a kind of model is given to train with."""

from dataclasses import dataclass

from rankloop_core.config.metric import USUAL_METRIC, Metric
from rankloop_core.config.model import ModelSettings
from rankloop_core.proto import model_pb2 as pb
from rankloop_model.data.training_set import TrainingSet
from rankloop_model.features.inputs import POSITION, Input
from rankloop_model.training.runtime import Devices


@dataclass(frozen=True)
class TrainingInputs:
    data: TrainingSet
    settings: ModelSettings
    """With the kind's defaults filled in."""
    devices: Devices
    parent: pb.Model | None = None
    """The model whose weights a warm start begins from."""
    metric: Metric = USUAL_METRIC

    @property
    def dense_inputs(self) -> list[Input]:
        """What the columns of a network's dense input are, in training."""
        return self.data.dense + [POSITION] * bool(self.settings.position)
