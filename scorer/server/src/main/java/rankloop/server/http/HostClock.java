package rankloop.server.http;

import com.fasterxml.jackson.databind.node.TextNode;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import org.eclipse.jetty.server.Request;
import rankloop.server.errors.Refusal;

/** The time of a request. Only a host that was started for a simulation lets callers set it. */
public record HostClock(boolean simulated) {
  static final String HEADER = "Simulated-Time";

  private static final Duration MAX_SKEW = Duration.ofMinutes(5);

  Instant now(Request request) throws Refusal {
    String header = request.getHeaders().get(HEADER);
    if (header == null) {
      return Instant.now().truncatedTo(ChronoUnit.MILLIS);
    }
    if (!simulated) {
      throw Refusal.bad(HEADER, "this host was not started with --simulated-clock");
    }
    return new Field(HEADER, TextNode.valueOf(header)).time();
  }

  void check(Field time) throws Refusal {
    if (!simulated && time.time().isAfter(Instant.now().plus(MAX_SKEW))) {
      throw time.bad(
          "more than " + MAX_SKEW.toMinutes() + " minutes in the future; check the sender's clock");
    }
  }
}
