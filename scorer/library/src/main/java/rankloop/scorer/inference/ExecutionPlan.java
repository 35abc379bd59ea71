package rankloop.scorer.inference;

import java.util.Arrays;
import java.util.BitSet;
import rankloop.scorer.features.Columns;
import rankloop.scorer.features.ListingTable;
import rankloop.scorer.features.Scope;
import rankloop.scorer.features.Scopes;
import rankloop.scorer.kernels.Subtrees;
import rankloop.scorer.kernels.Tile;
import rankloop.scorer.networks.PrecomputedNetwork;
import rankloop.scorer.trees.PrunedForest;

/**
 * The forward pass, planned for given scopes so that no listing's or search's work is repeated.
 * Tile by tile, score = the trees' leaves + the networks' outputs - the squared distance between
 * the towers. The diversity penalty comes last.
 */
public final class ExecutionPlan {
  // The floats that one catalog may keep: an eighth of the heap, since a host holds up to four.
  private static final long MAX_TABLE_FLOATS =
      Math.min(ListingTable.MAX_FLOATS, Runtime.getRuntime().maxMemory() / 8 / Float.BYTES);

  public final LoadedModel model;
  public final Scopes scopes;
  public final InputWriter writer;
  private final PrecomputedNetwork[] networks;
  private final PrunedForest forest;

  /** Makes the plan for rows that bring all their values with them. */
  public ExecutionPlan(LoadedModel model) {
    this(model, new Scopes(model.features, input -> Scope.ROW), 0);
  }

  /** Makes room for so many listings, each of which must go through {@link #precompute}. */
  public ExecutionPlan(LoadedModel model, Scopes scopes, int listings) {
    this.model = model;
    this.scopes = scopes;
    Scope[] places = scopes.ofPlaces(model.width);
    networks = new PrecomputedNetwork[model.networks.size()];
    long room = MAX_TABLE_FLOATS;
    // From the last, so that a listing's tower, which saves the most, is first to get room.
    for (int i = networks.length - 1; i >= 0; i--) {
      networks[i] = new PrecomputedNetwork(
          model.networks.get(i), model.features, model.kernel, places, listings, room);
      room -= networks[i].table == null ? 0 : networks[i].table.values.length;
    }
    forest = new PrunedForest(model.forest, places, scopes.categories);
    writer = newWriter(places, listings);
  }

  /**
   * Does all the work that depends on listings alone, for those from number {@code first} on. Their
   * derived values are in place.
   */
  public void precompute(Columns listings, int first, Tile tile) {
    boolean sums = Arrays.stream(networks).anyMatch(network -> network.table != null);
    for (int start = 0; start < listings.size(); start += Tile.ROWS) {
      tile.count = Math.min(Tile.ROWS, listings.size() - start);
      writer.precompute(listings, start, first + start, tile);
      if (sums) {
        writer.writeAll(Scope.LISTING, listings, start, tile);
      }
      for (PrecomputedNetwork network : networks) {
        network.precompute(tile, first + start);
      }
    }
  }

  /** Scores searches of the given sizes whose rows have all their values, derived ones too. */
  public float[] score(Columns rows, int[] sizes) {
    Workspace workspace = model.borrowWorkspace(rows.size());
    float[] scores = score(rows, sizes, null, null, workspace);
    model.returnWorkspace(workspace);
    return scores;
  }

  /**
   * Scores rows whose derived values are in place.
   *
   * @param rows the numbers whose scope is the row, and the categories that the writer reads
   * @param listings each row's listing, if any value's scope is the listing
   * @param search one row, if any value's scope is the search
   */
  public float[] score(
      Columns rows, int[] sizes, int[] listings, Columns search, Workspace workspace) {
    Tile tile = workspace.tile;
    tile.count = 1;
    writer.writeAll(Scope.SEARCH, search, 0, tile);
    float[][] searchSums = new float[networks.length][];
    Arrays.setAll(searchSums, i -> networks[i].searchSums(tile));
    Subtrees splits = forest.prune(tile, workspace.splits);
    writer.beginCall(rows, sizes, listings, workspace);

    float[] scores = new float[rows.size()];
    for (int start = 0; start < scores.length; start += Tile.ROWS) {
      tile.count = Math.min(Tile.ROWS, scores.length - start);
      writer.writeRows(rows, listings, start, workspace);
      if (model.factorisationMachine != null) {
        model.factorisationMachine.write(tile);
      }
      Arrays.fill(tile.scores, 0);
      model.forest.apply(splits, tile);
      addNetworks(tile, searchSums, listings, start);
      System.arraycopy(tile.scores, 0, scores, start, tile.count);
    }
    if (model.diversity != null) {
      model.diversity.apply(
          scores, rows.embeddingRows()[model.diversity.slot], sizes, workspace.diversityKeys);
    }
    return scores;
  }

  private void addNetworks(Tile tile, float[][] searchSums, int[] listings, int start) {
    int plain = networks.length - (model.hasTowers ? 2 : 0);
    for (int i = 0; i < plain; i++) {
      float[] outputs = networks[i].apply(tile, searchSums[i], listings, start);
      for (int row = 0; row < tile.count; row++) {
        tile.scores[row] += outputs[row];
      }
    }
    if (model.hasTowers) {
      addTowers(tile, plain, searchSums, listings, start);
    }
  }

  private void addTowers(Tile tile, int first, float[][] searchSums, int[] listings, int start) {
    PrecomputedNetwork search = networks[first];
    PrecomputedNetwork listing = networks[first + 1];
    if (search.scope == Scope.SEARCH && listing.scope == Scope.LISTING) {
      listing.table.prefetch(listings, start, tile);
      for (int row = 0; row < tile.count; row++) {
        tile.scores[row] -= model.kernel.distance(
            searchSums[first], listing.table.values, tile.indices[row], tile);
      }
      return;
    }
    int outputs = model.networks.get(first).outputs();
    float[] ideal = tile.units[tile.units.length - 1];
    System.arraycopy(
        search.apply(tile, searchSums[first], listings, start), 0, ideal, 0, Tile.at(outputs));
    float[] actual = listing.apply(tile, searchSums[first + 1], listings, start);
    for (int unit = 0; unit < outputs; unit++) {
      for (int row = 0; row < tile.count; row++) {
        float gap = ideal[Tile.at(unit) + row] - actual[Tile.at(unit) + row];
        tile.scores[row] -= gap * gap;
      }
    }
  }

  private InputWriter newWriter(Scope[] scoped, int listings) {
    var places = new BitSet();
    var categories = new BitSet();
    Arrays.stream(networks).flatMapToInt(PrecomputedNetwork::rowPlaces).forEach(places::set);
    model.forest.inputs.places().filter(at -> scoped[at] != Scope.SEARCH).forEach(places::set);
    model.forest.inputs.slots().filter(slot -> scopes.categories[slot] != Scope.SEARCH)
        .forEach(categories::set);
    if (model.factorisationMachine != null) {
      Arrays.stream(model.factorisationMachine.inputs).forEach(places::set);
    }
    if (model.diversity != null) {
      categories.set(model.diversity.slot);
    }
    return new InputWriter(model, scopes, places, categories, listings);
  }
}
