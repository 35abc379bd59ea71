package rankloop.server;

import java.io.IOException;

/** A request that gets an error status. It is an IOException so that a stream can raise it. */
final class Refusal extends IOException {
  private static final long serialVersionUID = 1;

  private final int status;

  Refusal(int status, String message) {
    super(message);
    this.status = status;
  }

  int status() {
    return status;
  }
}
