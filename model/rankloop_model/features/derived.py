"""Works out the derived features, as model.proto defines them."""

from collections.abc import Callable, Iterable

import numpy as np

from rankloop_core.arrays import Floats
from rankloop_core.proto.model_pb2 import Derived, Expression
from rankloop_core.rows import Columns

_OPERATIONS: dict[int, Callable[..., Floats]] = {
    Expression.ADD: np.add,
    Expression.SUBTRACT: np.subtract,
    Expression.MULTIPLY: np.multiply,
    Expression.DIVIDE: np.divide,
    Expression.MODULO: lambda x, y: x - y * np.floor(x / y),
    Expression.LESS: np.less,
    Expression.AT_MOST: np.less_equal,
    Expression.GREATER: np.greater,
    Expression.AT_LEAST: np.greater_equal,
    Expression.EQUAL: np.equal,
    Expression.UNEQUAL: np.not_equal,
    Expression.MIN: np.minimum,
    Expression.MAX: np.maximum,
    Expression.ABS: np.abs,
    Expression.LOG: np.log,
}


def with_derived(derived: Iterable[Derived], columns: Columns) -> Columns:
    """The columns and each derived feature. Sentinels must be NaN already."""
    with np.errstate(all="ignore"):
        added = {each.name: _value(each.expression, columns).astype(np.float32) for each in derived}
    return {**columns, **{name: np.where(np.isinf(x), np.nan, x) for name, x in added.items()}}


def _value(expression: Expression, columns: Columns) -> Floats:
    operands = [_value(operand, columns) for operand in expression.operands]
    match expression.operation:
        case Expression.CONSTANT:
            value = np.array(expression.constant)
        case Expression.COLUMN | Expression.TIME_PART:
            value = np.asarray(columns[expression.column], np.float64)
        case Expression.COALESCE:
            value = np.where(np.isnan(operands[0]), operands[1], operands[0])
        case operation:
            missing = np.isnan(operands[0]) | np.isnan(operands[-1])
            value = np.where(missing, np.nan, _OPERATIONS[operation](*operands))
    return np.where(np.isinf(value), np.nan, value)
