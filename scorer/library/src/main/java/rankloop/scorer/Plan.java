package rankloop.scorer;

import java.util.Arrays;
import java.util.BitSet;

/** A model made ready for values of given origins. It takes rows through all its parts. */
final class Plan {
  final Parts parts;
  final Origins origins;
  final Feed feed;
  private final SplitNetwork[] networks;

  /** Makes the plan for rows that bring all their values with them. */
  Plan(Parts parts) {
    this(parts, new Origins(parts.features, input -> Origin.ROW), Columns.blank(0, parts.features));
  }

  /** Does all the work that depends on the listings alone. Their derived values are in place. */
  Plan(Parts parts, Origins origins, Columns listings) {
    this.parts = parts;
    this.origins = origins;
    Origin[] places = origins.ofPlaces(parts.width);
    networks = parts.networks.stream()
        .map(network -> new SplitNetwork(network, places, listings.size()))
        .toArray(SplitNetwork[]::new);
    feed = feed(listings);
    var tile = new Tile(parts);
    for (int start = 0; start < listings.size(); start += Tile.ROWS) {
      tile.count = Math.min(Tile.ROWS, listings.size() - start);
      feed.writeAll(Origin.LISTING, listings, start, tile);
      for (SplitNetwork network : networks) {
        network.keepListings(tile, start);
      }
    }
  }

  /** Scores searches of the given sizes whose rows have all their values, derived ones too. */
  float[] score(Columns rows, int[] sizes) {
    Workspace workspace = parts.workspace(rows.size());
    float[] scores = score(rows, sizes, null, null, workspace);
    parts.keep(workspace);
    return scores;
  }

  /**
   * Scores rows whose derived values are in place.
   *
   * @param rows the numbers whose origin is the row, and the categories that the feed reads
   * @param listings each row's listing, if any value's origin is the listing
   * @param search one row, if any value's origin is the search
   */
  float[] score(Columns rows, int[] sizes, int[] listings, Columns search, Workspace workspace) {
    Tile tile = workspace.tile;
    tile.count = 1;
    feed.writeAll(Origin.SEARCH, search, 0, tile);
    float[][] searchShares = new float[networks.length][];
    Arrays.setAll(searchShares, i -> networks[i].searchShare(tile));
    feed.begin(rows, sizes, listings, workspace);

    float[] scores = new float[rows.size()];
    for (int start = 0; start < scores.length; start += Tile.ROWS) {
      tile.count = Math.min(Tile.ROWS, scores.length - start);
      feed.writeRows(rows, listings, start, workspace);
      if (parts.machine != null) {
        parts.machine.write(tile);
      }
      Arrays.fill(tile.scores, 0);
      parts.forest.apply(tile);
      addNetworks(tile, searchShares, listings, start);
      System.arraycopy(tile.scores, 0, scores, start, tile.count);
    }
    if (parts.variety != null) {
      parts.variety.apply(
          scores, rows.embeddingRows()[parts.variety.slot], sizes, workspace.varietyKeys);
    }
    return scores;
  }

  private void addNetworks(Tile tile, float[][] searchShares, int[] listings, int start) {
    int plain = networks.length - (parts.hasTowers ? 2 : 0);
    for (int i = 0; i < plain; i++) {
      float[][] outputs = networks[i].apply(tile, searchShares[i], listings, start);
      for (int row = 0; row < tile.count; row++) {
        tile.scores[row] += outputs[row][0];
      }
    }
    if (!parts.hasTowers) {
      return;
    }
    float[][] ideal = networks[plain].apply(tile, searchShares[plain], listings, start);
    tile.units[ideal == tile.units[0] ? 0 : 1] = tile.units[2];
    tile.units[2] = ideal;
    float[][] actual = networks[plain + 1].apply(tile, searchShares[plain + 1], listings, start);
    int outputs = parts.networks.get(plain).outputs();
    for (int row = 0; row < tile.count; row++) {
      float distance = 0;
      for (int i = 0; i < outputs; i++) {
        distance += (ideal[row][i] - actual[row][i]) * (ideal[row][i] - actual[row][i]);
      }
      tile.scores[row] -= distance;
    }
  }

  private Feed feed(Columns listings) {
    var places = new BitSet();
    var categories = new BitSet();
    Arrays.stream(networks).flatMapToInt(SplitNetwork::rowPlaces).forEach(places::set);
    parts.forest.conditions.places().forEach(places::set);
    parts.forest.conditions.slots().forEach(categories::set);
    if (parts.machine != null) {
      Arrays.stream(parts.machine.inputs).forEach(places::set);
    }
    if (parts.variety != null) {
      categories.set(parts.variety.slot);
    }
    return new Feed(parts.features, origins, places, categories, listings);
  }
}
