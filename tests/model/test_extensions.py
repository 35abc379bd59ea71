"""A team's own network, loss and kind, from a package outside the checkout."""

import numpy as np
import pytest
from pydantic import ValidationError

from rankloop_core.config.model import ModelSettings
from rankloop_core.errors import UsageError
from rankloop_core.ndcg import ndcg
from rankloop_deploy.batch import java_scorer
from rankloop_model.export.model_file import matrix_of
from rankloop_model.export.reference import keras_scorer
from rankloop_model.training.named import try_extensions
from rankloop_tasks.commands.doctor import _config, _tried

OURS = """
import keras
from keras import layers, ops
from rankloop_model.kinds import Kind
from rankloop_model.training.networks import train_networks

def network(inputs):
    values = layers.Dense(8, kernel_regularizer=keras.regularizers.L2(1e-3))(inputs)
    values = ops.gelu(layers.BatchNormalization(momentum=0.9, center=False)(values))
    return layers.Dense(1, kernel_constraint="non_neg")(layers.Dropout(0.1)(values))

class Pairwise(keras.losses.Loss):
    def call(self, targets, scores):
        pairs = (targets[:, :, None] > targets[:, None, :]) & (targets[:, None, :] >= 0)
        losses = ops.where(pairs, ops.softplus(scores[:, None, :] - scores[:, :, None]), 0)
        return ops.sum(losses, (1, 2)) / ops.sum(ops.cast(pairs, "float32"), (1, 2))

def kind(searches):
    return Kind(train_networks, members=2)

def attention(inputs):
    return layers.Softmax(name="attention")(inputs)

def one_number(targets, scores):
    return ops.sum(scores)

def forgetful(inputs):
    layers.Dense(1)(inputs)

shared = keras.Sequential([layers.Dense(4)])
"""


def test_a_teams_kind_network_and_loss_learn_and_reach_java(bench, install):
    install(models=OURS)
    names = {"kind": "kind", "network": "network", "loss": "Pairwise"}
    model = bench.train(**{key: f"our_ranking.models:{name}" for key, name in names.items()})
    rows, grades = bench.unseen()
    # Java refuses a file whose self-test, Keras's own scores, it cannot reproduce.
    with java_scorer(model.SerializeToString()) as java:
        scores = java(rows)
    assert scores == pytest.approx(keras_scorer(model)(rows), abs=1e-4)
    chance, ours = (np.nanmean(ndcg(rows.search, grades, each)) for each in (0 * grades, scores))
    assert ours > chance + 0.05
    assert (model.format, len(model.networks)) == (4, 2)
    assert model.networks[0].layers != model.networks[1].layers
    assert matrix_of(model.networks[0].steps[-2].dense.weights).min() >= 0
    # Batch normalisation has learnt its statistics: it begins with offsets of 0.
    assert np.abs(model.networks[0].steps[0].scale.offsets).max() > 0.01


@pytest.mark.parametrize(
    ("setting", "name", "cause"),
    [
        ("network", "attention", r'the layer "attention" \(Softmax\), which hosts cannot score'),
        ("network", "forgetful", "returned None"),
        ("network", "shared", "new layers in each call"),
        ("network", "one_number", "failed: TypeError"),
        ("loss", "one_number", "a loss for each search"),
        ("loss", "network", "failed: TypeError"),
    ],
)
def test_what_cannot_work_is_refused_with_its_name_and_the_cause(install, setting, name, cause):
    install(models=OURS)
    with pytest.raises(UsageError, match=f'"our_ranking.models:{name}" .*{cause}'):
        try_extensions(ModelSettings(**{setting: f"our_ranking.models:{name}"}))


@pytest.mark.parametrize(
    "settings",
    [{"kind": "gbdt"}, {"hidden": [4]}, {"dropout": 0.1}, {"warm_start": True}, {"loss": "hinge"}],
)
def test_a_setting_that_a_teams_network_would_ignore_is_refused(settings):
    with pytest.raises(ValidationError):
        ModelSettings(network="ours:network", **settings)


def test_doctor_names_a_layer_that_hosts_cannot_score(site, install):
    install(models=OURS)
    site.configure(model={"hidden": None, "network": "our_ranking.models:attention"})
    found = _tried("config", lambda: _config(site.config_file))
    assert (found.status, found.exit_status) == ("failed", 2)
    assert '"attention" (Softmax)' in found.message
