package rankloop.server.search;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import rankloop.proto.HistoryBounds;
import rankloop.scorer.Scorer;
import rankloop.server.guesthistory.Affinity;
import rankloop.server.listings.Listings;
import rankloop.server.listings.SearchSettings;
import rankloop.server.rates.RateTables;
import rankloop.server.status.ServedVersions;

/**
 * All that a host serves at one moment. A request takes it once, so that no swap can come between
 * its parts. Each but the settings, the engine and the rates is null where there is none.
 *
 * @param revision of the pointer that was last followed; 0 if there is none, and null at start
 * @param challenger the engine stands for either path's base ranker
 * @param experiment null unless there is a challenger to rank with
 * @param holdback null unless a model is live
 */
public record ServingState(Long revision, SearchSettings settings, Listings listings,
    Ranker engine, Ranker formula, Ranker live, Ranker challenger, Experiment experiment,
    Experiment holdback, RateTables rates) {

  /** Returns the state of a host that has loaded nothing. */
  public static ServingState starting(SearchSettings settings) {
    return new ServingState(null, settings, null, new Ranker(null, null, settings), null, null,
        null, null, null, RateTables.NONE);
  }

  /**
   * Returns the state with these parts. It reuses the rankers whose parts have not changed.
   *
   * @param contender the experiment's challenger, or null if that is the engine
   */
  public ServingState next(long nextRevision, Listings snapshot, Scorer model, Experiment running,
      Scorer contender, Experiment held) {
    SearchSettings next = snapshot == null ? settings : snapshot.settings();
    var known = new ArrayList<>(rankers().toList());
    Scorer nextFormula = snapshot == null ? null : snapshot.formula().orElse(null);
    return new ServingState(nextRevision, next, snapshot,
        ranker(null, snapshot, next, known),
        nextFormula == null ? null : ranker(nextFormula, snapshot, next, known),
        model == null ? null : ranker(model, snapshot, next, known),
        running == null ? null : ranker(contender, snapshot, next, known),
        running, model == null ? null : held, rates);
  }

  public ServingState withRates(RateTables tables) {
    return new ServingState(revision, settings, listings, engine, formula, live, challenger,
        experiment, holdback, tables);
  }

  /** Returns what {@code /search} and {@code /score} rank with: the live model, or the formula. */
  public Ranker liveOrFormula() {
    return live != null ? live : formula;
  }

  /** Returns the scorer of {@link #liveOrFormula}. */
  public Scorer model() {
    return liveOrFormula() == null ? null : liveOrFormula().scorer();
  }

  /** Returns how much of guests' history to keep, or null if nothing asks for any. */
  public HistoryBounds history() {
    // The settings' come first, so that the next model is judged on what it will be given. A
    // model that was trained with a history gets one even before the settings ask for it.
    return Stream.concat(Stream.ofNullable(settings.history()), rankers().map(Ranker::history))
        .filter(Objects::nonNull).findFirst().orElse(null);
  }

  /** Returns those of the settings and of every model, whose values histories have to keep. */
  public List<Affinity> affinities() {
    return rankers().flatMap(ranker -> ranker.personal().affinities().stream()).distinct().toList();
  }

  /** Returns how many features the widest of the models has. */
  public int mostFeatures() {
    return rankers().map(Ranker::scorer).filter(Objects::nonNull)
        .mapToInt(scorer -> scorer.features().size()).max().orElse(0);
  }

  public boolean takesPrices() {
    return listings != null && listings.pricing() != null;
  }

  public ServedVersions versions() {
    return new ServedVersions(
        model() == null ? null : model().version(),
        listings == null ? null : listings.version(),
        experiment == null ? null : experiment.id());
  }

  /** Says where the snapshot does not fit a model that is in use. */
  public List<String> typeMismatches() {
    return rankers().distinct().flatMap(ranker -> ranker.typeMismatch().stream()).toList();
  }

  private Stream<Ranker> rankers() {
    return Stream.of(live, formula, challenger, engine).filter(Objects::nonNull);
  }

  private static Ranker ranker(
      Scorer scorer, Listings snapshot, SearchSettings settings, List<Ranker> known) {
    Ranker ranker = known.stream().filter(old -> old.joins(scorer, snapshot)).findAny()
        .orElseGet(() -> new Ranker(scorer, snapshot, settings));
    known.add(ranker);
    return ranker;
  }
}
