package rankloop.server.errors;

import java.io.IOException;
import org.eclipse.jetty.http.HttpStatus;

/** A request that gets an error status. It is an IOException so that a stream can raise it. */
public final class Refusal extends IOException {
  private static final long serialVersionUID = 1;

  private final int status;

  public Refusal(int status, String message) {
    super(message);
    this.status = status;
  }

  /** A 400 for the field at a place such as {@code rows[3].price}; the empty one is the body. */
  public static Refusal bad(String place, String problem) {
    return new Refusal(
        HttpStatus.BAD_REQUEST_400, (place.isEmpty() ? "body" : place) + ": " + problem);
  }

  public static Refusal notFound(String message) {
    return new Refusal(HttpStatus.NOT_FOUND_404, message);
  }

  public static Refusal tooLarge(String message) {
    return new Refusal(HttpStatus.PAYLOAD_TOO_LARGE_413, message);
  }

  public static Refusal unavailable(String message) {
    return new Refusal(HttpStatus.SERVICE_UNAVAILABLE_503, message);
  }

  public int status() {
    return status;
  }
}
