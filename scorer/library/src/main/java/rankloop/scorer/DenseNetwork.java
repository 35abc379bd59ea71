package rankloop.scorer;

import static rankloop.scorer.InvalidModelException.require;

import java.util.Arrays;
import java.util.stream.IntStream;
import rankloop.proto.Network;

/** A network's layers, checked. {@link SplitNetwork} runs them. */
final class DenseNetwork {
  static final int MAX_LAYERS = 64;

  /** The places that the first layer takes. */
  final int[] inputs;
  final DenseLayer[] layers;
  /** The largest magnitude that each output can have. */
  final double[] limits;

  DenseNetwork(Network network, double[] placeLimits, boolean mayTakeNothing, String name)
      throws InvalidModelException {
    int count = network.getLayersCount();
    require(count >= 1 && count <= MAX_LAYERS,
        "%s: expected 1 to %d layers, found %d", name, MAX_LAYERS, count);
    boolean takesNothing = mayTakeNothing && network.getLayers(0).getWeights().getRows() == 0;
    inputs = network.getInputsCount() == 0 && !takesNothing
        ? IntStream.range(0, placeLimits.length).toArray()
        : Matrices.rising(network.getInputsList(), placeLimits.length, name + ": the inputs");
    require(inputs.length > 0 || takesNothing, "%s has no inputs", name);
    layers = new DenseLayer[count];
    double[] reached = Arrays.stream(inputs).mapToDouble(place -> placeLimits[place]).toArray();
    for (int i = 0; i < count; i++) {
      String layer = name + ", layer " + (i + 1);
      layers[i] = new DenseLayer(network.getLayers(i), reached.length, layer);
      reached = layers[i].limits(reached);
      Matrices.requireNoOverflow(layer, reached);
    }
    limits = reached;
  }

  int outputs() {
    return limits.length;
  }

  int widest() {
    return Arrays.stream(layers).mapToInt(layer -> layer.bias.length)
        .reduce(inputs.length, Math::max);
  }
}
