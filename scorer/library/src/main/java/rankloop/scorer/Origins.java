package rankloop.scorer;

import java.util.Arrays;
import java.util.function.IntFunction;

/** The origin of each column, and what follows from it for all that is derived from them. */
final class Origins {
  // By slot in Columns, and before cold start replaces any number.
  final Origin[] numbers;
  final Origin[] categories;
  final Origin city;
  // Each is null if the model does not derive it.
  final Origin offsets;
  final Origin neighbourhood;
  final Origin coldStart;

  private final Features features;

  /** Takes the origin of each of {@link Features#inputs}, by its index. */
  Origins(Features features, IntFunction<Origin> given) {
    this.features = features;
    numbers = new Origin[features.numberSlots];
    categories = new Origin[features.categorical.size()];
    Origin ofCity = null;
    for (int i = 0; i < features.inputs.size(); i++) {
      Input input = features.inputs.get(i);
      if (input.slot() != -1) {
        (input.numeric() ? numbers : categories)[input.slot()] = given.apply(i);
      }
      ofCity = input.city() ? given.apply(i) : ofCity;
    }
    Locator locator = features.locator;
    city = ofCity == null && locator != null ? numbers[locator.latitude] : ofCity;
    offsets = locator == null ? null : deriveOffsets(locator);
    neighbourhood = locator == null || locator.neighbourhood == -1 ? null : deriveCell(locator);
    ColdStartTable table = features.coldStart;
    coldStart = table == null ? null : of(table.numberSlots()).with(categories[table.near]);
  }

  /** Returns the origin of a numeric feature's normalised value. */
  Origin ofValue(int slot) {
    return coldStart != null && features.coldStart.replaces(slot) ? coldStart : numbers[slot];
  }

  /** Returns the origin of each of the {@code width} places in the input. */
  Origin[] ofPlaces(int width) {
    var places = new Origin[width];
    Arrays.fill(places, Origin.ROW);
    for (int slot = 0; slot < features.numeric.size(); slot++) {
      NumericInput input = features.numeric.get(slot);
      Arrays.fill(places, input.place, input.place + input.width(), ofValue(slot));
      // A value that all rows share is their mean, so its relative value is always 0.
      if (input.relative != -1 && ofValue(slot) != Origin.SEARCH) {
        places[input.relative] = Origin.ROW;
      }
    }
    for (int slot = 0; slot < categories.length; slot++) {
      CategoricalInput input = features.categorical.get(slot);
      Arrays.fill(places, input.place, input.place + input.width(), categories[slot]);
    }
    return places;
  }

  private Origin deriveOffsets(Locator locator) {
    Origin coordinates = of(locator.coordinates());
    Origin origin = locator.centreLatitude == -1 ? coordinates.with(city) : coordinates;
    for (int slot : new int[] {locator.north, locator.east}) {
      if (slot != -1) {
        numbers[slot] = origin;
      }
    }
    return origin;
  }

  private Origin deriveCell(Locator locator) {
    categories[locator.neighbourhood] = of(locator.latitude, locator.longitude).with(city);
    return categories[locator.neighbourhood];
  }

  private Origin of(int... numberSlots) {
    return Arrays.stream(numberSlots).mapToObj(slot -> numbers[slot]).reduce(Origin::with).get();
  }
}
