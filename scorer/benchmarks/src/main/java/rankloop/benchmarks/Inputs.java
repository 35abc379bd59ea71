package rankloop.benchmarks;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Random;
import java.util.stream.Stream;

/** The files and sizes that {@code python -m benchmarks.scorer} prepares, in the working folder. */
final class Inputs {
  static final int CANDIDATES = 1000;
  static final int LISTINGS = 100_000;
  static final int FEATURES = 195;
  static final int STATIC = 160;

  private static final int SEARCHES = 256;

  private final int[][] picks;
  private int next;

  /** Draws each search's candidates from all listings, so that few of them are in the cache. */
  Inputs() {
    var random = new Random(0);
    picks = Stream.generate(() -> random.ints(0, LISTINGS).distinct().limit(CANDIDATES).toArray())
        .limit(SEARCHES).toArray(int[][]::new);
  }

  int[] nextCandidates() {
    next = (next + 1) % picks.length;
    return picks[next];
  }

  static byte[] bytes(String name) throws IOException {
    return Files.readAllBytes(Path.of(name));
  }

  /** Reads a file of float32 into memory that the peer can use without a copy. */
  static FloatBuffer floats(String name) throws IOException {
    byte[] bytes = bytes(name);
    return direct(bytes.length).put(bytes).flip().asFloatBuffer();
  }

  static ByteBuffer direct(int bytes) {
    return ByteBuffer.allocateDirect(bytes + 128).alignedSlice(64).limit(bytes)
        .order(ByteOrder.LITTLE_ENDIAN);
  }
}
