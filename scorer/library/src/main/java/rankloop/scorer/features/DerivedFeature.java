package rankloop.scorer.features;

import static rankloop.scorer.modelfile.Checks.require;

import java.util.List;
import java.util.function.DoubleBinaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import rankloop.proto.Derived;
import rankloop.proto.Expression;
import rankloop.proto.Expression.Operation;
import rankloop.scorer.InvalidModelException;
import rankloop.scorer.values.ValueReader;

/** A numeric feature that is worked out from other numbers, as model.proto defines it. */
public final class DerivedFeature {
  public final int slot;
  final int[] sources;

  private final List<String> numbers;
  private final ValueReader reader;
  private final Term term;

  private interface Term {
    double of(float[][] numbers, int row);
  }

  /** Takes the names of all the numbers by slot, among which are those that it reads. */
  DerivedFeature(Derived message, List<String> numbers, ValueReader reader)
      throws InvalidModelException {
    this.numbers = numbers;
    this.reader = reader;
    slot = numbers.indexOf(message.getName());
    sources = leaves(message.getExpression())
        .mapToInt(leaf -> numbers.indexOf(leaf.getColumn())).toArray();
    require(sources.length > 0, "derived feature %s reads no column", message.getName());
    term = term(message.getExpression());
  }

  /** Returns the parts of an expression that read a column. */
  static Stream<Expression> leaves(Expression expression) {
    Operation operation = expression.getOperation();
    return operation == Operation.COLUMN || operation == Operation.TIME_PART ? Stream.of(expression)
        : expression.getOperandsList().stream().flatMap(DerivedFeature::leaves);
  }

  /** Returns the slots of all the numbers that it reads or writes. */
  public IntStream numberSlots() {
    return IntStream.concat(IntStream.of(slot), IntStream.of(sources));
  }

  void derive(Columns columns) {
    float[] values = columns.numbers()[slot];
    for (int row = 0; row < columns.size(); row++) {
      values[row] = (float) finite((float) term.of(columns.numbers(), row));
    }
  }

  private Term term(Expression expression) throws InvalidModelException {
    Operation operation = expression.getOperation();
    int count = switch (operation) {
      case CONSTANT, COLUMN, TIME_PART -> 0;
      case ABS, LOG -> 1;
      default -> 2;
    };
    require(operation != Operation.UNRECOGNIZED,
        "a derived feature has an operation that this scorer does not know; upgrade it");
    require(expression.getOperandsCount() == count, "expected %d operands of %s, found %d",
        count, operation, expression.getOperandsCount());
    if (count == 0) {
      return leaf(expression);
    }
    Term first = term(expression.getOperands(0));
    Term second = count == 1 ? (all, row) -> 0 : term(expression.getOperands(1));
    DoubleBinaryOperator apply = operator(operation);
    boolean fills = operation == Operation.COALESCE;
    return (all, row) -> {
      double x = first.of(all, row);
      double y = second.of(all, row);
      return fills || !Double.isNaN(x) && !Double.isNaN(y)
          ? finite(apply.applyAsDouble(x, y)) : Double.NaN;
    };
  }

  private Term leaf(Expression expression) {
    if (expression.getOperation() == Operation.CONSTANT) {
      double constant = finite(expression.getConstant());
      return (all, row) -> constant;
    }
    int source = numbers.indexOf(expression.getColumn());
    return (all, row) -> reader.isMissing(all[source][row]) ? Double.NaN : finite(all[source][row]);
  }

  private static DoubleBinaryOperator operator(Operation operation) {
    return switch (operation) {
      case ADD -> Double::sum;
      case SUBTRACT -> (x, y) -> x - y;
      case MULTIPLY -> (x, y) -> x * y;
      case DIVIDE -> (x, y) -> x / y;
      case MODULO -> (x, y) -> x - y * Math.floor(x / y);
      case LESS -> (x, y) -> flag(x < y);
      case AT_MOST -> (x, y) -> flag(x <= y);
      case GREATER -> (x, y) -> flag(x > y);
      case AT_LEAST -> (x, y) -> flag(x >= y);
      case EQUAL -> (x, y) -> flag(x == y);
      case UNEQUAL -> (x, y) -> flag(x != y);
      case MIN -> Math::min;
      case MAX -> Math::max;
      case COALESCE -> (x, y) -> Double.isNaN(x) ? y : x;
      case ABS -> (x, unused) -> Math.abs(x);
      case LOG -> (x, unused) -> Math.log(x);
      default -> throw new AssertionError(operation + " has no operands");
    };
  }

  private static double flag(boolean holds) {
    return holds ? 1 : 0;
  }

  private static double finite(double value) {
    return Double.isInfinite(value) ? Double.NaN : value;
  }
}
