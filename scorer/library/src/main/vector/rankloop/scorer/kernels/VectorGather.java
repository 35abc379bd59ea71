package rankloop.scorer.kernels;

import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.VectorMask;
import jdk.incubator.vector.VectorShuffle;
import jdk.incubator.vector.VectorSpecies;

/**
 * Turns eight rows of a table into a tile's lanes, four units at a time. That beats the processor's
 * own gather. A vector takes them from one row in its lower half, and from the row four further on
 * in its upper half. Each half is then transposed, by swapping pairs and then single lanes.
 *
 * <p>It leaves out the first and the last four units. Their loads would reach into the cache lines
 * of the neighbouring listings, and wait for memory.
 */
final class VectorGather {
  static final int ROWS = 8;
  static final int UNITS = 4;

  private static final VectorSpecies<Float> EIGHT = FloatVector.SPECIES_256;
  private static final VectorMask<Float> ODD_LANES = VectorMask.fromLong(EIGHT, 0b10101010);
  private static final VectorMask<Float> ODD_PAIRS = VectorMask.fromLong(EIGHT, 0b11001100);
  private static final VectorMask<Float> UPPER_HALF = VectorMask.fromLong(EIGHT, 0b11110000);
  private static final VectorShuffle<Float> OTHER_LANE = VectorShuffle.fromOp(EIGHT, at -> at ^ 1);
  private static final VectorShuffle<Float> OTHER_PAIR = VectorShuffle.fromOp(EIGHT, at -> at ^ 2);

  private VectorGather() {}

  /** Takes at least twelve units. */
  static void gather(
      float[] table, int[] offsets, int row, int[] inTile, float[] shared, float[] to) {
    int at0 = offsets[row];
    int at1 = offsets[row + 1];
    int at2 = offsets[row + 2];
    int at3 = offsets[row + 3];
    int at4 = offsets[row + 4] - UNITS;
    int at5 = offsets[row + 5] - UNITS;
    int at6 = offsets[row + 6] - UNITS;
    int at7 = offsets[row + 7] - UNITS;
    for (int next = UNITS; next < inTile.length - UNITS; next += UNITS) {
      int unit = Math.min(next, inTile.length - 2 * UNITS);
      FloatVector a = FloatVector.fromArray(EIGHT, table, at0 + unit)
          .blend(FloatVector.fromArray(EIGHT, table, at4 + unit), UPPER_HALF);
      FloatVector b = FloatVector.fromArray(EIGHT, table, at1 + unit)
          .blend(FloatVector.fromArray(EIGHT, table, at5 + unit), UPPER_HALF);
      FloatVector c = FloatVector.fromArray(EIGHT, table, at2 + unit)
          .blend(FloatVector.fromArray(EIGHT, table, at6 + unit), UPPER_HALF);
      FloatVector d = FloatVector.fromArray(EIGHT, table, at3 + unit)
          .blend(FloatVector.fromArray(EIGHT, table, at7 + unit), UPPER_HALF);
      FloatVector swapped = c.blend(a, ODD_PAIRS).rearrange(OTHER_PAIR);
      a = a.blend(swapped, ODD_PAIRS);
      c = swapped.blend(c, ODD_PAIRS);
      swapped = d.blend(b, ODD_PAIRS).rearrange(OTHER_PAIR);
      b = b.blend(swapped, ODD_PAIRS);
      d = swapped.blend(d, ODD_PAIRS);
      swapped = b.blend(a, ODD_LANES).rearrange(OTHER_LANE);
      a.blend(swapped, ODD_LANES).add(shared[unit]).intoArray(to, inTile[unit] + row);
      swapped.blend(b, ODD_LANES).add(shared[unit + 1]).intoArray(to, inTile[unit + 1] + row);
      swapped = d.blend(c, ODD_LANES).rearrange(OTHER_LANE);
      c.blend(swapped, ODD_LANES).add(shared[unit + 2]).intoArray(to, inTile[unit + 2] + row);
      swapped.blend(d, ODD_LANES).add(shared[unit + 3]).intoArray(to, inTile[unit + 3] + row);
    }
  }
}
