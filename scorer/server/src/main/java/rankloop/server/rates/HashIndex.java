package rankloop.server.rates;

import static rankloop.server.listings.Packing.require;

import java.io.IOException;
import java.nio.ByteBuffer;

/** Finds hashes in a sorted array. They are spread evenly, so their top bits say where to look. */
final class HashIndex {
  private final ByteBuffer hashes;
  private final int shift;
  // For each value of the top bits, the place of the first hash that has those or higher ones.
  private final int[] starts;

  HashIndex(ByteBuffer hashes) throws IOException {
    require(hashes.capacity() % Long.BYTES == 0, "its keys are cut short");
    this.hashes = hashes;
    int size = hashes.capacity() / Long.BYTES;
    int bits = Math.max(Integer.SIZE - Integer.numberOfLeadingZeros(size / 8), 1);
    shift = Long.SIZE - bits;
    starts = new int[(1 << bits) + 1];
    long last = 0;
    for (int place = 0; place < size; place++) {
      require(Long.compareUnsigned(hash(place), last) > 0, "its keys do not rise");
      last = hash(place);
      starts[(int) (last >>> shift) + 1]++;
    }
    for (int top = 1; top < starts.length; top++) {
      starts[top] += starts[top - 1];
    }
  }

  /**
   * Returns -1 for one that is not there. It takes many, in passes whose reads wait for no branch,
   * so that their cache misses overlap.
   */
  int[] placesOf(long[] wanted) {
    int[] places = new int[wanted.length];
    int[] ends = new int[wanted.length];
    for (int at = 0; at < wanted.length; at++) {
      places[at] = starts[(int) (wanted[at] >>> shift)];
      ends[at] = starts[(int) (wanted[at] >>> shift) + 1];
    }
    // Reading the first and the last that could match brings in what the scan will read.
    int[] outside = new int[wanted.length];
    int last = hashes.capacity() / Long.BYTES - 1;
    for (int at = 0; last >= 0 && at < wanted.length; at++) {
      long fromFirst = wanted[at] - hash(Math.min(places[at], last));
      long toLast = hash(Math.max(ends[at] - 1, 0)) - wanted[at];
      outside[at] = (int) ((fromFirst | toLast) >>> Long.SIZE - 1);
    }
    for (int at = 0; at < wanted.length; at++) {
      places[at] = outside[at] == 0 ? placeOf(wanted[at], places[at], ends[at]) : -1;
    }
    return places;
  }

  private int placeOf(long wanted, int first, int end) {
    for (int place = first; place < end; place++) {
      if (hash(place) == wanted) {
        return place;
      }
    }
    return -1;
  }

  private long hash(int place) {
    return hashes.getLong(place * Long.BYTES);
  }
}
