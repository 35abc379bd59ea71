package rankloop.scorer;

import java.util.Arrays;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import rankloop.scorer.features.Columns;
import rankloop.scorer.features.DerivedFeature;
import rankloop.scorer.features.Features;
import rankloop.scorer.features.Scope;
import rankloop.scorer.features.Scopes;
import rankloop.scorer.inference.ExecutionPlan;
import rankloop.scorer.inference.LoadedModel;
import rankloop.scorer.inference.Workspace;

/**
 * Listings for which all the work that does not depend on the search is done once, so that a search
 * only picks rows and adds its own terms. Immutable and thread-safe. Its scores are those of a
 * {@link Batch} with the same values, but for the rounding of sums that are taken in another order.
 *
 * <pre>{@code
 * Catalog catalog = everyListing.toCatalog();
 * Batch search = scorer.newBatch().addRow().set(scorer.indexOf("nights"), 2);
 * float[] scores = catalog.score(new int[] {4, 7, 19}, search);
 * }</pre>
 */
public final class Catalog {
  private final Features features;
  // By the index of each feature that callers send.
  private final Scope[] given;
  private final Scopes scopes;
  private final ExecutionPlan plan;
  private final boolean takesLive;
  // The raw values that a request needs for each candidate, and the listings' own among them.
  private final int[] numberSlots;
  private final int[] categorySlots;
  private final boolean needsCities;
  private final Columns listings;

  /** Asks for one or more listings at a time, by the number of the first, until it has all. */
  Catalog(LoadedModel model, Scope[] given, int size, IntFunction<Columns> listingsFrom) {
    features = model.features;
    this.given = given;
    scopes = new Scopes(features, feature -> given[feature]);
    takesLive = Arrays.asList(given).contains(Scope.ROW);
    plan = new ExecutionPlan(model, scopes, size);
    needsCities = scopes.neighbourhood == Scope.ROW
        || scopes.offsets == Scope.ROW && features.location.centreLatitude == -1;
    numberSlots = rawNumbers().distinct().toArray();
    categorySlots = rawCategories().distinct().toArray();
    listings = Columns.blank(size, features,
        IntStream.of(numberSlots).filter(at -> scopes.numbers[at] == Scope.LISTING).toArray(),
        IntStream.of(categorySlots).filter(at -> scopes.categories[at] == Scope.LISTING)
            .toArray());
    var tile = model.newTile();
    int first = 0;
    while (first < size) {
      Columns some = listingsFrom.apply(first);
      plan.precompute(features.derive(some, scopes, Scope.LISTING), first, tile);
      if (needsCities) {
        System.arraycopy(some.cities(), 0, listings.cities(), first, some.size());
      }
      listings.put(first, some);
      first += some.size();
    }
  }

  /**
   * Scores some of the listings for one search.
   *
   * @param rows the listings, by their place in the batch that this catalog was made from
   * @param search one row of the same model; it gives the features that were set in no listing
   */
  public float[] score(int[] rows, Batch search) {
    if (takesLive) {
      throw new IllegalArgumentException("expected the values of the catalog's live features");
    }
    return score(rows, search.columns(features, 1), null);
  }

  /**
   * Scores some of the listings for one search, with values that depend on both.
   *
   * @param live a row for each of {@code rows}; it gives the features that were named as live when
   *     the catalog was made, and no others
   */
  public float[] score(int[] rows, Batch search, Batch live) {
    return score(rows, search.columns(features, 1), live.columns(features, rows.length));
  }

  /** Returns the features that are neither live nor set in any listing or in the search's row. */
  public List<String> absent(Batch search) {
    return search.absent().stream()
        .filter(name -> given[features.indexOf(name)] == Scope.SEARCH).toList();
  }

  float[] score(int[] rows, Columns search, Columns live) {
    for (int row : rows) {
      if (row < 0 || row >= listings.size()) {
        throw new IndexOutOfBoundsException(
            "expected a listing below " + listings.size() + ", found " + row);
      }
    }
    Columns shared = features.derive(search, scopes, Scope.SEARCH);
    Workspace workspace = plan.model.borrowWorkspace(rows.length);
    Columns picked = workspace.columns(rows.length, numberSlots, categorySlots);
    pickNumbers(rows, search, live, picked);
    pickCategories(rows, search, live, picked);
    features.deriveInPlace(picked, scopes);
    float[] scores = plan.score(picked, new int[] {rows.length}, rows, shared, workspace);
    plan.model.returnWorkspace(workspace);
    return scores;
  }

  private IntStream rawNumbers() {
    IntStream slots =
        IntStream.of(plan.writer.numericSlots).filter(slot -> scopes.ofValue(slot) == Scope.ROW);
    slots = IntStream.concat(slots, features.derived.stream()
        .filter(each -> scopes.numbers[each.slot] == Scope.ROW)
        .flatMapToInt(DerivedFeature::numberSlots));
    if (scopes.offsets == Scope.ROW || scopes.neighbourhood == Scope.ROW) {
      slots = IntStream.concat(slots, IntStream.of(features.location.numberSlots()));
    }
    return scopes.coldStart == Scope.ROW
        ? IntStream.concat(slots, IntStream.of(features.coldStart.numberSlots())) : slots;
  }

  private IntStream rawCategories() {
    IntStream slots = IntStream.of(plan.writer.categorySlots);
    if (scopes.neighbourhood == Scope.ROW) {
      slots = IntStream.concat(slots, IntStream.of(features.location.neighbourhood));
    }
    return scopes.coldStart == Scope.ROW
        ? IntStream.concat(slots, IntStream.of(features.coldStart.near)) : slots;
  }

  /** Where the scope is the row and there are no live values, the value is still to be derived. */
  private void pickNumbers(int[] rows, Columns search, Columns live, Columns picked) {
    for (int slot : numberSlots) {
      float[] to = picked.numbers()[slot];
      if (scopes.numbers[slot] == Scope.LISTING) {
        Columns.pick(listings.numbers()[slot], rows, to);
      } else if (scopes.numbers[slot] == Scope.SEARCH) {
        Arrays.fill(to, 0, rows.length, search.numbers()[slot][0]);
      } else if (live != null) {
        System.arraycopy(live.numbers()[slot], 0, to, 0, rows.length);
      }
    }
  }

  private void pickCategories(int[] rows, Columns search, Columns live, Columns picked) {
    for (int slot : categorySlots) {
      int[] to = picked.embeddingRows()[slot];
      if (scopes.categories[slot] == Scope.LISTING) {
        Columns.pick(listings.embeddingRows()[slot], rows, to);
      } else if (scopes.categories[slot] == Scope.SEARCH) {
        Arrays.fill(to, 0, rows.length, search.embeddingRows()[slot][0]);
      } else if (live != null) {
        System.arraycopy(live.embeddingRows()[slot], 0, to, 0, rows.length);
      }
    }
    if (!needsCities) {
      return;
    }
    if (scopes.city == Scope.LISTING) {
      Columns.pick(listings.cities(), rows, picked.cities());
    } else if (scopes.city == Scope.SEARCH) {
      Arrays.fill(picked.cities(), 0, rows.length, search.cities()[0]);
    } else if (live != null) {
      System.arraycopy(live.cities(), 0, picked.cities(), 0, rows.length);
    }
  }
}
