package rankloop.scorer.networks;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;
import static rankloop.scorer.modelfile.Checks.require;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.TreeMap;
import java.util.stream.IntStream;
import rankloop.proto.Network;
import rankloop.scorer.InvalidModelException;
import rankloop.scorer.kernels.Kernel;
import rankloop.scorer.kernels.Tile;
import rankloop.scorer.modelfile.Checks;
import rankloop.scorer.modelfile.Matrices;

/**
 * A network's layers and steps, checked. It runs all but the first layer, which is
 * {@link PrecomputedNetwork}'s. Value 0 is that layer's sums, and each step makes the next value.
 */
public final class DenseNetwork {
  static final int MAX_LAYERS = 64;
  static final int MAX_STEPS = 512;
  // With the limit on a layer's width, it bounds a call's working memory.
  static final int MAX_LIVE_VALUES = 32;
  // Members each have their own embeddings, so a joined layer is larger than all of theirs.
  private static final int MAX_JOINED_WEIGHTS = 1 << 22;
  private static final String SUM = "the sum of the parts";

  /** The places that the first layer takes. */
  final int[] inputs;
  final DenseLayer first;
  /** The largest magnitude that each output can have. */
  public final double[] bounds;

  private final List<Step> steps = new ArrayList<>();
  // For each step, the one or two values that it reads.
  private final List<int[]> sources = new ArrayList<>();
  private final double[] firstBounds;
  // For each value, which of a tile's sets of units holds it.
  private final int[] held;

  /**
   * Reads a network, given the largest magnitude of each place. Only a search's tower may take no
   * inputs.
   */
  public DenseNetwork(Network network, Kernel kernel, double[] placeBounds, boolean mayTakeNothing,
      String name) throws InvalidModelException {
    int count = network.getLayersCount();
    require(count >= 1 && count <= MAX_LAYERS,
        "%s: expected 1 to %d layers, found %d", name, MAX_LAYERS, count);
    require(network.getStepsCount() <= MAX_STEPS,
        "%s: more than the limit of %d steps", name, MAX_STEPS);
    boolean takesNothing = mayTakeNothing && network.getLayers(0).getWeights().getRows() == 0;
    inputs = network.getInputsCount() == 0 && !takesNothing
        ? IntStream.range(0, placeBounds.length).toArray()
        : Matrices.rising(network.getInputsList(), placeBounds.length, name + ": the inputs");
    require(inputs.length > 0 || takesNothing, "%s has no inputs", name);
    first = new DenseLayer(network.getLayers(0), inputs.length, name + ", layer 1");
    firstBounds = first.bounds(Arrays.stream(inputs).mapToDouble(at -> placeBounds[at]).toArray());
    Checks.requireNoOverflow(name + ", layer 1", firstBounds);
    for (int i = 1; i < count; i++) {
      String label = name + ", layer " + (i + 1);
      var layer = new DenseLayer(network.getLayers(i), boundsOf(i - 1).length, label);
      add(Step.dense(layer, boundsOf(i - 1), kernel, true), new int[] {i - 1}, label);
    }
    for (int i = 0; i < network.getStepsCount(); i++) {
      read(network.getSteps(i), kernel, name + ", step " + (i + 1));
    }
    bounds = boundsOf(steps.size());
    held = allocate();
    require(unitSets() <= MAX_LIVE_VALUES,
        "%s: more than the limit of %d values in use at once", name, MAX_LIVE_VALUES);
  }

  /** Makes the members' sum, whose first layer takes these places and has theirs side by side. */
  private DenseNetwork(List<DenseNetwork> members, int[] inputs) throws InvalidModelException {
    this.inputs = inputs;
    firstBounds =
        members.stream().flatMapToDouble(member -> Arrays.stream(member.firstBounds)).toArray();
    first = new DenseLayer(inputs.length, firstBounds.length);
    int unit = 0;
    for (DenseNetwork member : members) {
      first.put(member.first, unit, indicesOf(member.inputs));
      int sum = steps.size();
      add(Step.slice(unit, member.firstBounds), new int[] {0}, SUM);
      steps.addAll(member.steps);
      for (int[] from : member.sources) {
        sources.add(Arrays.stream(from).map(value -> sum + 1 + value).toArray());
      }
      if (unit > 0) {
        add(Step.add(boundsOf(sum), member.bounds, SUM), new int[] {sum, steps.size()}, SUM);
      }
      unit += member.firstBounds.length;
    }
    bounds = boundsOf(steps.size());
    held = allocate();
  }

  /**
   * Returns networks with the same sum. Those whose first layers are equally wide, as an ensemble's
   * are, become one: each input is then read once, and a listing's sums lie together.
   */
  public static List<DenseNetwork> join(List<DenseNetwork> networks) throws InvalidModelException {
    List<DenseNetwork> joined = new ArrayList<>();
    for (List<DenseNetwork> members : networks.stream().collect(
        groupingBy(network -> network.firstBounds.length, TreeMap::new, toList())).values()) {
      int[] inputs = members.stream().flatMapToInt(member -> Arrays.stream(member.inputs))
          .distinct().sorted().toArray();
      long units = (long) members.size() * members.get(0).firstBounds.length;
      boolean fits = units <= Checks.MAX_WIDTH && units * inputs.length <= MAX_JOINED_WEIGHTS;
      joined.addAll(
          members.size() > 1 && fits ? List.of(new DenseNetwork(members, inputs)) : members);
    }
    return joined;
  }

  /** Returns which of the first layer's inputs these places are. */
  int[] indicesOf(int[] places) {
    return Arrays.stream(places).map(place -> Arrays.binarySearch(inputs, place)).toArray();
  }

  /** Takes the first layer's sums in the tile's first set of units, and returns the outputs. */
  float[] applyLaterLayers(Tile tile) {
    float[][] units = tile.units;
    for (int i = 0; i < steps.size(); i++) {
      int[] from = sources.get(i);
      steps.get(i).operation().apply(
          units[held[from[0]]], units[held[from[from.length - 1]]], units[held[i + 1]], tile);
    }
    return units[held[steps.size()]];
  }

  public int outputs() {
    return bounds.length;
  }

  /** Returns how many multiplications its matrices take for a row. */
  public long weights() {
    return (long) inputs.length * first.bias.length + steps.stream().mapToLong(Step::weights).sum();
  }

  /** Returns the most units that any of its layers and steps has. */
  public int widest() {
    return IntStream.range(0, held.length).map(at -> boundsOf(at).length).reduce(0, Math::max);
  }

  /** Returns how many sets of units a tile needs for it. */
  public int unitSets() {
    return 1 + Arrays.stream(held).max().orElseThrow();
  }

  private void read(rankloop.proto.Step step, Kernel kernel, String name)
      throws InvalidModelException {
    int[] from = new int[step.getSourcesCount()];
    for (int i = 0; i < from.length; i++) {
      from[i] = Checks.index(step.getSources(i), steps.size() + 1, name + ": a source");
    }
    add(Step.of(step, Arrays.stream(from).mapToObj(this::boundsOf).toList(), kernel, name),
        from, name);
  }

  private void add(Step step, int[] from, String name) throws InvalidModelException {
    Checks.requireNoOverflow(name, step.bounds());
    steps.add(step);
    sources.add(from);
  }

  private double[] boundsOf(int value) {
    return value == 0 ? firstBounds : steps.get(value - 1).bounds();
  }

  /** Puts each value in the first set that no step needs any more, so a chain takes two. */
  private int[] allocate() {
    int[] lastUse = new int[steps.size() + 1];
    for (int value = 1; value < lastUse.length; value++) {
      for (int source : sources.get(value - 1)) {
        lastUse[source] = value;
      }
    }
    int[] sets = new int[lastUse.length];
    int[] busyUntil = new int[lastUse.length];
    busyUntil[0] = lastUse[0];
    for (int value = 1; value < sets.length; value++) {
      while (busyUntil[sets[value]] >= value) {
        sets[value]++;
      }
      busyUntil[sets[value]] = lastUse[value];
    }
    return sets;
  }
}
