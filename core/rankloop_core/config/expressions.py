"""The one parser of `[features.derived]`. Training and scorers get only the tree that it makes."""

import ast
import math
import re
from collections.abc import Callable, Iterator

from rankloop_core.proto.model_pb2 import Expression

MAX_DEPTH = 32
TIME_PARTS = ("hour", "weekday", "month", "days")

_OPERATORS = {
    ast.Add: Expression.ADD,
    ast.Sub: Expression.SUBTRACT,
    ast.Mult: Expression.MULTIPLY,
    ast.Div: Expression.DIVIDE,
    ast.Mod: Expression.MODULO,
    ast.Lt: Expression.LESS,
    ast.LtE: Expression.AT_MOST,
    ast.Gt: Expression.GREATER,
    ast.GtE: Expression.AT_LEAST,
    ast.Eq: Expression.EQUAL,
    ast.NotEq: Expression.UNEQUAL,
}
_OF_ONE = {"abs": Expression.ABS, "log": Expression.LOG}
_OF_TWO = {"min": Expression.MIN, "max": Expression.MAX, "coalesce": Expression.COALESCE}
_ALLOWED = (
    "An expression has numbers, columns, + - * / %, one comparison at a time, "
    f"{', '.join(f'{name}(x)' for name in _OF_ONE)}, "
    f"{', '.join(f'{name}(x, y)' for name in _OF_TWO)}, "
    f'{", ".join(f"{name}(COLUMN)" for name in TIME_PARTS)} and column("any name")'
)


def parse(text: str, spelt: Callable[[str], str] = str) -> Expression:
    """The tree of a Python expression, which is never run. `spelt` respells each column's name.

    >>> list(inputs_of(parse('price / max(nights, 1) + hour(column("seen at"))')))
    ['price', 'nights', 'hour(seen at)']
    """
    try:
        tree = _Reader(spelt).read(ast.parse(text.strip(), mode="eval").body, MAX_DEPTH)
    except (SyntaxError, RecursionError, MemoryError, OverflowError):
        raise ValueError(f'"{text}" cannot be read. {_ALLOWED}') from None
    if not any(inputs_of(tree)):
        raise ValueError(f'"{text}" names no column')
    return tree


def inputs_of(expression: Expression) -> Iterator[str]:
    """The numeric columns that it reads. A part of a time is one, named like `hour(COLUMN)`."""
    if expression.operation in (Expression.COLUMN, Expression.TIME_PART):
        yield expression.column
    for operand in expression.operands:
        yield from inputs_of(operand)


def time_part(name: str) -> tuple[str, str] | None:
    """The column of times and the part, if the input is a part of a time.

    >>> time_part("hour(check_in)"), time_part("price")
    (('check_in', 'hour'), None)
    """
    found = re.fullmatch(rf"({'|'.join(TIME_PARTS)})\((.+)\)", name, re.DOTALL)
    return (found[2], found[1]) if found else None


class _Reader:
    def __init__(self, spelt: Callable[[str], str]) -> None:
        self._spelt = spelt

    def read(self, node: ast.expr, room: int) -> Expression:
        def of(operation: "Expression.Operation", *operands: ast.expr) -> Expression:
            return Expression(
                operation=operation, operands=[self.read(each, room - 1) for each in operands]
            )

        if not room:
            raise ValueError(f"the expression is nested more than {MAX_DEPTH} deep")
        if name := _column(node):
            return Expression(operation=Expression.COLUMN, column=self._spelt(name))
        match node:
            case ast.Constant(int(number) | float(number)) if math.isfinite(number):
                return Expression(operation=Expression.CONSTANT, constant=float(number))
            case ast.UnaryOp(ast.USub(), x):
                return of(Expression.SUBTRACT, ast.Constant(0), x)
            case ast.BinOp(x, sign, y) | ast.Compare(x, [sign], [y]) if type(sign) in _OPERATORS:
                return of(_OPERATORS[type(sign)], x, y)
            case ast.Call(ast.Name(function), [x], []) if function in _OF_ONE:
                return of(_OF_ONE[function], x)
            case ast.Call(ast.Name(function), [x, y], []) if function in _OF_TWO:
                return of(_OF_TWO[function], x, y)
            case ast.Call(ast.Name(part), [x], []) if part in TIME_PARTS and (name := _column(x)):
                column = f"{part}({self._spelt(name)})"
                return Expression(operation=Expression.TIME_PART, column=column)
        raise ValueError(f'"{ast.unparse(node)}" is not supported. {_ALLOWED}')


def _column(node: ast.expr) -> str | None:
    match node:
        case ast.Name(name):
            return name
        case ast.Attribute(outer, name) if prefix := _column(outer):
            return f"{prefix}.{name}"
        case ast.Call(ast.Name("column"), [ast.Constant(str(name))], []):
            return name.strip()
    return None
