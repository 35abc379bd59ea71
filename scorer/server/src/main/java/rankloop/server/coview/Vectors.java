package rankloop.server.coview;

import static rankloop.server.listings.Packing.require;

import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToDoubleFunction;
import java.util.function.UnaryOperator;
import rankloop.scorer.values.ValueReader;

/** A model's listing vectors, as signals.proto defines them. Null is no vector. Immutable. */
public final class Vectors {
  private static final int MAX_DIMENSIONS = 256;

  private final int dimensions;
  private final Map<String, byte[]> byId = new HashMap<>();
  private final ColdStartVectors coldStart;

  Vectors(rankloop.proto.Vectors file) throws IOException {
    dimensions = file.getDimensions();
    byte[][] values = new byte[file.getListingsCount()][];
    require(dimensions > 0 && dimensions <= MAX_DIMENSIONS
        && file.getValues().size() == (long) values.length * dimensions,
        "its vectors do not have the size that they state");
    for (int i = 0; i < values.length; i++) {
      values[i] = file.getValues().substring(i * dimensions, (i + 1) * dimensions).toByteArray();
      byId.put(file.getListings(i), values[i]);
      byId.putIfAbsent(ValueReader.id(file.getListings(i)), values[i]);
    }
    coldStart = new ColdStartVectors(file, values);
  }

  /**
   * Returns a listing's own vector, or else its start.
   *
   * @param texts gives the listing's text for a column's key, or null
   * @param numbers gives its number likewise, or NaN
   */
  public byte[] of(String listing, UnaryOperator<String> texts, ToDoubleFunction<String> numbers) {
    byte[] own = own(listing);
    return own != null ? own : coldStart.of(texts, numbers);
  }

  /** Returns the direction of these listings together. Those without their own do not count. */
  public Direction toward(List<String> listings) {
    int[] sum = new int[dimensions];
    for (String listing : listings) {
      Direction.add(sum, own(listing));
    }
    return new Direction(sum);
  }

  /** An older file's ids are not keys, and it may have a vector for each of two spellings. */
  private byte[] own(String listing) {
    byte[] exact = byId.get(listing);
    return exact != null ? exact : byId.get(ValueReader.id(listing));
  }
}
