package rankloop.server.listings;

import com.google.protobuf.ByteString;
import java.io.IOException;
import java.nio.ByteOrder;
import java.util.stream.IntStream;
import rankloop.proto.HistoryBounds;
import rankloop.proto.Signals;

/** Reads a file's packed numbers, and refuses what breaks its format's rules. */
public final class Packing {
  private static final int SIGNALS_FORMAT = 2;
  private static final int MAX_HISTORY = 100;

  private Packing() {}

  public static int[] ints(ByteString bytes, long count, String place) throws IOException {
    require(bytes.size() == count * Integer.BYTES,
        place + ": expected " + count * Integer.BYTES + " bytes, found " + bytes.size());
    int[] values = new int[(int) count];
    bytes.asReadOnlyByteBuffer().order(ByteOrder.LITTLE_ENDIAN).asIntBuffer().get(values);
    return values;
  }

  public static Signals checked(Signals signals) throws IOException {
    require(signals.getFormat() >= 1 && signals.getFormat() <= SIGNALS_FORMAT,
        "expected signals of format " + SIGNALS_FORMAT + " or below, found "
        + signals.getFormat() + "; if the file is whole, upgrade this host");
    HistoryBounds bounds = signals.getHistory();
    boolean ratesOnly = signals.getRatesCount() > 0 && !signals.hasHistory();
    require(ratesOnly
        || IntStream.of(bounds.getClicks() - 1, bounds.getSkips(), bounds.getDays() - 1)
            .allMatch(bound -> bound >= 0 && bound <= MAX_HISTORY), "the history is not bounded");
    return signals;
  }

  public static void require(boolean holds, String problem) throws IOException {
    if (!holds) {
      throw new IOException(problem);
    }
  }
}
