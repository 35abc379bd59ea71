package rankloop.scorer;

import static rankloop.scorer.InvalidModelException.require;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;
import rankloop.proto.CategoricalFeature;
import rankloop.proto.Location;
import rankloop.proto.Model;
import rankloop.proto.NumericFeature;

/** A model's features, the columns that they come from, and the network's input that they make. */
final class Features {
  final List<NumericInput> numeric = new ArrayList<>();
  final List<CategoricalInput> categorical = new ArrayList<>();
  // What callers send, numbers first: the features, but for the derived ones, and their sources.
  final List<Input> inputs = new ArrayList<>();
  final List<String> names;
  final int numberSlots;
  // Null if the model has no location.
  final Locator locator;
  final Spelling spelling;
  private final Map<String, Integer> indexOfName = new HashMap<>();

  Features(Model model) throws InvalidModelException {
    long width = 0;
    for (NumericFeature feature : model.getNumericList()) {
      var input = NumericInput.read(feature);
      numeric.add(input);
      width += input.width();
    }
    for (CategoricalFeature feature : model.getCategoricalList()) {
      var input = new CategoricalInput(feature);
      categorical.add(input);
      width += input.width();
    }
    require(width >= 1 && width <= Matrices.MAX_WIDTH,
        "expected features that make 1 to %d inputs, found %d", Matrices.MAX_WIDTH, width);
    spelling = new Spelling(model.getMissingSpellingsList());

    var numbers = new ArrayList<>(numeric.stream().map(NumericInput::name).toList());
    List<String> categories = categorical.stream().map(CategoricalInput::name).toList();
    checkNames(Stream.concat(numbers.stream(), categories.stream()).toList());
    Location location = model.getLocation();
    Stream.of(location.getLatitude(), location.getLongitude(),
            location.getCentreLatitude(), location.getCentreLongitude())
        .filter(name -> !name.isEmpty() && !numbers.contains(name))
        .forEachOrdered(numbers::add);
    numberSlots = numbers.size();
    locator = model.hasLocation() ? new Locator(location, numbers, categorical, spelling) : null;
    listInputs(numbers, categories, location);
    names = inputs.stream().map(Input::name).toList();
    for (String name : names) {
      require(indexOfName.put(name, indexOfName.size()) == null,
          "the location's column %s is taken both as a number and as a category", name);
    }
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

  /** Adds the derived features to the columns, and returns them. */
  Columns derive(Columns columns) {
    if (locator != null) {
      locator.deriveOffsets(columns);
      locator.deriveNeighbourhoods(columns);
    }
    return columns;
  }

  /** Returns the feature's place in {@link #names}, or -1. */
  int indexOf(String name) {
    return indexOfName.getOrDefault(name, -1);
  }

  /** Returns, for each input of the network, the largest magnitude that it can have. */
  double[] limits() {
    DoubleStream.Builder limits = DoubleStream.builder();
    for (NumericInput input : numeric) {
      limits.add(input.limit());
      if (input.flagMissing()) {
        limits.add(1);
      }
    }
    for (CategoricalInput input : categorical) {
      double limit = input.limit();
      DoubleStream.generate(() -> limit).limit(input.width()).forEach(limits);
    }
    return limits.build().toArray();
  }

  /** Writes the network's input for {@code count} rows to {@code tile[input][row]}. */
  void write(Columns columns, int start, int count, float[][] tile) {
    int at = 0;
    for (int i = 0; i < numeric.size(); i++) {
      numeric.get(i).write(columns.numbers()[i], spelling, start, count, tile, at);
      at += numeric.get(i).width();
    }
    writeCategories(columns, start, count, tile, at);
  }

  /** Writes the embeddings alone, to {@code tile[first]} and onwards. */
  void writeCategories(Columns columns, int start, int count, float[][] tile, int first) {
    int at = first;
    for (int i = 0; i < categorical.size(); i++) {
      categorical.get(i).write(columns.embeddingRows()[i], start, count, tile, at);
      at += categorical.get(i).width();
    }
  }
}
