package rankloop.scorer;

import java.util.Arrays;
import java.util.BitSet;

/** A model made ready for values of given origins. It takes rows through all its parts. */
final class Plan {
  // The floats that one catalog may keep: an eighth of the heap, since a host holds up to four.
  private static final long ROOM =
      Math.min(Integer.MAX_VALUE / 2, Runtime.getRuntime().maxMemory() / 8 / Float.BYTES);

  final Parts parts;
  final Origins origins;
  final Feed feed;
  private final SplitNetwork[] networks;

  /** Makes the plan for rows that bring all their values with them. */
  Plan(Parts parts) {
    this(parts, new Origins(parts.features, input -> Origin.ROW), 0);
  }

  /** Makes room for so many listings, each of which must go through {@link #keep}. */
  Plan(Parts parts, Origins origins, int listings) {
    this.parts = parts;
    this.origins = origins;
    Origin[] places = origins.ofPlaces(parts.width);
    networks = new SplitNetwork[parts.networks.size()];
    long room = ROOM;
    // From the last, so that a listing's tower, which saves the most, is first to get room.
    for (int i = networks.length - 1; i >= 0; i--) {
      networks[i] =
          new SplitNetwork(parts.networks.get(i), parts.kernel, places, listings, room);
      room -= networks[i].table.length;
    }
    feed = feed(listings);
  }

  /**
   * Does all the work that depends on listings alone, for those from number {@code first} on. Their
   * derived values are in place.
   */
  void keep(Columns listings, int first, Tile tile) {
    feed.keep(listings, first);
    boolean shares = Arrays.stream(networks).anyMatch(network -> network.table.length > 0);
    for (int start = 0; shares && start < listings.size(); start += Tile.ROWS) {
      tile.count = Math.min(Tile.ROWS, listings.size() - start);
      feed.writeAll(Origin.LISTING, listings, start, tile);
      for (SplitNetwork network : networks) {
        network.keepListings(tile, first + start);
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
      float[] outputs = networks[i].apply(tile, searchShares[i], listings, start);
      for (int row = 0; row < tile.count; row++) {
        tile.scores[row] += outputs[row];
      }
    }
    if (parts.hasTowers) {
      addTowers(tile, plain, searchShares, listings, start);
    }
  }

  private void addTowers(Tile tile, int first, float[][] searchShares, int[] listings, int start) {
    SplitNetwork search = networks[first];
    SplitNetwork listing = networks[first + 1];
    if (search.origin == Origin.SEARCH && listing.origin == Origin.LISTING) {
      listing.prefetch(tile, listings, start);
      for (int row = 0; row < tile.count; row++) {
        tile.scores[row] -= parts.kernel.distance(
            searchShares[first], listing.table, listing.at(listings[start + row]), tile);
      }
      return;
    }
    int outputs = parts.networks.get(first).outputs();
    float[] ideal = tile.units[2];
    System.arraycopy(
        search.apply(tile, searchShares[first], listings, start), 0, ideal, 0, Tile.at(outputs));
    float[] actual = listing.apply(tile, searchShares[first + 1], listings, start);
    for (int unit = 0; unit < outputs; unit++) {
      for (int row = 0; row < tile.count; row++) {
        float gap = ideal[Tile.at(unit) + row] - actual[Tile.at(unit) + row];
        tile.scores[row] -= gap * gap;
      }
    }
  }

  private Feed feed(int listings) {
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
