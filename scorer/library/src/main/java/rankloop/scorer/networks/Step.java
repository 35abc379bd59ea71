package rankloop.scorer.networks;

import static rankloop.scorer.modelfile.Checks.MAX_WIDTH;
import static rankloop.scorer.modelfile.Checks.require;

import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import rankloop.proto.Activation;
import rankloop.proto.Scale;
import rankloop.scorer.InvalidModelException;
import rankloop.scorer.kernels.Kernel;
import rankloop.scorer.kernels.Tile;
import rankloop.scorer.modelfile.Matrices;

/**
 * What a network does after its first layer, one operation at a time: see Step in model.proto.
 *
 * @param bounds the largest magnitude that each of its units can have
 * @param weights how many multiplications its matrix takes for a row, if it has one
 */
record Step(Operation operation, double[] bounds, long weights) {
  /** Reads one set of a tile's units, or two, and writes another. */
  interface Operation {
    void apply(float[] first, float[] second, float[] out, Tile tile);
  }

  /** Reads a step, given the bounds of each of its sources. */
  static Step of(rankloop.proto.Step step, List<double[]> sources, Kernel kernel, String name)
      throws InvalidModelException {
    int expected = step.hasMerge() ? 2 : 1;
    require(sources.size() == expected,
        "%s: expected %d sources, found %d", name, expected, sources.size());
    double[] source = sources.get(0);
    return switch (step.getOperationCase()) {
      case DENSE ->
          dense(new DenseLayer(step.getDense(), source.length, name), source, kernel, false);
      case ACTIVATION -> activation(step.getActivation(), source, name);
      case SCALE -> scale(step.getScale(), source, name);
      case STANDARDISE -> standardise(step.getStandardise(), source.length, name);
      case MERGE -> switch (step.getMerge()) {
        case ADD -> add(source, sources.get(1), name);
        case MULTIPLY -> multiply(source, sources.get(1), name);
        case CONCATENATE -> concatenate(source, sources.get(1), name);
        default -> throw new InvalidModelException(name + ": an unknown merge");
      };
      default -> throw new InvalidModelException(name + ": an unknown operation");
    };
  }

  /** The kernel can apply a ReLU to the inputs as it reads them, which costs nothing. */
  static Step dense(DenseLayer layer, double[] source, Kernel kernel, boolean relu) {
    var product = kernel.product(layer.weights, IntStream.range(0, source.length).toArray(), relu);
    float[] bias = layer.bias;
    return new Step((x, none, out, tile) -> product.apply(x, bias, out, tile),
        layer.bounds(source), (long) source.length * bias.length);
  }

  private static Step activation(Activation message, double[] source, String name)
      throws InvalidModelException {
    var function = new ActivationFunction(message, name);
    return new Step((x, none, out, tile) -> {
      for (int unit = 0; unit < source.length; unit++) {
        function.apply(x, out, Tile.at(unit), Tile.at(unit) + tile.count);
      }
    }, Arrays.stream(source).map(function::bound).toArray(), 0);
  }

  private static Step scale(Scale message, double[] source, String name)
      throws InvalidModelException {
    float[] factors = Matrices.finite(message.getFactorsList(), name + ": a factor");
    float[] offsets = Matrices.finite(message.getOffsetsList(), name + ": an offset");
    require(factors.length == source.length && offsets.length == source.length,
        "%s: expected %d factors and offsets", name, source.length);
    double[] bounds = new double[source.length];
    Arrays.setAll(bounds, unit -> source[unit] * Math.abs(factors[unit]) + Math.abs(offsets[unit]));
    return new Step((x, none, out, tile) -> {
      for (int unit = 0; unit < factors.length; unit++) {
        for (int at = Tile.at(unit), end = at + tile.count; at < end; at++) {
          out[at] = x[at] * factors[unit] + offsets[unit];
        }
      }
    }, bounds, 0);
  }

  private static Step standardise(float epsilon, int width, String name)
      throws InvalidModelException {
    require(epsilon > 0 && Float.isFinite(epsilon), "%s: epsilon must be above 0", name);
    double[] bounds = new double[width];
    Arrays.fill(bounds, Math.sqrt(width));
    return new Step((x, none, out, tile) -> {
      for (int row = 0; row < tile.count; row++) {
        standardiseRow(x, out, row, width, epsilon);
      }
    }, bounds, 0);
  }

  /** In doubles, since the square of a finite float may overflow. */
  private static void standardiseRow(float[] x, float[] out, int row, int width, float epsilon) {
    double sum = 0;
    for (int unit = 0; unit < width; unit++) {
      sum += x[Tile.at(unit) + row];
    }
    double mean = sum / width;
    double squares = 0;
    for (int unit = 0; unit < width; unit++) {
      double gap = x[Tile.at(unit) + row] - mean;
      squares += gap * gap;
    }
    double factor = 1 / Math.sqrt(squares / width + epsilon);
    for (int unit = 0; unit < width; unit++) {
      out[Tile.at(unit) + row] = (float) ((x[Tile.at(unit) + row] - mean) * factor);
    }
  }

  /** Takes as many units as there are bounds, from {@code first} on. */
  static Step slice(int first, double[] bounds) {
    return new Step((x, none, out, tile) ->
        System.arraycopy(x, Tile.at(first), out, 0, Tile.at(bounds.length)), bounds, 0);
  }

  static Step add(double[] first, double[] second, String name) throws InvalidModelException {
    double[] bounds = new double[commonWidth(first, second, name)];
    Arrays.setAll(bounds, unit -> first[unit] + second[unit]);
    return new Step((x, y, out, tile) -> {
      for (int unit = 0; unit < bounds.length; unit++) {
        for (int at = Tile.at(unit), end = at + tile.count; at < end; at++) {
          out[at] = x[at] + y[at];
        }
      }
    }, bounds, 0);
  }

  private static Step multiply(double[] first, double[] second, String name)
      throws InvalidModelException {
    double[] bounds = new double[commonWidth(first, second, name)];
    Arrays.setAll(bounds, unit -> first[unit] * second[unit]);
    return new Step((x, y, out, tile) -> {
      for (int unit = 0; unit < bounds.length; unit++) {
        for (int at = Tile.at(unit), end = at + tile.count; at < end; at++) {
          out[at] = x[at] * y[at];
        }
      }
    }, bounds, 0);
  }

  private static Step concatenate(double[] first, double[] second, String name)
      throws InvalidModelException {
    double[] bounds = Arrays.copyOf(first, first.length + second.length);
    require(bounds.length <= MAX_WIDTH, "%s: more than the limit of %d units", name, MAX_WIDTH);
    System.arraycopy(second, 0, bounds, first.length, second.length);
    return new Step((x, y, out, tile) -> {
      System.arraycopy(x, 0, out, 0, Tile.at(first.length));
      System.arraycopy(y, 0, out, Tile.at(first.length), Tile.at(second.length));
    }, bounds, 0);
  }

  private static int commonWidth(double[] first, double[] second, String name)
      throws InvalidModelException {
    require(first.length == second.length,
        "%s: expected sources of one width, found %d and %d", name, first.length, second.length);
    return first.length;
  }
}
