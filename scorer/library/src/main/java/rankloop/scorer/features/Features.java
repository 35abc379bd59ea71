package rankloop.scorer.features;

import static rankloop.scorer.modelfile.Checks.require;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import rankloop.proto.CategoricalFeature;
import rankloop.proto.CityCentre;
import rankloop.proto.Derived;
import rankloop.proto.Expression;
import rankloop.proto.Location;
import rankloop.proto.Model;
import rankloop.proto.NumericFeature;
import rankloop.scorer.InvalidModelException;
import rankloop.scorer.kernels.Kernel;
import rankloop.scorer.modelfile.Checks;
import rankloop.scorer.values.DecimalMark;
import rankloop.scorer.values.Format2Keys;
import rankloop.scorer.values.ValueReader;
import rankloop.scorer.values.Vocabulary;

/** A model's features, the columns that they come from, and their places in the input. */
public final class Features {
  public final List<NumericEncoder> numeric = new ArrayList<>();
  public final List<CategoricalEncoder> categorical = new ArrayList<>();
  // What callers send, numbers first: the features, but for the derived ones, and their sources.
  public final List<InputColumn> inputs = new ArrayList<>();
  // After them in the names come the lists and the times that some of them are read from.
  final List<ListColumn> lists;
  final List<TimeColumn> times;
  public final List<DerivedFeature> derived = new ArrayList<>();
  public final List<String> names;
  public final int numberSlots;
  // The number of places that they take.
  public final int width;
  // Each is null if the model has none.
  public final LocationFeatures location;
  public final ColdStartTable coldStart;
  public final Format2Keys format2;
  public final ValueReader reader;
  private final Map<String, Integer> indexOfName = new HashMap<>();

  /** Reads and checks the features. The kernel runs their transforms. */
  public Features(Model model, Kernel kernel) throws InvalidModelException {
    int count = model.getNumericCount() + model.getCategoricalCount();
    require(count >= 1 && count <= Checks.MAX_WIDTH,
        "expected 1 to %d features, found %d", Checks.MAX_WIDTH, count);
    reader = new ValueReader(
        model.getMissingSpellingsList(), DecimalMark.of(model.getDecimalMarks()));
    format2 = model.getFormat() == 2 ? new Format2Keys(model.getMissingSpellingsList()) : null;
    int place = 0;
    for (NumericFeature feature : model.getNumericList()) {
      var input = new NumericEncoder(feature, place, reader, kernel, model.getTreesCount() > 0);
      numeric.add(input);
      place = Checks.inputWidth(place + input.width());
    }
    for (CategoricalFeature feature : model.getCategoricalList()) {
      var input = new CategoricalEncoder(feature, place);
      categorical.add(input);
      place = Checks.inputWidth(place + input.width());
    }
    width = place;
    coldStart = model.hasColdStart()
        ? new ColdStartTable(model.getColdStart(), numeric.size(), categorical, reader) : null;

    var numbers = new ArrayList<>(numeric.stream().map(input -> input.name).toList());
    List<String> categories = categorical.stream().map(input -> input.name).toList();
    checkNames(Stream.concat(numbers.stream(), categories.stream()).toList());
    Location message = model.getLocation();
    List<String> sources = sources(model);
    require(sources.size() <= Checks.MAX_WIDTH, "too many columns are read");
    sources.stream().filter(name -> !numbers.contains(name)).forEachOrdered(numbers::add);
    numberSlots = numbers.size();
    location = model.hasLocation()
        ? new LocationFeatures(message, numbers, categorical, reader) : null;
    listInputs(numbers, categories, model);
    readDerived(model, numbers, sources);
    Map<String, ListColumn> named = ListColumn.of(inputs);
    lists = List.copyOf(named.values());
    Map<String, TimeColumn> timed = TimeColumn.of(leaves(model)
        .filter(leaf -> leaf.getOperation() == Expression.Operation.TIME_PART)
        .map(Expression::getColumn).toList(), inputs);
    times = List.copyOf(timed.values());
    names = Stream.of(inputs.stream().map(InputColumn::name).toList(), named.keySet(),
        timed.keySet()).flatMap(Collection::stream).toList();
    for (String name : names) {
      require(indexOfName.put(name, indexOfName.size()) == null,
          "column %s is taken as two kinds of value", name);
    }
  }

  /** Returns the numbers that the location and the derived features read. */
  private static List<String> sources(Model model) {
    Location place = model.getLocation();
    Stream<String> coordinates = Stream.of(place.getLatitude(), place.getLongitude(),
        place.getCentreLatitude(), place.getCentreLongitude()).filter(name -> !name.isEmpty());
    return Stream.concat(coordinates, leaves(model).map(Expression::getColumn)).distinct().toList();
  }

  private static Stream<Expression> leaves(Model model) {
    return model.getDerivedList().stream().map(Derived::getExpression)
        .flatMap(DerivedFeature::leaves);
  }

  private static void checkNames(List<String> features) throws InvalidModelException {
    Set<String> seen = new HashSet<>();
    for (String name : features) {
      require(!name.isEmpty(), "a feature has no name");
      require(seen.add(name), "feature %s occurs twice", name);
    }
  }

  private void listInputs(List<String> numbers, List<String> categories, Model model)
      throws InvalidModelException {
    Location message = model.getLocation();
    String city = message.getCity();
    for (int slot = 0; slot < numbers.size(); slot++) {
      inputs.add(new InputColumn(numbers.get(slot), true, slot, false, null));
    }
    for (int slot = 0; slot < categories.size(); slot++) {
      String name = categories.get(slot);
      inputs.add(category(name, slot, model.getCategorical(slot).getVocabularyList(), message));
    }
    if (!city.isEmpty() && !categories.contains(city)) {
      inputs.add(category(city, -1, List.of(), message));
    }
    if (location != null) {
      require(Stream.of(message.getLatitude(), message.getLongitude(), city,
              message.getCentreLatitude(), message.getCentreLongitude())
          .noneMatch(LocationFeatures.DERIVED::contains), "the location is derived from itself");
      inputs.removeIf(input -> LocationFeatures.DERIVED.contains(input.name()));
    }
  }

  private void readDerived(Model model, List<String> numbers, List<String> sources)
      throws InvalidModelException {
    for (Derived each : model.getDerivedList()) {
      String name = each.getName();
      require(!sources.contains(name) && numbers.contains(name)
          && inputs.removeIf(input -> input.name().equals(name)),
          "derived feature %s is no number, is derived twice, or is read by another", name);
      derived.add(new DerivedFeature(each, numbers, reader));
    }
    require(location == null || Collections.disjoint(sources, LocationFeatures.DERIVED),
        "a derived feature reads what the location derives");
  }

  private InputColumn category(String name, int slot, List<String> vocabulary, Location message) {
    boolean city = name.equals(message.getCity());
    if (format2 == null) {
      return new InputColumn(name, false, slot, city, new Vocabulary(vocabulary, reader)::key);
    }
    Stream<String> centres = message.getCentresList().stream().map(CityCentre::getCity);
    List<String> known = city ? Stream.concat(vocabulary.stream(), centres).toList() : vocabulary;
    return new InputColumn(name, false, slot, city, format2.among(known));
  }

  /**
   * Returns the rows with the derived and replaced values of one scope. The derived ones are
   * written to the given columns too, where the values that callers sent stay as they were.
   */
  public Columns derive(Columns columns, Scopes scopes, Scope scope) {
    addDerived(columns, scopes, scope);
    return scopes.coldStart == scope ? coldStart.apply(coldStart.copyReplaced(columns)) : columns;
  }

  /** Like {@link #derive} for each candidate, but without a copy: cold start overwrites values. */
  public Columns deriveInPlace(Columns columns, Scopes scopes) {
    addDerived(columns, scopes, Scope.ROW);
    return scopes.coldStart == Scope.ROW ? coldStart.apply(columns) : columns;
  }

  private void addDerived(Columns columns, Scopes scopes, Scope scope) {
    for (DerivedFeature each : derived) {
      if (scopes.numbers[each.slot] == scope) {
        each.derive(columns);
      }
    }
    if (scopes.offsets == scope) {
      location.deriveOffsets(columns);
    }
    if (scopes.neighbourhood == scope) {
      location.deriveNeighbourhoods(columns);
    }
  }

  /** Returns the feature's place in {@link #names}, or -1. */
  public int indexOf(String name) {
    return indexOfName.getOrDefault(name, -1);
  }

  /** Returns the place in {@link #categorical} of what is at this one in {@link #names}, or -1. */
  public int categorySlot(int feature) {
    boolean category = feature >= 0 && feature < inputs.size() && !inputs.get(feature).numeric();
    return category ? inputs.get(feature).slot() : -1;
  }

  /** Returns the list at this place in {@link #names}, or null if what is there is no list. */
  public ListColumn list(int feature) {
    int at = feature - inputs.size();
    return at >= 0 && at < lists.size() ? lists.get(at) : null;
  }

  /** Likewise for a time. */
  public TimeColumn time(int feature) {
    int at = feature - inputs.size() - lists.size();
    return at >= 0 && at < times.size() ? times.get(at) : null;
  }

  /** Gives a scope to the named inputs, and to those that are read from named lists and times. */
  public void assignScope(Collection<String> named, Scope scope, Scope[] scopes) {
    for (int feature : named.stream().mapToInt(this::indexOf).filter(i -> i != -1).toArray()) {
      if (feature < inputs.size()) {
        scopes[feature] = scope;
      } else if (time(feature) != null) {
        time(feature).parts().keySet().forEach(part -> scopes[part] = scope);
      } else {
        list(feature).forEach(item -> scopes[item] = scope);
      }
    }
  }

  /** Returns the place of the flag that tells when a place's value is missing, or -1. */
  public int flagOf(int place) {
    return numeric.stream().filter(input -> place >= input.place)
        .filter(input -> place < input.place + input.width())
        .mapToInt(input -> input.flag).findFirst().orElse(-1);
  }
}
