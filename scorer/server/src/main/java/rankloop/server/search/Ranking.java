package rankloop.server.search;

import java.util.Arrays;
import java.util.List;
import rankloop.server.listings.Listings;

/** A search's candidates, best first. Ties go to the lower id. */
final class Ranking {
  private final String model;
  private final Listings listings;
  // The score above, turned so that the best is least, and the id's order below: sorting plain
  // longs is several times as fast as sorting objects.
  private final long[] keys;

  Ranking(String model, Listings listings, int[] rows, float[] scores) {
    this.model = model;
    this.listings = listings;
    keys = new long[rows.length];
    // Subtracting from zero also makes the two zeros one.
    Arrays.setAll(keys, i ->
        (long) sortable(Float.floatToIntBits(0f - scores[i])) << 32 | listings.orderOf(rows[i]));
    Arrays.sort(keys);
  }

  /** Returns the first {@code count} results, or all if there are fewer. */
  List<Result> top(int count) {
    return Arrays.stream(keys).limit(count)
        .mapToObj(key -> new Result(listings.rowInOrder((int) key),
            0f - Float.intBitsToFloat(sortable((int) (key >> 32))), model, null))
        .toList();
  }

  /** Maps a float's bits to an int of the same order, and back. */
  private static int sortable(int bits) {
    return bits < 0 ? bits ^ Integer.MAX_VALUE : bits;
  }
}
