package rankloop.server;

import com.google.protobuf.ByteString;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import rankloop.proto.BatchFailure;
import rankloop.proto.BatchReply;
import rankloop.scorer.InvalidModelException;
import rankloop.scorer.InvalidRowsException;
import rankloop.scorer.Scorer;
import rankloop.server.errors.Failure;

/**
 * The {@code batch} command: length-delimited {@code rankloop.Rows} messages in, scores out. It
 * answers each message before it reads the next, so it can be a co-process.
 */
final class BatchCommand {
  private static final int MAX_MESSAGE_BYTES = 1 << 30;
  private static final int MAX_LENGTH_BITS = 35;

  // The Vector API is slower than plain loops until it is compiled, and that takes about as long as
  // they take for this many multiply-adds. Counting those, not seconds, keeps a run repeatable.
  private static final double WORK_BEFORE_VECTORS = 2e10;
  private static final int WORK_OF_A_SPLIT = 2;

  private final Path modelFile;
  private final InputStream in;
  // Of the message that is being answered, from 1.
  private long number;

  private interface Output {
    void write(byte[] scores) throws IOException;
  }

  private BatchCommand(Path modelFile, InputStream in) {
    this.modelFile = modelFile;
    this.in = in;
  }

  /** Writes bare little-endian float32 scores. */
  static void writeScores(Path modelFile, InputStream in, OutputStream out)
      throws Failure, IOException {
    var command = new BatchCommand(modelFile, in);
    try {
      command.run(out::write);
    } catch (InvalidModelException | InvalidRowsException | OutOfMemoryError e) {
      throw command.failure(e);
    }
  }

  /** Writes a numbered {@code rankloop.BatchReply} for each message, and one for a failure. */
  static void writeReplies(Path modelFile, InputStream in, OutputStream out)
      throws Failure, IOException {
    var command = new BatchCommand(modelFile, in);
    try {
      command.run(scores ->
          command.reply().setScores(ByteString.copyFrom(scores)).build().writeDelimitedTo(out));
    } catch (InvalidModelException | InvalidRowsException | OutOfMemoryError e) {
      Failure failure = command.failure(e);
      var data = BatchFailure.newBuilder().setCode(code(e)).setMessage(failure.getMessage());
      command.reply().setFailure(data).build().writeDelimitedTo(out);
      throw failure;
    }
  }

  private void run(Output out) throws InvalidModelException, IOException {
    Scorer scorer = load();
    double work = 0;
    for (int first = in.read(); first != -1; first = in.read()) {
      number++;
      float[] scores = scorer.scoreMessage(readMessage(first, in));
      var bytes = ByteBuffer.allocate(scores.length * Float.BYTES).order(ByteOrder.LITTLE_ENDIAN);
      bytes.asFloatBuffer().put(scores);
      out.write(bytes.array());
      boolean wasShort = work < WORK_BEFORE_VECTORS;
      work += (double) scores.length * (scorer.weights() + WORK_OF_A_SPLIT * scorer.splits());
      if (wasShort && work >= WORK_BEFORE_VECTORS && VectorModule.load()) {
        scorer = load();
      }
    }
  }

  private BatchReply.Builder reply() {
    return BatchReply.newBuilder().setNumber(number);
  }

  private static String code(Throwable cause) {
    if (cause instanceof OutOfMemoryError) {
      return "out_of_memory";
    }
    return cause instanceof InvalidModelException ? "invalid_model" : "invalid_rows";
  }

  private Failure failure(Throwable cause) {
    String place = number == 0 ? "cannot load " + modelFile : "input message " + number;
    return cause instanceof OutOfMemoryError
        ? new Failure(Failure.OTHER, place + ": out of memory. Raise -Xmx in JDK_JAVA_OPTIONS.")
        : new Failure(Failure.REFUSED, place + ": " + Failure.describe(cause));
  }

  private Scorer load() throws InvalidModelException {
    try (InputStream file = Files.newInputStream(modelFile)) {
      return Scorer.load(file.readNBytes(Scorer.MAX_MODEL_BYTES + 1));
    } catch (IOException e) {
      throw new InvalidModelException(Failure.describe(e));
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
