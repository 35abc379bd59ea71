package rankloop.server.search;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.IntToDoubleFunction;
import rankloop.scorer.Batch;
import rankloop.scorer.Catalog;
import rankloop.scorer.Scorer;
import rankloop.server.candidates.Retrieved;
import rankloop.server.listings.Column;
import rankloop.server.listings.Listings;
import rankloop.server.listings.SearchSettings;

/** A snapshot's share of a model's work, done once for all the searches in it. Immutable. */
final class SnapshotCatalog {
  private final ModelInputs inputs;
  private final Scorer scorer;
  private final Listings listings;
  private final Catalog catalog;
  // The features that the snapshot lacks, and those that are worked out for each candidate.
  private final List<Integer> fromRequest = new ArrayList<>();
  private final List<Integer> live = new ArrayList<>();
  private final Set<String> unreadable = new TreeSet<>();

  SnapshotCatalog(ModelInputs inputs, Listings listings, Set<String> computed) {
    this.inputs = inputs;
    scorer = inputs.scorer;
    this.listings = listings;
    String priceKey =
        listings.pricing() == null ? null : Column.key(listings.pricing().price().name());
    Map<Integer, Column> fromListing = new TreeMap<>();
    for (String name : scorer.features()) {
      int feature = scorer.indexOf(name);
      String key = inputs.keys.get(feature);
      if (scorer.isNumeric(feature) && (computed.contains(key) || key.equals(priceKey))) {
        live.add(feature);
      } else {
        listings.column(name).ifPresentOrElse(
            column -> fromListing.put(feature, column), () -> fromRequest.add(feature));
      }
    }
    var throttle = new Throttle();
    catalog = scorer.newCatalog(
        listings.size(), names(fromListing.keySet()), names(live), (some, first) -> {
          fromListing.forEach((feature, column) -> set(some, feature, column, first));
          throttle.rest();
        });
  }

  Optional<String> typeMismatch() {
    return unreadable.isEmpty() ? Optional.empty() : Optional.of("snapshot " + listings.version()
        + " has text that is no number in " + String.join(", ", unreadable) + ", which model "
        + scorer.version() + " takes as missing");
  }

  float[] score(Retrieved found, RequestValues values, Map<String, IntToDoubleFunction> computed,
      Gaps gaps) {
    Batch search = shared(values, gaps);
    gaps.absent().addAll(catalog.absent(search));
    if (live.isEmpty()) {
      return catalog.score(found.rows(), search);
    }
    IntToDoubleFunction price =
        at -> found.quote().number(listings.pricing().price(), found.row(at));
    Batch each = inputs.rows(found.size());
    live.forEach(feature ->
        each.setNumbers(feature, computed.getOrDefault(inputs.keys.get(feature), price)));
    return catalog.score(found.rows(), search, each);
  }

  /** Returns one row with the features that the request gives. */
  Batch shared(RequestValues values, Gaps gaps) {
    Batch search = inputs.rows(1);
    for (int feature : fromRequest) {
      if (values.has(inputs.keys.get(feature))) {
        inputs.set(search, feature, null, values, gaps);
      }
    }
    return search;
  }

  private List<String> names(Collection<Integer> features) {
    return features.stream().map(scorer.features()::get).toList();
  }

  /** One bad cell must not keep a host from a new snapshot or from a rollback. */
  private void set(Batch some, int feature, Column column, int first) {
    if (scorer.isTime(feature)) {
      some.setTexts(
          feature, row -> inputs.timeOrMissing(column.text(first + row), feature, unreadable));
    } else if (!scorer.isNumeric(feature)) {
      some.setTexts(feature, row -> column.text(first + row));
    } else if (column.holdsNumbers()) {
      some.setNumbers(feature, row -> column.number(first + row));
    } else {
      some.setNumbers(feature, row -> number(column, first + row));
    }
  }

  private double number(Column column, int row) {
    String text = column.text(row);
    SearchSettings settings = listings.settings();
    return ModelInputs.agreed(settings.reader().number(text), settings.logReader().number(text))
        .orElseGet(() -> {
          unreadable.add(column.name());
          return Double.NaN;
        });
  }
}
