package rankloop.server.search;

import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Consumer;
import rankloop.scorer.Batch;
import rankloop.scorer.Catalog;
import rankloop.scorer.InvalidRowsException;
import rankloop.scorer.Scorer;
import rankloop.server.errors.Refusal;
import rankloop.server.listings.Column;
import rankloop.server.listings.Listings;

/** A model together with a snapshot, whose share of the model's input is prepared. Immutable. */
public final class Ranker {
  private final Scorer scorer;
  private final Listings listings;
  private final Catalog catalog;
  // The key of each feature that the snapshot lacks, by the feature's index.
  private final Map<Integer, String> fromRequest = new TreeMap<>();
  private final Set<String> unreadable = new TreeSet<>();

  public Ranker(Scorer scorer, Listings listings) {
    this.scorer = scorer;
    this.listings = listings;
    Map<Integer, Column> fromListing = new TreeMap<>();
    for (String name : scorer.features()) {
      int feature = scorer.indexOf(name);
      listings.column(name).ifPresentOrElse(column -> fromListing.put(feature, column),
          () -> fromRequest.put(feature, Column.key(name)));
    }
    Batch batch = scorer.newBatch();
    for (int row = 0; row < listings.size(); row++) {
      batch.addRow();
      for (Map.Entry<Integer, Column> source : fromListing.entrySet()) {
        set(batch, source.getKey(), source.getValue(), row);
      }
    }
    catalog = batch.toCatalog();
  }

  /** Tells whether this is the pair, so that it need not be prepared again. */
  boolean joins(Scorer model, Listings snapshot) {
    return scorer == model && listings == snapshot;
  }

  String version() {
    return scorer.version();
  }

  /** Says which columns hold text where the model wants a number, if any do. */
  Optional<String> misfit() {
    return unreadable.isEmpty() ? Optional.empty() : Optional.of("snapshot " + listings.version()
        + " has text that is no number in " + String.join(", ", unreadable) + ", which model "
        + version() + " takes as missing");
  }

  /**
   * Scores and sorts the candidates.
   *
   * @param absent is told each feature that neither the snapshot nor the request has
   */
  Ranking rank(int[] rows, RequestValues values, Consumer<String> absent) throws Refusal {
    Batch search = scorer.newBatch().addRow();
    for (Map.Entry<Integer, String> source : fromRequest.entrySet()) {
      String key = source.getValue();
      if (!values.has(key)) {
        absent.accept(scorer.features().get(source.getKey()));
        continue;
      }
      try {
        search.set(source.getKey(), values.text(key));
      } catch (InvalidRowsException e) {
        throw Refusal.bad(key, "model " + version() + " expects a number, found other text");
      }
    }
    return new Ranking(version(), listings, rows, catalog.score(rows, search));
  }

  /** One bad cell must not keep a host from a new snapshot or from a rollback. */
  private void set(Batch batch, int feature, Column column, int row) {
    if (scorer.isNumeric(feature) && column.holdsNumbers()) {
      batch.set(feature, column.number(row));
      return;
    }
    try {
      batch.set(feature, column.text(row));
    } catch (InvalidRowsException e) {
      unreadable.add(column.name());
    }
  }
}
