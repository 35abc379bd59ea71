package rankloop.scorer;

import static rankloop.scorer.InvalidModelException.require;

import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.ConcurrentLinkedDeque;
import rankloop.proto.Model;
import rankloop.proto.Network;
import rankloop.proto.Towers;

/** Everything in a model file that makes a score, checked to fit together and to stay finite. */
final class Parts {
  static final int MAX_NETWORKS = 64;
  // Working memory for more rows than this is not kept.
  private static final int MAX_SPARE_ROWS = 1 << 16;

  final Kernel kernel;
  final Features features;
  final Forest forest;
  /** The networks with one output, then the search's tower and the listing's, if it has towers. */
  final List<DenseNetwork> networks = new ArrayList<>();
  final boolean hasTowers;
  // Each is null if the model has none.
  final FactorisationMachine machine;
  final VarietyPenalty variety;
  /** The number of places in the input. */
  final int width;

  // One for each call at a time. The last one used is still in the cache.
  private final Deque<Workspace> spare = new ConcurrentLinkedDeque<>();

  Parts(Model model, Kernel kernel) throws InvalidModelException {
    this.kernel = kernel;
    hasTowers = model.hasTowers();
    require(model.getNetworksCount() > 0 || hasTowers || model.getTreesCount() > 0,
        "the model has no network, towers or tree");
    require(model.getNetworksCount() <= MAX_NETWORKS,
        "more than the limit of %d networks", MAX_NETWORKS);
    features = new Features(model, kernel);
    machine = model.hasMachine()
        ? new FactorisationMachine(model.getMachine(), features.width) : null;
    forest = new Forest(model.getTreesList(), features, features.width + (machine == null ? 0 : 1));
    width = Features.withinLimit(forest.end);
    variety = model.hasVariety() ? new VarietyPenalty(model.getVariety(), features) : null;

    double[] limits = limits();
    double score = forest.limit();
    for (Network network : model.getNetworksList()) {
      score += addNetwork(network, limits);
    }
    Matrices.requireNoOverflow(
        "the sum of the parts", score + (hasTowers ? addTowers(model.getTowers(), limits) : 0));
  }

  int widestLayer() {
    return networks.stream().mapToInt(DenseNetwork::widest).max().orElse(0);
  }

  /** Returns working memory for a call of so many rows. Hand it back with {@link #keep}. */
  Workspace workspace(int rows) {
    Workspace last = rows > MAX_SPARE_ROWS ? null : spare.poll();
    if (last != null && last.capacity >= rows) {
      return last;
    }
    // Doubling spares a run of ever larger searches a new one each.
    return new Workspace(this, Math.max(rows, Math.min(MAX_SPARE_ROWS, 2 * rows)));
  }

  void keep(Workspace workspace) {
    if (workspace.capacity <= MAX_SPARE_ROWS) {
      spare.push(workspace);
    }
  }

  /** Returns the largest magnitude that each place in the input can have. */
  private double[] limits() throws InvalidModelException {
    double[] limits = new double[width];
    features.numeric.forEach(input -> input.writeLimits(limits));
    features.categorical.forEach(input -> input.embedding.writeLimits(limits));
    if (machine != null) {
      machine.writeLimit(limits);
    }
    forest.writeLimits(limits);
    Matrices.requireNoOverflow("the input", limits);
    return limits;
  }

  /** Returns the largest magnitude that the network can add to a score. */
  private double addNetwork(Network message, double[] limits) throws InvalidModelException {
    String name = "network " + (networks.size() + 1);
    var network = new DenseNetwork(message, kernel, limits, false, name);
    require(network.outputs() == 1, "%s: expected 1 output, found %d", name, network.outputs());
    networks.add(network);
    return network.limits[0];
  }

  /** Returns the largest magnitude that the towers can add to a score. */
  private double addTowers(Towers towers, double[] limits) throws InvalidModelException {
    var search = new DenseNetwork(towers.getSearch(), kernel, limits, true, "the search's tower");
    var listing =
        new DenseNetwork(towers.getListing(), kernel, limits, false, "the listing's tower");
    require(search.outputs() == listing.outputs(),
        "expected towers with equally many outputs, found %d and %d",
        search.outputs(), listing.outputs());
    networks.addAll(List.of(search, listing));
    double distance = 0;
    for (int i = 0; i < search.outputs(); i++) {
      distance += Math.pow(search.limits[i] + listing.limits[i], 2);
    }
    return distance;
  }
}
