"""A team's own network and guard."""

from keras import KerasTensor, layers

from rankloop_model.networks.layers import Cross
from rankloop_validation.gate.guards import Case, Guard


def cross_network(inputs: KerasTensor) -> KerasTensor:
    """DCN-V2 in its parallel form: two cross layers beside a perceptron."""
    crossed = Cross(rank=4)(inputs, Cross()(inputs))
    deep = layers.LayerNormalization()(layers.Dense(32, "gelu")(inputs))
    return layers.Concatenate()([crossed, deep])


def well_rated(case: Case) -> Guard:
    """Rejects a candidate whose top three are rated over 0.1 below the baseline's."""
    rows = case.rows
    ours = rows.rating[rows.candidate_rank <= 3].mean()
    theirs = rows.rating[rows.baseline_rank <= 3].mean()
    outcome = "passed" if ours >= theirs - 0.1 else "failed"
    finding = f"Its top 3 are rated {ours:.2f}, and those of {case.baseline} {theirs:.2f}."
    return Guard(name="ratings", outcome=outcome, finding=finding)
