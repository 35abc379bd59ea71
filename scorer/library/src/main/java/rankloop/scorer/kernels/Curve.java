package rankloop.scorer.kernels;

import rankloop.scorer.transforms.SortedFloats;

/**
 * What one feature adds to a layer's sums, through its value, its flag and all its bins. That is
 * linear in the value between two knots, so a row takes two products however many bins there are.
 *
 * @param place of the value, which lies within the knots
 * @param flag the place of its missing flag, or -1. A missing value lies at the last knot.
 * @param sums at each knot, as {@code [knot][output]}
 */
public record Curve(int place, int flag, SortedFloats knots, float[][] sums) {
  /** Returns where in a tile the flag lies, and without one, any finite number. */
  int flagInTile() {
    return Tile.at(flag == -1 ? place : flag);
  }

  /** Returns what a flag of 1 adds to the value, which is then 0. */
  float whenMissing() {
    return flag == -1 ? 0 : knots.values[sums.length - 1];
  }
}
