package rankloop.scorer.kernels;

import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.VectorMask;
import jdk.incubator.vector.VectorSpecies;

/**
 * Turns eight rows of a table into a tile's lanes. Loading row r from r floats before a unit puts
 * that unit in lane r, and blends join the eight. That beats the processor's own gather.
 *
 * <p>It leaves out the first and the last seven units. Their loads would reach into the cache lines
 * of the neighbouring listings, and wait for memory.
 */
final class VectorGather {
  static final int ROWS = 8;

  private static final VectorSpecies<Float> EIGHT = FloatVector.SPECIES_256;
  private static final VectorMask<Float> ODD_LANES = VectorMask.fromLong(EIGHT, 0b10101010);
  private static final VectorMask<Float> ODD_PAIRS = VectorMask.fromLong(EIGHT, 0b11001100);
  private static final VectorMask<Float> UPPER_HALF = VectorMask.fromLong(EIGHT, 0b11110000);

  private VectorGather() {}

  static void gather(
      float[] table, int[] offsets, int row, int[] inTile, float[] shared, float[] to) {
    int at0 = offsets[row];
    int at1 = offsets[row + 1] - 1;
    int at2 = offsets[row + 2] - 2;
    int at3 = offsets[row + 3] - 3;
    int at4 = offsets[row + 4] - 4;
    int at5 = offsets[row + 5] - 5;
    int at6 = offsets[row + 6] - 6;
    int at7 = offsets[row + 7] - 7;
    for (int unit = ROWS - 1; unit <= inTile.length - ROWS; unit++) {
      FloatVector a = FloatVector.fromArray(EIGHT, table, at0 + unit)
          .blend(FloatVector.fromArray(EIGHT, table, at1 + unit), ODD_LANES);
      FloatVector b = FloatVector.fromArray(EIGHT, table, at2 + unit)
          .blend(FloatVector.fromArray(EIGHT, table, at3 + unit), ODD_LANES);
      FloatVector c = FloatVector.fromArray(EIGHT, table, at4 + unit)
          .blend(FloatVector.fromArray(EIGHT, table, at5 + unit), ODD_LANES);
      FloatVector d = FloatVector.fromArray(EIGHT, table, at6 + unit)
          .blend(FloatVector.fromArray(EIGHT, table, at7 + unit), ODD_LANES);
      a.blend(b, ODD_PAIRS).blend(c.blend(d, ODD_PAIRS), UPPER_HALF).add(shared[unit])
          .intoArray(to, inTile[unit] + row);
    }
  }
}
