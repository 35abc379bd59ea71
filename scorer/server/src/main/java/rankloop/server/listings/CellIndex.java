package rankloop.server.listings;

import com.google.common.geometry.S2CellId;
import com.google.common.geometry.S2LatLng;
import com.google.common.geometry.S2LatLngRect;
import com.google.common.geometry.S2RegionCoverer;
import java.util.Arrays;
import java.util.Comparator;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;

/** The listings in the order of their S2 cells, in which a map is a few runs. */
final class CellIndex {
  // Degrees added around a map, so that rounding cannot leave a point on its edge uncovered.
  private static final double MARGIN = 1e-6;
  private static final S2RegionCoverer COVERER = S2RegionCoverer.builder().setMaxCells(4).build();

  private final double[] latitudes;
  private final double[] longitudes;
  private final int[] rows;
  // Sorted as signed numbers. No cell spans two faces, so each is still one run.
  private final long[] cells;

  CellIndex(double[] latitudes, double[] longitudes) {
    this.latitudes = latitudes;
    this.longitudes = longitudes;
    long[] cellOfRow = new long[latitudes.length];
    Arrays.setAll(cellOfRow,
        row -> S2CellId.fromLatLng(S2LatLng.fromDegrees(latitudes[row], longitudes[row])).id());
    rows = IntStream.range(0, cellOfRow.length).boxed()
        .sorted(Comparator.comparingLong(row -> cellOfRow[row])).mapToInt(row -> row).toArray();
    cells = Arrays.stream(rows).mapToLong(row -> cellOfRow[row]).toArray();
  }

  /** Returns the listings on the map that pass a test, or only the first {@code limit} found. */
  int[] find(Bounds bounds, IntPredicate test, int limit) {
    Point centre = bounds.centre();
    S2LatLngRect map = S2LatLngRect.fromCenterSize(
        S2LatLng.fromDegrees(centre.latitude(), centre.longitude()),
        S2LatLng.fromDegrees(bounds.north() - bounds.south() + MARGIN, bounds.width() + MARGIN));
    IntStream.Builder found = IntStream.builder();
    int count = 0;
    for (S2CellId cell : COVERER.getCovering(map)) {
      long last = cell.rangeMax().id();
      for (int i = firstFrom(cell.rangeMin().id());
          i < cells.length && cells[i] <= last && count < limit; i++) {
        int row = rows[i];
        if (bounds.contains(latitudes[row], longitudes[row]) && test.test(row)) {
          found.add(row);
          count++;
        }
      }
    }
    return found.build().toArray();
  }

  /** Leaf cells have odd ids, so the search for the even one below ends before any repeats. */
  private int firstFrom(long leaf) {
    return -Arrays.binarySearch(cells, leaf - 1) - 1;
  }
}
