package rankloop.server.listings;

import com.google.protobuf.ByteString;
import java.io.IOException;
import java.nio.ByteOrder;

/** Reads the snapshot file's packed numbers, and refuses what breaks the format's rules. */
final class Packing {
  private Packing() {}

  static int[] ints(ByteString bytes, long count, String place) throws IOException {
    require(bytes.size() == count * Integer.BYTES,
        place + ": expected " + count * Integer.BYTES + " bytes, found " + bytes.size());
    int[] values = new int[(int) count];
    bytes.asReadOnlyByteBuffer().order(ByteOrder.LITTLE_ENDIAN).asIntBuffer().get(values);
    return values;
  }

  static void require(boolean holds, String problem) throws IOException {
    if (!holds) {
      throw new IOException(problem);
    }
  }
}
