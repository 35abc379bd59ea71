package rankloop.server.coview;

import java.util.Arrays;

/** A sum of vectors, to which others are compared. Whole numbers keep it exact. */
public final class Direction {
  private final int[] sum;
  private final double squaredLength;

  Direction(int[] sum) {
    this.sum = sum;
    squaredLength = Arrays.stream(sum).mapToLong(value -> (long) value * value).sum();
  }

  public static Direction of(byte[] vector) {
    int[] sum = new int[vector.length];
    add(sum, vector);
    return new Direction(sum);
  }

  /** Returns NaN if either side is absent or zero. */
  public float cosine(byte[] vector) {
    if (vector == null || squaredLength == 0) {
      return Float.NaN;
    }
    long dot = 0;
    int squares = 0;
    for (int i = 0; i < sum.length; i++) {
      dot += (long) sum[i] * vector[i];
      squares += vector[i] * vector[i];
    }
    return (float) (dot / Math.sqrt(squares * squaredLength));
  }

  /** Returns it at the length of a listing's vector, or null if it is zero. */
  byte[] quantised() {
    byte[] vector = new byte[sum.length];
    for (int i = 0; i < sum.length; i++) {
      vector[i] = (byte) Math.rint(Byte.MAX_VALUE * (double) sum[i] / Math.sqrt(squaredLength));
    }
    return squaredLength == 0 ? null : vector;
  }

  static void add(int[] sum, byte[] vector) {
    for (int i = 0; vector != null && i < sum.length; i++) {
      sum[i] += vector[i];
    }
  }
}
