package rankloop.scorer;

import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.function.IntFunction;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import rankloop.scorer.features.CategoricalEncoder;
import rankloop.scorer.features.Columns;
import rankloop.scorer.features.Features;
import rankloop.scorer.features.InputColumn;
import rankloop.scorer.features.ListColumn;
import rankloop.scorer.features.Scope;
import rankloop.scorer.inference.ExecutionPlan;

/**
 * One search's rows, filled in value by value without a map or a boxed number. Not thread-safe.
 *
 * <pre>{@code
 * int price = scorer.indexOf("price");
 * Batch batch = scorer.newBatch();
 * for (Listing listing : listings) {
 *   batch.addRow().set(price, listing.price());
 * }
 * float[] scores = batch.score();
 * }</pre>
 *
 * <p>Each {@code set} takes a feature's index from {@link Scorer#indexOf} and writes to the row
 * added last. It ignores -1, the index of a name that the model does not use, so the same code
 * serves models with different features. A value that is never set is missing.
 */
public final class Batch {
  private static final int SECOND_CAPACITY = 32;

  private final Features features;
  private final ExecutionPlan plan;
  private final float[][] numbers;
  private final int[][] embeddingRows;
  private final boolean[] given;
  private String[] cities = new String[0];
  private String lastText;
  private LocalDateTime lastTime;
  private int size;
  private int capacity;

  Batch(ExecutionPlan plan) {
    this.plan = plan;
    features = plan.model.features;
    numbers = new float[features.numberSlots][];
    Arrays.fill(numbers, new float[0]);
    embeddingRows = new int[features.categorical.size()][];
    Arrays.fill(embeddingRows, new int[0]);
    given = new boolean[features.inputs.size()];
  }

  /** Adds a row whose values are all missing. */
  public Batch addRow() {
    return addRows(1);
  }

  /** Adds so many at once, for {@link #setNumbers} and {@link #setTexts} to fill. */
  public Batch addRows(int count) {
    if (count < 0) {
      throw new IllegalArgumentException("expected a number of rows, found " + count);
    }
    if (count > capacity - size) {
      grow(Math.addExact(size, count));
    }
    size += count;
    return this;
  }

  /**
   * Sets a numeric feature, where NaN is missing.
   *
   * @throws InvalidRowsException if the feature is categorical: a double cannot hold every id
   */
  public Batch set(int feature, double value) {
    if (accepts(feature)) {
      numbersOf(feature)[size - 1] = (float) value;
    }
    return this;
  }

  /**
   * Sets a feature of either kind, or a list's items, from its text as logged. Null is missing.
   *
   * @throws InvalidRowsException if the feature is numeric and the text spells no number
   */
  public Batch set(int feature, String text) {
    if (accepts(feature)) {
      set(feature, size - 1, text);
    }
    return this;
  }

  /** Sets a numeric feature in every row, which is several times as fast as row by row. */
  public Batch setNumbers(int feature, IntToDoubleFunction valueOfRow) {
    if (size > 0 && accepts(feature)) {
      float[] values = numbersOf(feature);
      for (int row = 0; row < size; row++) {
        values[row] = (float) valueOfRow.applyAsDouble(row);
      }
    }
    return this;
  }

  /** Sets a feature of either kind, or a list's items, in every row. */
  public Batch setTexts(int feature, IntFunction<String> textOfRow) {
    for (int row = 0; row < size && accepts(feature); row++) {
      set(feature, row, textOfRow.apply(row));
    }
    return this;
  }

  /** Returns the number of rows added. */
  public int size() {
    return size;
  }

  /** Returns the features that were set in none of the rows, which often means a misspelt name. */
  public List<String> absent() {
    return IntStream.range(0, given.length)
        .filter(feature -> size > 0 && !given[feature])
        .mapToObj(features.names::get)
        .toList();
  }

  /**
   * Returns the share of a categorical feature's values in these rows that the model does not know.
   * It is NaN if no row has a value, and for any other kind of feature.
   */
  public double unknownShare(int feature) {
    int slot = features.categorySlot(feature);
    return slot == -1 ? Double.NaN : CategoricalEncoder.unseenShare(embeddingRows[slot], size);
  }

  /** Returns one finite score a row, in order. A higher score ranks first. */
  public float[] score() {
    Columns rows = features.derive(columns(features, size), plan.scopes, Scope.ROW);
    return plan.score(rows, new int[] {size});
  }

  /** Returns these rows, taken as listings, made ready for many searches. */
  public Catalog toCatalog() {
    return toCatalog(List.of());
  }

  /**
   * Returns these rows, taken as listings, made ready for many searches.
   *
   * @param live the names of features that each search gives for each of its candidates; those that
   *     the model does not use are ignored
   */
  public Catalog toCatalog(Collection<String> live) {
    var scopes = new Scope[given.length];
    Arrays.setAll(scopes, feature -> given[feature] ? Scope.LISTING : Scope.SEARCH);
    features.assignScope(live, Scope.ROW, scopes);
    return new Catalog(plan.model, scopes, size, first -> columns(features, size));
  }

  /** Takes every row out, and keeps the room. */
  void clear() {
    blank(0, size);
    size = 0;
  }

  Columns columns(Features expected, int rows) {
    if (size != rows || features != expected) {
      throw new IllegalArgumentException("expected a batch from the catalog's model and of size "
          + rows + ", found " + (features == expected ? "size " + size : "another model's"));
    }
    return new Columns(size, numbers, embeddingRows, cities);
  }

  InvalidRowsException refusal(int feature, int row, String expected) {
    return new InvalidRowsException(
        "rows[" + row + "]." + features.names.get(feature) + ": expected " + expected);
  }

  private boolean accepts(int feature) {
    if (size == 0) {
      throw new IllegalStateException("call addRow before set");
    }
    if (feature == -1) {
      return false;
    }
    if (feature < given.length) {
      given[feature] = true;
    }
    return true;
  }

  private float[] numbersOf(int feature) {
    if (feature >= given.length) {
      throw refusal(feature, size - 1, "a list or a time as text");
    }
    InputColumn input = features.inputs.get(feature);
    if (!input.numeric()) {
      throw refusal(feature, size - 1, "a category as text");
    }
    return numbers[input.slot()];
  }

  private void set(int feature, int row, String text) {
    if (features.list(feature) != null) {
      setItems(features.list(feature), row, text);
      return;
    }
    if (features.time(feature) != null) {
      setTime(feature, row, text);
      return;
    }
    InputColumn input = features.inputs.get(feature);
    if (input.numeric()) {
      numbers[input.slot()][row] = (float) features.reader.number(text)
          .orElseThrow(() ->
              refusal(feature, row, "a number, found other text or one with two meanings"));
      return;
    }
    String key = input.keys().apply(text);
    if (input.slot() != -1) {
      embeddingRows[input.slot()][row] = features.categorical.get(input.slot()).row(key);
    }
    if (input.city()) {
      cities[row] = key;
    }
  }

  private void setItems(ListColumn list, int row, String text) {
    List<String> items = features.reader.items(text);
    list.forEach(item -> {
      given[item] = true;
      numbersOf(item)[row] = items == null ? Float.NaN : 0;
    });
    if (items != null) {
      list.forEachIn(items, item -> numbersOf(item)[row] = 1);
    }
  }

  /** A search's own time is the same text in every row, and is read once. */
  private void setTime(int feature, int row, String text) {
    if (!Objects.equals(text, lastText)) {
      double seconds = features.reader.time(text)
          .orElseThrow(() -> refusal(feature, row, "a time such as 2026-03-04T10:00:00Z"));
      lastTime = Double.isNaN(seconds) ? null
          : LocalDateTime.ofEpochSecond((long) seconds, 0, ZoneOffset.UTC);
      lastText = text;
    }
    features.time(feature).parts().forEach((part, of) -> {
      given[part] = true;
      numbersOf(part)[row] = lastTime == null ? Float.NaN : (float) of.applyAsDouble(lastTime);
    });
  }

  private void grow(int needed) {
    // A search's own values are one row, made anew for each request.
    capacity = Math.max(needed, capacity == 0 ? 0 : Math.max(SECOND_CAPACITY, 2 * capacity));
    cities = Arrays.copyOf(cities, capacity);
    Arrays.setAll(numbers, slot -> Arrays.copyOf(numbers[slot], capacity));
    Arrays.setAll(embeddingRows, slot -> Arrays.copyOf(embeddingRows[slot], capacity));
    blank(size, capacity);
  }

  private void blank(int from, int to) {
    Arrays.fill(cities, from, to, null);
    for (float[] values : numbers) {
      Arrays.fill(values, from, to, Float.NaN);
    }
    for (int[] rows : embeddingRows) {
      Arrays.fill(rows, from, to, CategoricalEncoder.MISSING);
    }
  }
}
