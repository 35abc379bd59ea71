package rankloop.scorer.inference;

import static rankloop.scorer.modelfile.Checks.require;

import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.ConcurrentLinkedDeque;
import rankloop.proto.Model;
import rankloop.proto.Network;
import rankloop.proto.Towers;
import rankloop.scorer.InvalidModelException;
import rankloop.scorer.features.Features;
import rankloop.scorer.kernels.Kernel;
import rankloop.scorer.kernels.Tile;
import rankloop.scorer.modelfile.Checks;
import rankloop.scorer.networks.DenseNetwork;
import rankloop.scorer.networks.FactorisationMachine;
import rankloop.scorer.trees.Forest;

/** Everything in a model file that makes a score, checked to fit together and to stay finite. */
public final class LoadedModel {
  static final int MAX_NETWORKS = 64;
  // Working memory for more rows than this is not kept.
  private static final int MAX_POOLED_ROWS = 1 << 16;

  public final Kernel kernel;
  public final Features features;
  public final Forest forest;
  /** The networks with one output, then the search's tower and the listing's, if it has towers. */
  public final List<DenseNetwork> networks = new ArrayList<>();
  public final boolean hasTowers;
  // Each is null if the model has none.
  public final FactorisationMachine factorisationMachine;
  public final DiversityPenalty diversity;
  /** The number of places in the input. */
  final int width;

  // One for each call at a time. The last one used is still in the cache.
  private final Deque<Workspace> pool = new ConcurrentLinkedDeque<>();

  public LoadedModel(Model model, Kernel kernel) throws InvalidModelException {
    this.kernel = kernel;
    hasTowers = model.hasTowers();
    require(model.getNetworksCount() > 0 || hasTowers || model.getTreesCount() > 0,
        "the model has no network, towers or tree");
    require(model.getNetworksCount() <= MAX_NETWORKS,
        "more than the limit of %d networks", MAX_NETWORKS);
    features = new Features(model, kernel);
    factorisationMachine = model.hasMachine()
        ? new FactorisationMachine(model.getMachine(), features.width) : null;
    int firstLeafPlace = features.width + (model.hasMachine() ? 1 : 0);
    forest = new Forest(model.getTreesList(), features, kernel, firstLeafPlace);
    width = Checks.inputWidth(forest.end);
    diversity = model.hasVariety() ? new DiversityPenalty(model.getVariety(), features) : null;

    double[] bounds = bounds();
    double score = forest.bound();
    List<DenseNetwork> read = new ArrayList<>();
    for (Network message : model.getNetworksList()) {
      String name = "network " + (read.size() + 1);
      var network = new DenseNetwork(message, kernel, bounds, false, name);
      require(network.outputs() == 1, "%s: expected 1 output, found %d", name, network.outputs());
      read.add(network);
      score += network.bounds[0];
    }
    networks.addAll(DenseNetwork.join(read));
    Checks.requireNoOverflow(
        "the sum of the parts", score + (hasTowers ? addTowers(model.getTowers(), bounds) : 0));
  }

  /** Returns a tile that is large enough for every part of this model. */
  public Tile newTile() {
    int widestLayer = networks.stream().mapToInt(DenseNetwork::widest).max().orElse(0);
    int unitSets = networks.stream().mapToInt(DenseNetwork::unitSets).max().orElse(0);
    return new Tile(forest.inputs.end(), features.categorical.size(), widestLayer,
        unitSets + (hasTowers ? 1 : 0), forest.inputs.words(), forest.subtreesAtOnce());
  }

  /**
   * Returns working memory for a call of so many rows. Hand it back with {@link #returnWorkspace}.
   */
  public Workspace borrowWorkspace(int rows) {
    Workspace last = rows > MAX_POOLED_ROWS ? null : pool.poll();
    if (last != null && last.capacity >= rows) {
      return last;
    }
    // Doubling spares a run of ever larger searches a new one each.
    return new Workspace(this, Math.max(rows, Math.min(MAX_POOLED_ROWS, 2 * rows)));
  }

  public void returnWorkspace(Workspace workspace) {
    if (workspace.capacity <= MAX_POOLED_ROWS) {
      pool.push(workspace);
    }
  }

  /** Returns the largest magnitude that each place in the input can have. */
  private double[] bounds() throws InvalidModelException {
    double[] bounds = new double[width];
    features.numeric.forEach(input -> input.writeBounds(bounds));
    features.categorical.forEach(input -> input.embedding.writeBounds(bounds));
    if (factorisationMachine != null) {
      factorisationMachine.writeBound(bounds);
    }
    forest.writeBounds(bounds);
    Checks.requireNoOverflow("the input", bounds);
    return bounds;
  }

  /** Returns the largest magnitude that the towers can add to a score. */
  private double addTowers(Towers towers, double[] bounds) throws InvalidModelException {
    var search = new DenseNetwork(towers.getSearch(), kernel, bounds, true, "the search's tower");
    var listing =
        new DenseNetwork(towers.getListing(), kernel, bounds, false, "the listing's tower");
    require(search.outputs() == listing.outputs(),
        "expected towers with equally many outputs, found %d and %d",
        search.outputs(), listing.outputs());
    networks.addAll(List.of(search, listing));
    double distance = 0;
    for (int i = 0; i < search.outputs(); i++) {
      distance += Math.pow(search.bounds[i] + listing.bounds[i], 2);
    }
    return distance;
  }
}
