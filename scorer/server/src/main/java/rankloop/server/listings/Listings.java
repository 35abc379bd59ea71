package rankloop.server.listings;

import static rankloop.server.listings.Packing.require;

import com.fasterxml.jackson.core.JsonGenerator;
import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import java.io.IOException;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import rankloop.proto.ListingColumn;
import rankloop.proto.Snapshot;
import rankloop.scorer.InvalidModelException;
import rankloop.scorer.Scorer;

/** A snapshot, checked and indexed. A listing is known by its row. Thread-safe. */
public final class Listings {
  public static final int MAX_BYTES = 1 << 30;

  private static final int FORMAT = 1;
  private static final String FORMULA = "formula";

  private final String version;
  private final String[] ids;
  private final int[] rowsInOrderOfId;
  private final int[] orderOfRow;
  private final Map<String, Column> columns = new LinkedHashMap<>();
  private final ValuesJson values = new ValuesJson(columns.values());
  private final Column capacity;
  private final Availability availability;
  private final CellIndex cells;
  private final Map<String, City> cities;
  private final Scorer formula;
  private final int pageSize;
  private final double randomisedShare;

  private Listings(Snapshot snapshot) throws IOException {
    require(snapshot.getFormat() == FORMAT, "expected snapshot format " + FORMAT + ", found "
        + snapshot.getFormat() + "; if the file is whole, upgrade this host");
    version = snapshot.getVersion();
    pageSize = snapshot.getPageSize();
    randomisedShare = snapshot.getRandomisedShare();
    require(pageSize > 0, "the page size is not above 0");
    require(randomisedShare >= 0 && randomisedShare <= 1, "the randomised share is not 0 to 1");

    ids = snapshot.getListingsList().toArray(String[]::new);
    require(Arrays.stream(ids).filter(id -> !id.isEmpty()).distinct().count() == ids.length,
        "a listing's id is empty or occurs twice");
    rowsInOrderOfId = IntStream.range(0, ids.length).boxed()
        .sorted(Comparator.comparing(row -> ids[row])).mapToInt(row -> row).toArray();
    orderOfRow = new int[ids.length];
    IntStream.range(0, ids.length).forEach(order -> orderOfRow[rowsInOrderOfId[order]] = order);

    for (ListingColumn column : snapshot.getColumnsList()) {
      require(columns.put(Column.key(column.getName()), new Column(column, ids.length)) == null,
          "column " + column.getName() + " occurs twice");
    }
    double[] latitudes = degrees(snapshot.getLatitude(), 90);
    double[] longitudes = degrees(snapshot.getLongitude(), 180);
    cells = new CellIndex(latitudes, longitudes);
    cities = snapshot.getCity().isEmpty()
        ? Map.of() : City.index(required(snapshot.getCity()), latitudes, longitudes);
    capacity = snapshot.getCapacity().isEmpty() ? null : numeric(snapshot.getCapacity());
    availability = new Availability(snapshot.getUnavailable(), ids.length);
    formula = snapshot.getFormula().isEmpty() ? null : readFormula(snapshot.getFormula());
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

  /** Returns a listing's place among all, when they are sorted by id. */
  public int orderOf(int row) {
    return orderOfRow[row];
  }

  public int rowInOrder(int order) {
    return rowsInOrderOfId[order];
  }

  public int pageSize() {
    return pageSize;
  }

  public double randomisedShare() {
    return randomisedShare;
  }

  public Optional<Scorer> formula() {
    return Optional.ofNullable(formula);
  }

  /** Returns the column whose name has the same key as this one. */
  public Optional<Column> column(String name) {
    return Optional.ofNullable(columns.get(Column.key(name)));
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

  /** Writes all of a listing's values as an object, the missing ones too. */
  public void writeValues(JsonGenerator json, int row) throws IOException {
    values.write(json, row);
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
