package rankloop.server.search;

import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import rankloop.proto.HistoryBounds;
import rankloop.proto.Rate;
import rankloop.scorer.Batch;
import rankloop.scorer.Scorer;
import rankloop.scorer.values.ValueReader;
import rankloop.server.candidates.Candidates;
import rankloop.server.candidates.Retrieved;
import rankloop.server.candidates.Sent;
import rankloop.server.candidates.Values;
import rankloop.server.coview.ModelSignals;
import rankloop.server.errors.Refusal;
import rankloop.server.guesthistory.GuestHistory;
import rankloop.server.listings.Listings;
import rankloop.server.listings.SearchSettings;
import rankloop.server.rates.RateTables;

/** A model, or the caller's own order, made ready for a snapshot if there is one. Immutable. */
public final class Ranker {
  /** The version of the order in which a caller sends its candidates. */
  public static final String ENGINE = "engine";

  // These three are null for the engine, and the last also without a snapshot.
  private final Scorer scorer;
  private final ModelInputs inputs;
  private final SnapshotCatalog catalog;
  private final Listings listings;
  private final PersonalFeatures personal;
  private final HistoryBounds history;
  private final List<Rate> rates;
  private final ValueReader reader;

  /** With no model, it is the engine. The snapshot may be null too. */
  Ranker(Scorer scorer, Listings listings, SearchSettings settings) {
    this.scorer = scorer;
    this.listings = listings;
    ModelSignals signals = scorer == null ? ModelSignals.NONE : ModelSignals.of(scorer);
    personal = new PersonalFeatures(signals, listings, settings);
    history = signals.history();
    rates = signals.rates();
    reader = settings.logReader();
    inputs = scorer == null ? null : new ModelInputs(scorer, settings.logReader());
    Set<String> computed = personal.keys();
    rates.stream().flatMap(RateFeatures::keys).forEach(computed::add);
    catalog =
        scorer == null || listings == null ? null : new SnapshotCatalog(inputs, listings, computed);
  }

  /** Tells whether this is the pair, so that it need not be prepared again. */
  boolean joins(Scorer model, Listings snapshot) {
    return scorer == model && listings == snapshot;
  }

  public String version() {
    return scorer == null ? ENGINE : scorer.version();
  }

  Scorer scorer() {
    return scorer;
  }

  public PersonalFeatures personal() {
    return personal;
  }

  /** Returns null if the model does not use guests' history. */
  HistoryBounds history() {
    return history;
  }

  /** Says which of the snapshot's columns hold text where the model wants a number, if any do. */
  Optional<String> typeMismatch() {
    return catalog == null ? Optional.empty() : catalog.typeMismatch();
  }

  /** Refuses a request whose text the model would not read as the number that is logged. */
  public void requireNumbers(RequestValues values) throws Refusal {
    var gaps = new Gaps();
    catalog.shared(values, gaps);
    if (!gaps.unreadable().isEmpty()) {
      throw Refusal.bad(gaps.unreadable().iterator().next(), "model " + version() + " expects a"
          + " number or a time, found other text or one with two meanings; send a JSON number");
    }
  }

  /** Returns the features from behaviour. With a history of null, that is only the rates. */
  public Computed computed(Query query, GuestHistory guest, RateTables tables, Gaps gaps) {
    var computed = new Computed(
        guest == null ? new LinkedHashMap<>() : personal.of(query, guest, gaps),
        new LinkedHashMap<>());
    if (!rates.isEmpty()) {
      var features = new RateFeatures(query, reader, gaps);
      rates.forEach(rate -> features.add(rate, tables, computed));
    }
    return computed;
  }

  /** It refuses nothing: a page that only one arm could lose would bias every experiment. */
  Ranking rank(Query query, GuestHistory guest, RateTables tables, Gaps gaps) {
    Candidates candidates = query.candidates();
    Computed computed = computed(query, guest, tables, gaps);
    if (scorer == null) {
      return new Ranking(ENGINE, sentScores(candidates), Comparator.naturalOrder(), computed);
    }
    float[] scores = candidates instanceof Retrieved found
        ? catalog.score(found, query.values(), computed.numbers(), gaps)
        : inputs.score(query, computed.numbers(), gaps);
    return new Ranking(version(), scores, (a, b) -> scores[a] > scores[b] ? -1
        : scores[a] < scores[b] ? 1 : candidates.tieBreak(a) - candidates.tieBreak(b), computed);
  }

  /** Returns the categories of a page's results, as this ranker's model takes them. */
  public Batch categoriesOf(Page page) {
    List<Result> results = page.results();
    return inputs.categories(page.query(),
        IntStream.range(0, results.size()).map(place -> results.get(place).candidate()).toArray());
  }

  private static float[] sentScores(Candidates candidates) {
    Values sent = candidates.values(Sent.ENGINE_SCORE);
    float[] scores = new float[candidates.size()];
    for (int at = 0; at < scores.length; at++) {
      scores[at] = sent != null && sent.has(at) ? (float) sent.number(at) : Float.NaN;
    }
    return scores;
  }
}
