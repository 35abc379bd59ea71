package rankloop.server.http;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.io.InputStream;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Callback;
import rankloop.scorer.Batch;
import rankloop.scorer.Scorer;
import rankloop.server.errors.Refusal;
import rankloop.server.events.Shipper;
import rankloop.server.events.Spool;
import rankloop.server.search.Lineup;
import rankloop.server.search.Page;
import rankloop.server.search.Query;
import rankloop.server.search.Search;
import rankloop.server.status.HostState;
import rankloop.server.status.Metrics;

/** What each of the host's paths answers. */
public final class Api extends Handler.Abstract {
  static final String HEALTH = "/health";
  static final String METRICS = "/metrics";
  static final String SCORE = "/score";
  static final String SEARCH = "/search";
  static final String EVENTS = "/events";
  static final String FLUSH = "/flush";
  static final String SIMILAR = "/similar";
  static final Map<String, String> METHODS = Map.of(HEALTH, "GET", METRICS, "GET",
      SCORE, "POST", SEARCH, "POST", EVENTS, "POST", FLUSH, "POST");

  private final Supplier<Lineup> lineups;
  private final Spool spool;
  private final Shipper shipper;
  private final HostClock clock;
  private final Metrics metrics;

  public Api(
      Supplier<Lineup> lineups, Spool spool, Shipper shipper, HostClock clock, Metrics metrics) {
    this.lineups = lineups;
    this.spool = spool;
    this.shipper = shipper;
    this.clock = clock;
    this.metrics = metrics;
  }

  /** Returns the path without the listing's id that it may end in. */
  static String route(String path) {
    return path.startsWith(SIMILAR + "/") ? SIMILAR : path;
  }

  @Override
  public boolean handle(Request request, Response response, Callback callback) throws IOException {
    try {
      switch (Request.getPathInContext(request)) {
        case HEALTH -> Replies.json(response, health(), callback);
        case METRICS -> Replies.bytes(response, Metrics.CONTENT_TYPE, metrics.scrape(), callback);
        case SCORE -> Replies.json(response, score(request), callback);
        case SEARCH -> Replies.bytes(response, Replies.JSON, search(request), callback);
        case EVENTS -> Replies.json(response, events(request), callback);
        case FLUSH -> Replies.json(response, flush(request), callback);
        default -> {
          return false;
        }
      }
    } catch (Refusal e) {
      Replies.error(response, e.status(), e.getMessage(), callback);
    }
    return true;
  }

  private ObjectNode health() throws Refusal {
    HostState state = lineup().state();
    ObjectNode answer = Replies.object().put("model", state.model());
    if (state.snapshot() != null) {
      answer.put("snapshot", state.snapshot());
    }
    return state.experiment() == null ? answer : answer.put("experiment", state.experiment());
  }

  private ObjectNode score(Request request) throws IOException {
    try (InputStream body = new LimitedBody(request, LimitedBody.MAX_BYTES)) {
      Scorer scorer = lineup().model();
      return answer(scorer, ScoreRequest.read(body, scorer));
    }
  }

  private ObjectNode answer(Scorer scorer, Batch batch) {
    ObjectNode answer = Replies.object().put("model", scorer.version());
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

  private byte[] search(Request request) throws IOException {
    Instant now = clock.now(request);
    Field body = tree(request, SearchRequest.MAX_BYTES);
    Lineup lineup = lineup();
    if (lineup.listings() == null) {
      throw Refusal.unavailable("this host has no snapshot yet; run \"rankloop publish\"");
    }
    Query query = SearchRequest.read(body, lineup.listings(), now);
    Page page = Search.run(lineup, query);
    metrics.scored(page.found(), page.absent());
    if (query.preview() == null) {
      spool.offerSearch(page.logLine());
    }
    return page.reply();
  }

  private ObjectNode events(Request request) throws IOException {
    Instant now = clock.now(request);
    var events = EventsRequest.read(tree(request, EventsRequest.MAX_BYTES), now, clock);
    try {
      spool.commit(events.lines());
    } catch (IOException e) {
      throw Refusal.unavailable("this host cannot write events now; send them again");
    }
    metrics.accepted(events.count());
    return Replies.object().put("accepted", events.count());
  }

  private ObjectNode flush(Request request) throws Refusal {
    // The shipper has a time limit of its own.
    request.addIdleTimeoutListener(timeout -> false);
    try {
      shipper.flush();
    } catch (IOException e) {
      throw Refusal.unavailable("cannot ship events: " + e.getMessage());
    }
    return Replies.object().put("flushed", true);
  }

  private Lineup lineup() throws Refusal {
    Lineup lineup = lineups.get();
    if (lineup.model() == null) {
      throw Refusal.unavailable("this host has no model yet");
    }
    return lineup;
  }

  private static Field tree(Request request, int limit) throws IOException {
    try (InputStream body = new LimitedBody(request, limit)) {
      return JsonBody.tree(body);
    }
  }
}
