package rankloop.server.rates;

import static rankloop.server.listings.Packing.require;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.UnsafeByteOperations;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/** One rate's counts for one day, as signals.proto defines them. Immutable. */
public final class RateTable {
  /** For ten million keys in as many groups. */
  static final int MAX_BYTES = 300_000_000;

  private static final int FORMAT = 1;

  private final HashIndex keys;
  private final ByteBuffer counts;
  private final HashIndex groups;
  private final ByteBuffer priors;
  private final double prior;
  private final double strength;

  private RateTable(rankloop.proto.RateTable file) throws IOException {
    require(file.getFormat() == FORMAT, "expected format " + FORMAT + ", found "
        + file.getFormat() + "; if the file is whole, upgrade this host");
    require(file.getCounts().size() == file.getKeys().size()
        && 2L * file.getPriors().size() == file.getGroups().size(),
        "it does not have a count for each key");
    keys = new HashIndex(view(file.getKeys()));
    counts = view(file.getCounts());
    groups = new HashIndex(view(file.getGroups()));
    priors = view(file.getPriors());
    prior = file.getPrior();
    strength = file.getStrength();
    require(prior == 0 || prior > 0 && strength > 0, "its prior is not above 0");
  }

  /** The table keeps the file's bytes and makes no copy of them, so they must not change. */
  public static RateTable load(byte[] file) throws IOException {
    CodedInputStream input = UnsafeByteOperations.unsafeWrap(file).newCodedInput();
    input.enableAliasing(true);
    try {
      return new RateTable(rankloop.proto.RateTable.parseFrom(input));
    } catch (InvalidProtocolBufferException e) {
      throw new IOException("the file is cut short, damaged or not a rate table", e);
    }
  }

  /** Fills in, for each of these hashes of keys and groups, the smoothed rate and the count. */
  public void lookUp(long[] key, long[] group, float[] rates, float[] events) {
    if (prior == 0) {
      Arrays.fill(rates, Float.NaN);
      Arrays.fill(events, Float.NaN);
      return;
    }
    int[] places = keys.placesOf(key);
    int[] groupPlaces = groups.placesOf(group);
    // A loop that does little else waits for many cache misses at once.
    long[] found = new long[key.length];
    for (int at = 0; at < key.length; at++) {
      found[at] = places[at] < 0 ? 0 : counts.getLong(2 * Float.BYTES * places[at]);
    }
    for (int at = 0; at < key.length; at++) {
      events[at] = Float.intBitsToFloat((int) found[at]);
      double exposure = Float.intBitsToFloat((int) (found[at] >>> Integer.SIZE));
      double usual = groupPlaces[at] < 0 ? prior : priors.getFloat(Float.BYTES * groupPlaces[at]);
      rates[at] = (float) ((events[at] + strength * usual) / (exposure + strength));
    }
  }

  private static ByteBuffer view(ByteString bytes) {
    return bytes.asReadOnlyByteBuffer().slice().order(ByteOrder.LITTLE_ENDIAN);
  }
}
