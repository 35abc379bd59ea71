package rankloop.scorer;

import rankloop.proto.Matrix;

/** A table whose rows, chosen by a category or a leaf, go into neighbouring places of the input. */
final class Embedding {
  private final int place;
  private final float[][] dimensions;

  Embedding(Matrix matrix, int rows, int place, String name) throws InvalidModelException {
    this.place = place;
    boolean empty = matrix.getColumns() == 0 && matrix.getValues().isEmpty();
    dimensions = empty ? new float[0][] : Matrices.columns(matrix, rows, name);
  }

  int width() {
    return dimensions.length;
  }

  /** Writes the largest magnitude that each of its places can have. */
  void writeLimits(double[] limits) {
    for (int d = 0; d < dimensions.length; d++) {
      limits[place + d] = Matrices.largest(dimensions[d]);
    }
  }

  void write(int[] rows, Tile tile) {
    for (int d = 0; d < dimensions.length; d++) {
      float[] dimension = dimensions[d];
      int at = Tile.at(place + d);
      for (int row = 0; row < tile.count; row++) {
        tile.inputs[at + row] = dimension[rows[row]];
      }
    }
  }
}
