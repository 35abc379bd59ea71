package rankloop.scorer.features;

import java.util.Arrays;
import rankloop.scorer.kernels.Kernel;
import rankloop.scorer.kernels.Tile;

/**
 * Some floats for each listing of a catalog, side by side. Candidates lie anywhere in it, so a
 * request's time goes on waiting for memory, and is set by the number of cache lines that it reads.
 */
public final class ListingTable {
  /** The most floats that one may hold. */
  public static final int MAX_FLOATS = Integer.MAX_VALUE / 2;

  private static final int FLOATS_A_LINE = 16;

  public final float[] values;

  private final Kernel kernel;
  private final int[] inTile;
  private final int stride;

  /** Its columns come from these places or units of a tile, and go back to them. */
  public ListingTable(Kernel kernel, int[] places, int listings) {
    this.kernel = kernel;
    inTile = Arrays.stream(places).map(Tile::at).toArray();
    int padding = -places.length & FLOATS_A_LINE - 1;
    stride = places.length + (padding <= places.length / 8 ? padding : 0);
    values = new float[at(listings)];
  }

  /** Returns where a listing's floats lie. */
  public int at(int listing) {
    return Tile.FIRST_LINE + listing * stride;
  }

  /** Keeps the floats of {@code count} listings, the first of which is number {@code first}. */
  public void put(float[] from, int first, int count) {
    for (int row = 0; row < count; row++) {
      for (int column = 0; column < inTile.length; column++) {
        values[at(first + row) + column] = from[inTile[column] + row];
      }
    }
  }

  /** Writes the floats of the tile's candidates, plus the shared ones. */
  public void fetch(int[] listings, int start, float[] shared, float[] to, Tile tile) {
    prefetch(listings, start, tile);
    kernel.gather(values, inTile, shared, to, tile);
  }

  /**
   * Puts the candidates' offsets in {@link Tile#indices}, and reads one value of each of their
   * cache lines. With so little else to do, the processor waits for many lines at once; Java has no
   * instruction to ask for them ahead.
   */
  public void prefetch(int[] listings, int start, Tile tile) {
    int[] offsets = tile.indices;
    for (int row = 0; row < Tile.ROWS; row++) {
      offsets[row] = at(listings[start + Math.min(row, tile.count - 1)]);
    }
    int sum = 0;
    int last = inTile.length - 1;
    for (int column = 0; column < last + FLOATS_A_LINE; column += FLOATS_A_LINE) {
      int inRow = Math.min(column, last);
      for (int row = 0; row < Tile.ROWS; row++) {
        sum += Float.floatToRawIntBits(values[offsets[row] + inRow]);
      }
    }
    // Else the compiler would drop the reads.
    tile.sums[0] = sum;
  }
}
