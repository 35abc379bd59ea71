package rankloop.server;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import rankloop.scorer.InvalidModelException;
import rankloop.scorer.InvalidRowsException;
import rankloop.scorer.Scorer;
import rankloop.server.errors.Failure;

/**
 * The {@code batch} command: length-delimited {@code rankloop.Rows} messages in, little-endian
 * float32 scores out. It answers each message before it reads the next, so it can be a co-process.
 */
final class BatchCommand {
  private static final int MAX_MESSAGE_BYTES = 1 << 30;
  private static final int MAX_LENGTH_BITS = 35;

  // The Vector API is slower than plain loops until it is compiled, and that takes about as long as
  // they take for this many multiply-adds. Counting those, not seconds, keeps a run repeatable.
  private static final double WORK_BEFORE_VECTORS = 2e10;

  private BatchCommand() {}

  static void run(Path modelFile, InputStream in, OutputStream out) throws Failure, IOException {
    Scorer scorer = load(modelFile);
    long number = 1;
    double work = 0;
    try {
      for (int first = in.read(); first != -1; first = in.read(), number++) {
        float[] scores = scorer.scoreMessage(readMessage(first, in));
        var bytes = ByteBuffer.allocate(scores.length * Float.BYTES).order(ByteOrder.LITTLE_ENDIAN);
        bytes.asFloatBuffer().put(scores);
        out.write(bytes.array());
        out.flush();
        boolean wasShort = work < WORK_BEFORE_VECTORS;
        work += (double) scores.length * scorer.weights();
        if (wasShort && work >= WORK_BEFORE_VECTORS && VectorModule.load()) {
          scorer = load(modelFile);
        }
      }
    } catch (InvalidRowsException e) {
      throw new Failure(Failure.REFUSED, "input message " + number + ": " + e.getMessage());
    }
  }

  private static Scorer load(Path file) throws Failure {
    try (InputStream in = Files.newInputStream(file)) {
      return Scorer.load(in.readNBytes(Scorer.MAX_MODEL_BYTES + 1));
    } catch (IOException | InvalidModelException e) {
      throw new Failure(Failure.REFUSED, "cannot load " + file + ": " + Failure.describe(e));
    }
  }

  private static byte[] readMessage(int first, InputStream in) throws IOException {
    long length = readVarint(first, in);
    if (length > MAX_MESSAGE_BYTES) {
      throw new InvalidRowsException(
          "larger than the limit of " + MAX_MESSAGE_BYTES + " bytes; send fewer rows at a time");
    }
    byte[] message = in.readNBytes((int) length);
    if (message.length < length) {
      throw new InvalidRowsException("expected " + length + " bytes, found " + message.length);
    }
    return message;
  }

  private static long readVarint(int first, InputStream in) throws IOException {
    long value = first & 0x7f;
    int last = first;
    for (int shift = 7; last >= 0x80; shift += 7) {
      last = in.read();
      if (last == -1 || shift >= MAX_LENGTH_BITS) {
        throw new InvalidRowsException("it does not start with its length as a varint");
      }
      value |= (long) (last & 0x7f) << shift;
    }
    return value;
  }
}
