package rankloop.server;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Map;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Callback;
import rankloop.scorer.Batch;
import rankloop.scorer.Scorer;

/** What each of the host's paths answers. */
final class Api extends Handler.Abstract {
  static final String HEALTH = "/health";
  static final String METRICS = "/metrics";
  static final String SCORE = "/score";
  static final Map<String, String> METHODS = Map.of(HEALTH, "GET", METRICS, "GET", SCORE, "POST");

  private final LiveModel live;
  private final Metrics metrics;

  Api(LiveModel live, Metrics metrics) {
    this.live = live;
    this.metrics = metrics;
  }

  @Override
  public boolean handle(Request request, Response response, Callback callback) throws IOException {
    try {
      switch (Request.getPathInContext(request)) {
        case HEALTH -> Replies.json(response, naming(scorer()), callback);
        case METRICS -> Replies.bytes(response, Metrics.CONTENT_TYPE, metrics.scrape(), callback);
        case SCORE -> Replies.json(response, score(request), callback);
        default -> {
          return false;
        }
      }
    } catch (Refusal e) {
      Replies.error(response, e.status(), e.getMessage(), callback);
    }
    return true;
  }

  private ObjectNode score(Request request) throws IOException {
    try (InputStream body = new LimitedBody(request)) {
      // Taken once, so that a swap cannot come between the version and the scores.
      Scorer scorer = scorer();
      return answer(scorer, ScoreRequest.read(body, scorer));
    }
  }

  private ObjectNode answer(Scorer scorer, Batch batch) {
    ObjectNode answer = naming(scorer);
    ArrayNode scores = answer.putArray("scores");
    for (float score : batch.score()) {
      scores.add(score);
    }
    List<String> absent = batch.absent();
    if (!absent.isEmpty()) {
      absent.forEach(answer.putArray("absent")::add);
    }
    metrics.scored(batch.size(), absent);
    return answer;
  }

  private Scorer scorer() throws Refusal {
    return live.scorer().orElseThrow(
        () -> new Refusal(HttpStatus.SERVICE_UNAVAILABLE_503, "this host has no model yet"));
  }

  private static ObjectNode naming(Scorer scorer) {
    return Replies.object().put("model", scorer.version());
  }
}
