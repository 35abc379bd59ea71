package rankloop.server.http;

import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.server.Request;
import rankloop.server.errors.Refusal;

/** A request's body, refused as soon as it proves too large or too slow. */
public final class LimitedBody extends InputStream {
  public static final int MAX_BYTES = 16 << 20;
  // A sender holds one of a few places while it sends, so it may not take for ever.
  static final Duration MAX_TIME = Duration.ofSeconds(10);

  private final InputStream in;
  private final long deadline = System.nanoTime() + MAX_TIME.toNanos();
  private final int limit;
  private long count;

  LimitedBody(Request request, int limit) throws Refusal {
    this.limit = limit;
    checkSize(request.getLength());
    in = Request.asInputStream(new Request.Wrapper(request) {
      @Override
      public void fail(Throwable closedEarly) {
        // Closing the stream must leave the rest of the body for Drain to read.
      }
    });
  }

  @Override
  public int read() throws IOException {
    byte[] one = new byte[1];
    return read(one, 0, 1) == -1 ? -1 : Byte.toUnsignedInt(one[0]);
  }

  @Override
  public int read(byte[] buffer, int offset, int length) throws IOException {
    int read;
    try {
      read = in.read(buffer, offset, length);
    } catch (IOException e) {
      checkTime();
      throw new Refusal(HttpStatus.BAD_REQUEST_400, "the body broke off before its end");
    }
    count += Math.max(read, 0);
    checkSize(count);
    checkTime();
    return read;
  }

  @Override
  public void close() throws IOException {
    in.close();
  }

  private void checkTime() throws Refusal {
    if (System.nanoTime() - deadline > 0) {
      throw new Refusal(HttpStatus.REQUEST_TIMEOUT_408,
          "the body took more than " + MAX_TIME.toSeconds() + " seconds to arrive");
    }
  }

  private void checkSize(long bytes) throws Refusal {
    if (bytes > limit) {
      throw Refusal.tooLarge("the body is larger than the limit of " + limit + " bytes");
    }
  }
}
