package rankloop.server.rates;

import static rankloop.server.listings.Packing.require;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;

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

  /** Returns -1 for one that is not there. It takes many, so that their cache misses overlap. */
  int[] placesOf(long[] wanted) {
    int[] places = new int[wanted.length];
    Arrays.setAll(places, at -> starts[(int) (wanted[at] >>> shift)]);
    Arrays.setAll(places, at -> placeOf(wanted[at], places[at]));
    return places;
  }

  private int placeOf(long wanted, int first) {
    for (int place = first; place < starts[(int) (wanted >>> shift) + 1]; place++) {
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
