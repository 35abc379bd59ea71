package rankloop.scorer;

import static rankloop.scorer.InvalidModelException.require;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import rankloop.proto.CategoricalFeature;
import rankloop.proto.Location;
import rankloop.proto.Model;
import rankloop.proto.NumericFeature;

/** A model's features, the columns that they come from, and their places in the input. */
final class Features {
  final List<NumericInput> numeric = new ArrayList<>();
  final List<CategoricalInput> categorical = new ArrayList<>();
  // What callers send, numbers first: the features, but for the derived ones, and their sources.
  final List<Input> inputs = new ArrayList<>();
  // After them in the names come the lists that some of them are items of.
  final List<ListColumn> lists;
  final List<String> names;
  final int numberSlots;
  // The number of places that they take.
  final int width;
  // Each is null if the model has none.
  final Locator locator;
  final ColdStartTable coldStart;
  final Spelling spelling;
  private final Map<String, Integer> indexOfName = new HashMap<>();

  Features(Model model, Kernel kernel) throws InvalidModelException {
    int count = model.getNumericCount() + model.getCategoricalCount();
    require(count >= 1 && count <= Matrices.MAX_WIDTH,
        "expected 1 to %d features, found %d", Matrices.MAX_WIDTH, count);
    spelling = new Spelling(model.getMissingSpellingsList());
    int place = 0;
    for (NumericFeature feature : model.getNumericList()) {
      var input = new NumericInput(feature, place, spelling, kernel, model.getTreesCount() > 0);
      numeric.add(input);
      place = withinLimit(place + input.width());
    }
    for (CategoricalFeature feature : model.getCategoricalList()) {
      var input = new CategoricalInput(feature, place);
      categorical.add(input);
      place = withinLimit(place + input.width());
    }
    width = place;
    coldStart = model.hasColdStart()
        ? new ColdStartTable(model.getColdStart(), numeric.size(), categorical, spelling) : null;

    var numbers = new ArrayList<>(numeric.stream().map(input -> input.name).toList());
    List<String> categories = categorical.stream().map(input -> input.name).toList();
    checkNames(Stream.concat(numbers.stream(), categories.stream()).toList());
    Location location = model.getLocation();
    Stream.of(location.getLatitude(), location.getLongitude(),
            location.getCentreLatitude(), location.getCentreLongitude())
        .filter(name -> !name.isEmpty() && !numbers.contains(name))
        .forEachOrdered(numbers::add);
    numberSlots = numbers.size();
    locator = model.hasLocation() ? new Locator(location, numbers, categorical, spelling) : null;
    listInputs(numbers, categories, location);
    Map<String, ListColumn> named = ListColumn.of(inputs);
    lists = List.copyOf(named.values());
    names = Stream.concat(inputs.stream().map(Input::name), named.keySet().stream()).toList();
    for (String name : names) {
      require(indexOfName.put(name, indexOfName.size()) == null,
          "the location's column %s is taken both as a number and as a category", name);
    }
  }

  /** Returns a number of places in the input, if it is within the limit. */
  static int withinLimit(int places) throws InvalidModelException {
    require(places <= Matrices.MAX_WIDTH, "more than the limit of %d inputs", Matrices.MAX_WIDTH);
    return places;
  }

  private static void checkNames(List<String> features) throws InvalidModelException {
    Set<String> seen = new HashSet<>();
    for (String name : features) {
      require(!name.isEmpty(), "a feature has no name");
      require(seen.add(name), "feature %s occurs twice", name);
    }
  }

  private void listInputs(List<String> numbers, List<String> categories, Location location)
      throws InvalidModelException {
    String city = location.getCity();
    for (int slot = 0; slot < numbers.size(); slot++) {
      inputs.add(new Input(numbers.get(slot), true, slot, false));
    }
    for (int slot = 0; slot < categories.size(); slot++) {
      inputs.add(new Input(categories.get(slot), false, slot, categories.get(slot).equals(city)));
    }
    if (!city.isEmpty() && !categories.contains(city)) {
      inputs.add(new Input(city, false, -1, true));
    }
    if (locator != null) {
      require(Stream.of(location.getLatitude(), location.getLongitude(), city,
              location.getCentreLatitude(), location.getCentreLongitude())
          .noneMatch(Locator.DERIVED::contains), "the location is derived from itself");
      inputs.removeIf(input -> Locator.DERIVED.contains(input.name()));
    }
  }

  /**
   * Returns the rows with the derived and replaced values of one origin. The derived ones are
   * written to the given columns too, where the values that callers sent stay as they were.
   */
  Columns derive(Columns columns, Origins origins, Origin origin) {
    locate(columns, origins, origin);
    return origins.coldStart == origin ? coldStart.apply(coldStart.detached(columns)) : columns;
  }

  /** Like {@link #derive} for each candidate, but without a copy: cold start overwrites values. */
  Columns deriveInPlace(Columns columns, Origins origins) {
    locate(columns, origins, Origin.ROW);
    return origins.coldStart == Origin.ROW ? coldStart.apply(columns) : columns;
  }

  private void locate(Columns columns, Origins origins, Origin origin) {
    if (origins.offsets == origin) {
      locator.deriveOffsets(columns);
    }
    if (origins.neighbourhood == origin) {
      locator.deriveNeighbourhoods(columns);
    }
  }

  /** Returns the feature's place in {@link #names}, or -1. */
  int indexOf(String name) {
    return indexOfName.getOrDefault(name, -1);
  }

  /** Returns the list at this place in {@link #names}, or null if what is there is no list. */
  ListColumn list(int feature) {
    return feature < inputs.size() ? null : lists.get(feature - inputs.size());
  }

  /** Gives an origin to the named inputs, and to the items of the named lists. */
  void mark(Collection<String> named, Origin origin, Origin[] origins) {
    for (int feature : named.stream().mapToInt(this::indexOf).filter(i -> i != -1).toArray()) {
      if (list(feature) == null) {
        origins[feature] = origin;
      } else {
        list(feature).forEach(item -> origins[item] = origin);
      }
    }
  }

  /** Returns the place of the flag that tells when a place's value is missing, or -1. */
  int flagOf(int place) {
    return numeric.stream().filter(input -> place >= input.place)
        .filter(input -> place < input.place + input.width())
        .mapToInt(input -> input.flag).findFirst().orElse(-1);
  }
}
