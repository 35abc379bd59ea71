package rankloop.server.listings;

import static rankloop.server.listings.Packing.require;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.collect.Lists;
import com.google.common.primitives.Ints;
import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import java.io.IOException;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntPredicate;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import rankloop.proto.ListingColumn;
import rankloop.proto.Pricing;
import rankloop.proto.Snapshot;
import rankloop.scorer.InvalidModelException;
import rankloop.scorer.Scorer;
import rankloop.scorer.values.ValueReader;

/** A snapshot, checked and indexed. A listing is known by its row. Thread-safe. */
public final class Listings {
  public static final int MAX_BYTES = 1 << 30;

  private static final int FORMAT = 1;
  private static final String FORMULA = "formula";

  private final String version;
  private final String[] ids;
  // The listings whose ids are not spelt as their keys, as in an older snapshot.
  private final Map<String, Integer> rowOfRespeltId = new HashMap<>();
  private final int[] rowsInOrderOfId;
  private final int[] orderOfRow;
  private final Map<String, Column> columns = new LinkedHashMap<>();
  private final ValuesJson values = new ValuesJson(columns);
  private final Column capacity;
  private final Availability availability;
  private final CellIndex cells;
  private final Map<String, City> cities;
  private final Scorer formula;
  private final Column cityNames;
  private final PricingColumns pricing;
  private final SearchSettings settings;

  private Listings(Snapshot snapshot) throws IOException {
    require(snapshot.getFormat() == FORMAT, "expected snapshot format " + FORMAT + ", found "
        + snapshot.getFormat() + "; if the file is whole, upgrade this host");
    version = snapshot.getVersion();
    settings = SearchSettings.of(snapshot);

    ids = snapshot.getListingsList().toArray(String[]::new);
    require(Arrays.stream(ids).filter(id -> !id.isEmpty()).distinct().count() == ids.length,
        "a listing's id is empty or occurs twice");
    rowsInOrderOfId = IntStream.range(0, ids.length).boxed()
        .sorted(Comparator.comparing(row -> ids[row])).mapToInt(row -> row).toArray();
    orderOfRow = new int[ids.length];
    IntStream.range(0, ids.length).forEach(order -> orderOfRow[rowsInOrderOfId[order]] = order);
    IntStream.range(0, ids.length).filter(row -> !idKey(row).equals(ids[row]))
        .forEach(row -> rowOfRespeltId.putIfAbsent(idKey(row), row));

    for (ListingColumn column : snapshot.getColumnsList()) {
      var read = new Column(column, ids.length, settings.logReader());
      require(columns.put(Column.key(column.getName()), read) == null,
          "column " + column.getName() + " occurs twice");
    }
    double[] latitudes = degrees(snapshot.getLatitude(), 90);
    double[] longitudes = degrees(snapshot.getLongitude(), 180);
    cells = new CellIndex(latitudes, longitudes);
    cityNames = snapshot.getCity().isEmpty() ? null : required(snapshot.getCity());
    cities = cityNames == null ? Map.of() : City.index(cityNames, latitudes, longitudes);
    capacity = numericOrNull(snapshot.getCapacity());
    availability = new Availability(snapshot.getUnavailable(), ids.length);
    formula = snapshot.getFormula().isEmpty() ? null : readFormula(snapshot.getFormula());
    pricing = snapshot.hasPricing() ? readPricing(snapshot.getPricing()) : null;
  }

  /** Reads a snapshot file, and checks every part of it. */
  public static Listings load(byte[] file) throws IOException {
    try {
      return new Listings(Snapshot.parseFrom(file));
    } catch (InvalidProtocolBufferException e) {
      throw new IOException("the file is cut short, damaged or not a snapshot", e);
    }
  }

  public String version() {
    return version;
  }

  public int size() {
    return ids.length;
  }

  public String id(int row) {
    return ids[row];
  }

  /** Returns the one spelling of a listing's id, by which other files and events know it. */
  public String idKey(int row) {
    return ValueReader.id(ids[row]);
  }

  /** Returns a listing's place among all, when they are sorted by id. */
  public int orderOf(int row) {
    return orderOfRow[row];
  }

  /** Returns -1 if there is no such listing, however its id is spelt. */
  public int rowOf(String id) {
    String key = ValueReader.id(id);
    int order = Collections.binarySearch(
        Lists.transform(Ints.asList(rowsInOrderOfId), row -> ids[row]), key);
    return order < 0 ? rowOfRespeltId.getOrDefault(key, -1) : rowsInOrderOfId[order];
  }

  /** Returns the rows of this one's city, or all if it is in none. */
  public IntStream inCityOf(int row) {
    return cityNames == null || cityNames.valueKey(row) == null ? IntStream.range(0, ids.length)
        : Arrays.stream(cities.get(City.key(cityNames.text(row))).rows());
  }

  public SearchSettings settings() {
    return settings;
  }

  /** Returns null unless listings may opt in to Smart Pricing. */
  public PricingColumns pricing() {
    return pricing;
  }

  public Optional<Scorer> formula() {
    return Optional.ofNullable(formula);
  }

  /** Returns the column whose name has the same key as this one. */
  public Optional<Column> column(String name) {
    return Optional.ofNullable(columns.get(name))
        .or(() -> Optional.ofNullable(columns.get(Column.key(name))));
  }

  public Optional<Point> centreOf(String city) {
    return Optional.ofNullable(cities.get(City.key(city))).map(City::centre);
  }

  /** Returns the rows that meet the criteria. It stops looking once it has {@code limit}. */
  public int[] find(Criteria criteria, int limit) {
    long firstNight = criteria.checkIn().toEpochDay();
    long lastNight = criteria.checkOut().toEpochDay() - 1;
    IntPredicate bookable = row -> sleeps(row, criteria.guests())
        && availability.isFree(row, firstNight, lastNight);
    IntPredicate fits = criteria.filters().stream().reduce(bookable, IntPredicate::and);
    if (criteria.city() == null) {
      return cells.find(criteria.bounds(), fits, limit);
    }
    City city = cities.get(City.key(criteria.city()));
    if (city == null) {
      return new int[0];
    }
    return criteria.bounds() == null
        ? Arrays.stream(city.rows()).filter(fits).limit(limit).toArray()
        : cells.find(criteria.bounds(), fits.and(city::has), limit);
  }

  /**
   * Writes all of a listing's values as an object, the missing ones too.
   *
   * @param live by key, the values of this search that join or replace the listing's own
   */
  public void writeValues(JsonGenerator json, int row, Map<String, JsonNode> live)
      throws IOException {
    values.write(json, row, live);
  }

  /** Writes a listing's values into an open object, but for those whose key is skipped. */
  public void writeFields(JsonGenerator json, int row, Predicate<String> skipped)
      throws IOException {
    values.writeFields(json, row, skipped);
  }

  private boolean sleeps(int row, int guests) {
    // A missing capacity is NaN, which is less than nothing.
    return capacity == null || !(capacity.number(row) < guests);
  }

  private Column required(String name) throws IOException {
    return column(name).orElseThrow(() -> new IOException("column \"" + name + "\" is absent"));
  }

  private Column numeric(String name) throws IOException {
    Column column = required(name);
    require(column.holdsNumbers(), "column " + name + " is not numeric");
    return column;
  }

  private Column numericOrNull(String name) throws IOException {
    return name.isEmpty() ? null : numeric(name);
  }

  private PricingColumns readPricing(Pricing names) throws IOException {
    return new PricingColumns(numeric(names.getPrice()), numeric(names.getOptIn()),
        numericOrNull(names.getMinPrice()), numericOrNull(names.getMaxPrice()),
        names.getMaxAgeDays());
  }

  private double[] degrees(String name, int limit) throws IOException {
    double[] values = IntStream.range(0, ids.length).mapToDouble(numeric(name)::number).toArray();
    require(Arrays.stream(values).allMatch(value -> Math.abs(value) <= limit),
        "column " + name + ": a value is missing or beyond " + limit + " degrees");
    return values;
  }

  private static Scorer readFormula(ByteString file) throws IOException {
    try {
      Scorer scorer = Scorer.load(file.toByteArray());
      require(scorer.version().equals(FORMULA), "its formula has version " + scorer.version());
      return scorer;
    } catch (InvalidModelException e) {
      throw new IOException("its formula: " + e.getMessage(), e);
    }
  }
}
