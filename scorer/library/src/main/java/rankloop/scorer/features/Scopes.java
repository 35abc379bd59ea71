package rankloop.scorer.features;

import java.util.Arrays;
import java.util.function.IntFunction;

/** The scope of each column, and what follows from it for all that is derived from them. */
public final class Scopes {
  // By slot in Columns, and before cold start replaces any number.
  public final Scope[] numbers;
  public final Scope[] categories;
  public final Scope city;
  // Each is null if the model does not derive it.
  public final Scope offsets;
  public final Scope neighbourhood;
  public final Scope coldStart;

  private final Features features;

  /** Takes the scope of each of {@link Features#inputs}, by its index. */
  public Scopes(Features features, IntFunction<Scope> given) {
    this.features = features;
    numbers = new Scope[features.numberSlots];
    categories = new Scope[features.categorical.size()];
    Scope ofCity = null;
    for (int i = 0; i < features.inputs.size(); i++) {
      InputColumn input = features.inputs.get(i);
      if (input.slot() != -1) {
        (input.numeric() ? numbers : categories)[input.slot()] = given.apply(i);
      }
      ofCity = input.city() ? given.apply(i) : ofCity;
    }
    features.derived.forEach(each -> numbers[each.slot] = of(each.sources));
    LocationFeatures location = features.location;
    city = ofCity == null && location != null ? numbers[location.latitude] : ofCity;
    offsets = location == null ? null : deriveOffsets(location);
    neighbourhood = location == null || location.neighbourhood == -1 ? null : deriveCell(location);
    ColdStartTable table = features.coldStart;
    coldStart = table == null ? null : of(table.numberSlots()).with(categories[table.near]);
  }

  /** Returns the scope of a numeric feature's normalised value. */
  public Scope ofValue(int slot) {
    return coldStart != null && features.coldStart.replaces(slot) ? coldStart : numbers[slot];
  }

  /** Returns the scope of each of the {@code width} places in the input. */
  public Scope[] ofPlaces(int width) {
    var places = new Scope[width];
    Arrays.fill(places, Scope.ROW);
    for (int slot = 0; slot < features.numeric.size(); slot++) {
      NumericEncoder input = features.numeric.get(slot);
      Arrays.fill(places, input.place, input.place + input.width(), ofValue(slot));
      // A value that all rows share is their mean, so its relative value is always 0.
      if (input.relative != -1 && ofValue(slot) != Scope.SEARCH) {
        places[input.relative] = Scope.ROW;
      }
    }
    for (int slot = 0; slot < categories.length; slot++) {
      CategoricalEncoder input = features.categorical.get(slot);
      Arrays.fill(places, input.place, input.place + input.width(), categories[slot]);
    }
    return places;
  }

  private Scope deriveOffsets(LocationFeatures location) {
    Scope coordinates = of(location.coordinates());
    Scope scope = location.centreLatitude == -1 ? coordinates.with(city) : coordinates;
    for (int slot : new int[] {location.north, location.east}) {
      if (slot != -1) {
        numbers[slot] = scope;
      }
    }
    return scope;
  }

  private Scope deriveCell(LocationFeatures location) {
    categories[location.neighbourhood] = of(location.latitude, location.longitude).with(city);
    return categories[location.neighbourhood];
  }

  private Scope of(int... numberSlots) {
    return Arrays.stream(numberSlots).mapToObj(slot -> numbers[slot]).reduce(Scope::with).get();
  }
}
