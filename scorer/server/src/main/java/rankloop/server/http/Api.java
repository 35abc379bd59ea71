package rankloop.server.http;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.BooleanNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.util.URIUtil;
import rankloop.proto.Event;
import rankloop.proto.HistoryBounds;
import rankloop.scorer.Batch;
import rankloop.scorer.Scorer;
import rankloop.scorer.values.ValueReader;
import rankloop.server.candidates.Retrieved;
import rankloop.server.errors.Refusal;
import rankloop.server.events.Shipper;
import rankloop.server.events.Spool;
import rankloop.server.guesthistory.GuestHistories;
import rankloop.server.guesthistory.GuestHistory;
import rankloop.server.prices.PriceList;
import rankloop.server.search.Gaps;
import rankloop.server.search.Page;
import rankloop.server.search.PageBuilder;
import rankloop.server.search.Query;
import rankloop.server.search.Ranker;
import rankloop.server.search.SearchEvent;
import rankloop.server.search.ServingState;
import rankloop.server.status.Metrics;
import rankloop.server.status.ServedVersions;
import rankloop.server.status.UnknownValues;

/** What each of the host's paths answers. */
public final class Api {
  static final String HEALTH = "/health";
  static final String READY = "/ready";
  static final String METRICS = "/metrics";
  static final String SCORE = "/score";
  static final String SEARCH = "/search";
  static final String RANK = "/rank";
  static final String EVENTS = "/events";
  static final String FLUSH = "/flush";
  static final String SIMILAR = "/similar";
  static final Map<String, String> METHODS = Map.of(HEALTH, "GET", READY, "GET", METRICS, "GET",
      SCORE, "POST", SEARCH, "POST", RANK, "POST", EVENTS, "POST", FLUSH, "POST", SIMILAR, "GET");
  static final Set<String> PROBES = Set.of(HEALTH, READY);
  static final int NEIGHBOURS = 12;

  // Its row, its score, its index for sorting, and the values that are worked out for each search.
  private static final long BYTES_A_CANDIDATE = 32;
  // A batch holds every feature of every candidate, in arrays that double as they grow.
  private static final long BYTES_A_FEATURE = 12;

  private final Supplier<ServingState> serving;
  private final Supplier<PriceList> prices;
  private final GuestHistories histories;
  private final Spool spool;
  private final Shipper shipper;
  private final HostClock clock;
  private final Metrics metrics;
  private final UnknownValues unknown;

  public Api(Supplier<ServingState> serving, Supplier<PriceList> prices, GuestHistories histories,
      Spool spool, Shipper shipper, HostClock clock, Metrics metrics, UnknownValues unknown) {
    this.serving = serving;
    this.prices = prices;
    this.histories = histories;
    this.spool = spool;
    this.shipper = shipper;
    this.clock = clock;
    this.metrics = metrics;
    this.unknown = unknown;
  }

  /** Returns the path without the listing's id that it may end in. */
  static String route(String path) {
    return path.startsWith(SIMILAR + "/") ? SIMILAR : path;
  }

  /** Returns the limit of the request's body, or 0 if its path reads none. */
  static int maxBodyBytes(Request request) {
    return switch (Request.getPathInContext(request)) {
      case SCORE -> ScoreRequest.MAX_BYTES;
      case SEARCH -> SearchRequest.MAX_BYTES;
      case RANK -> RankRequest.MAX_BYTES;
      case EVENTS -> EventsRequest.MAX_BYTES;
      default -> 0;
    };
  }

  Reply answer(Request request, Body body) throws IOException {
    return switch (route(Request.getPathInContext(request))) {
      case HEALTH -> Reply.json(versions(withModel()));
      case READY -> Reply.json(ready());
      case METRICS -> new Reply(Metrics.CONTENT_TYPE, metrics.scrape());
      case SCORE -> Reply.json(score(body, clock.now(request)));
      case SEARCH -> new Reply(Reply.JSON, search(body, clock.now(request)));
      case RANK -> new Reply(Reply.JSON, rank(body, clock.now(request)));
      case EVENTS -> Reply.json(events(body, clock.now(request)));
      case FLUSH -> Reply.json(flush());
      case SIMILAR -> Reply.json(similar(request));
      default -> throw Refusal.notFound("no such path");
    };
  }

  /** A host can always rank, but before its first poll it does not know what with. */
  private ObjectNode ready() throws Refusal {
    ServingState state = serving.get();
    if (state.revision() == null) {
      throw Refusal.unavailable("this host is starting");
    }
    return versions(state).put("model", (state.live() == null ? state.engine() : state.live())
        .version()).put("revision", state.revision());
  }

  private static ObjectNode versions(ServingState state) {
    ServedVersions versions = state.versions();
    ObjectNode answer = Reply.object().put("model", versions.model());
    if (versions.snapshot() != null) {
      answer.put("snapshot", versions.snapshot());
    }
    return versions.experiment() == null ? answer : answer.put("experiment", versions.experiment());
  }

  private ObjectNode score(Body body, Instant now) throws IOException {
    ServingState state = withModel();
    Scorer scorer = state.model();
    var gaps = new Gaps();
    Batch batch = ScoreRequest.read(ScoreSignals.addTo(body, state, histories, now, gaps), scorer);
    ObjectNode answer = Reply.object().put("model", scorer.version());
    ArrayNode scores = answer.putArray("scores");
    for (float score : batch.score()) {
      scores.add(score);
    }
    List<String> absent =
        Stream.concat(batch.absent().stream(), gaps.absent().stream()).distinct().toList();
    if (!absent.isEmpty()) {
      absent.forEach(answer.putArray("absent")::add);
    }
    unknown.add(scorer, batch).forEach(name -> answer.withArrayProperty("unknown").add(name));
    metrics.scored(batch.size(), absent);
    return answer;
  }

  private byte[] search(Body body, Instant now) throws IOException {
    Field fields = body.tree();
    ServingState state = withSnapshot();
    Query query = SearchRequest.read(fields, state.listings(), prices.get(), now);
    body.memory().take(BYTES_A_CANDIDATE * query.candidates().size());
    // Whichever ranker the guest is to get, so that no arm of an experiment alone loses searches.
    state.liveOrFormula().requireNumbers(query.values());
    if (query.candidates() instanceof Retrieved found && found.quote().fellBack()) {
      metrics.pricesFellBack();
    }
    return serve(state, state.formula(), query);
  }

  private byte[] rank(Body body, Instant now) throws IOException {
    ServingState state = serving.get();
    Query query = RankRequest.read(body, state, now);
    body.memory().take(
        (BYTES_A_CANDIDATE + BYTES_A_FEATURE * state.mostFeatures()) * query.candidates().size());
    return serve(state, state.engine(), query);
  }

  /** All that follows retrieval, whether the host retrieved or the caller did. */
  private byte[] serve(ServingState state, Ranker base, Query query) throws IOException {
    GuestHistory history = state.history() == null ? GuestHistory.NONE : recall(query, state);
    Page page = PageBuilder.build(state, base, query, history);
    metrics.scored(query.candidates().size(), page.gaps().absent());
    metrics.unreadable(page.gaps().unreadable());
    if (state.live() != null || base == state.formula()) {
      // Training saw only what was shown, and candidates that never were would look unknown.
      unknown.add(state.model(), state.liveOrFormula().categoriesOf(page));
    }
    return page.reply(query.purpose().isLogged() && !record(page, state));
  }

  /** Tells whether the search is in the spool. */
  private boolean record(Page page, ServingState state) throws IOException {
    metrics.showed(page.kind());
    if (state.history() != null && !page.query().guest().isEmpty()) {
      histories.showed(page.query().key(), page.forClicks(state.affinities()));
    }
    return spool.offerSearch(SearchEvent.line(page));
  }

  /** The history is logged with the search, so that training takes it as it was, gaps and all. */
  private GuestHistory recall(Query query, ServingState state) {
    GuestHistory history =
        histories.before(query.key(), query.guest(), query.time(), state.history());
    query.values().addList(GuestHistory.CLICKED, history.clicked());
    query.values().addList(GuestHistory.SKIPPED, history.skipped());
    if (!state.affinities().stream().allMatch(affinity -> affinity.isKnownIn(history))) {
      query.values().add(GuestHistory.PARTIAL, BooleanNode.TRUE);
    }
    return history;
  }

  private ObjectNode similar(Request request) throws Refusal {
    String path = URIUtil.decodePath(Request.getPathInContext(request));
    String listing = path.substring(Math.min(SIMILAR.length() + 1, path.length()));
    Ranker live = withSnapshot().liveOrFormula();
    ObjectNode answer = Reply.object().put("listing", listing).put("model", live.version());
    ArrayNode similar = answer.putArray("similar");
    live.personal().neighbours(listing, NEIGHBOURS).forEach(each ->
        similar.addObject().put("listing", each.listing()).put("similarity", each.similarity()));
    return answer;
  }

  private ObjectNode events(Body body, Instant now) throws IOException {
    ServingState state = serving.get();
    ValueReader reader = state.settings().logReader();
    var events = EventsRequest.read(body.tree(), reader, now, clock);
    try {
      spool.commit(events.lines());
    } catch (IOException e) {
      throw Refusal.unavailable("this host cannot write events to " + spool.folder() + ": "
          + e.getMessage() + "; send them again");
    }
    HistoryBounds bounds = state.history();
    if (bounds != null) {
      events.events().forEach(event -> remember(event, reader, now, bounds));
    }
    metrics.accepted(events.events().size());
    return Reply.object().put("accepted", events.events().size());
  }

  private void remember(Event event, ValueReader reader, Instant now, HistoryBounds bounds) {
    Instant sent = Instant.ofEpochSecond(event.getTime().getSeconds(), event.getTime().getNanos());
    // A click that has arrived has happened, even if its sender's clock is ahead.
    Instant time = clock.simulated() || sent.isBefore(now) ? sent : now;
    if (event.hasClick() || event.hasView()) {
      boolean click = event.hasClick();
      histories.clicked(
          reader.key(click ? event.getClick().getSearch() : event.getView().getSearch()),
          reader.key(click ? event.getClick().getListing() : event.getView().getListing()),
          Objects.requireNonNullElse(reader.key(event.getGuest()), ""), time, bounds);
    }
  }

  private ObjectNode flush() throws Refusal {
    try {
      shipper.flush();
    } catch (IOException e) {
      throw Refusal.unavailable("cannot ship events: " + e.getMessage());
    }
    return Reply.object().put("flushed", true);
  }

  private ServingState withSnapshot() throws Refusal {
    ServingState state = withModel();
    if (state.listings() == null) {
      throw Refusal.unavailable("this host has no snapshot yet; run \"rankloop publish\"");
    }
    return state;
  }

  private ServingState withModel() throws Refusal {
    ServingState state = serving.get();
    if (state.model() == null) {
      throw Refusal.unavailable("this host has no model yet");
    }
    return state;
  }
}
