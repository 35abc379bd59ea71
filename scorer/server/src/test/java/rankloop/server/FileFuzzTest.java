package rankloop.server;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.protobuf.ByteString;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Message;
import com.google.protobuf.util.JsonFormat;
import java.io.IOException;
import java.time.Instant;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import rankloop.proto.Categories;
import rankloop.proto.Event;
import rankloop.proto.HistoryBounds;
import rankloop.proto.Model;
import rankloop.proto.PriceTable;
import rankloop.proto.Pricing;
import rankloop.proto.Signals;
import rankloop.proto.Snapshot;
import rankloop.proto.Vectors;
import rankloop.scorer.Scorer;
import rankloop.server.candidates.Retrieved;
import rankloop.server.guesthistory.GuestHistory;
import rankloop.server.listings.Bounds;
import rankloop.server.listings.Criteria;
import rankloop.server.listings.Listings;
import rankloop.server.prices.PriceList;
import rankloop.server.prices.Quote;
import rankloop.server.registry.ArtifactType;
import rankloop.server.search.PageBuilder;
import rankloop.server.search.Query;
import rankloop.server.search.RequestValues;
import rankloop.server.search.SearchEvent;
import rankloop.server.search.ServingState;
import rankloop.server.store.Decoder;
import rankloop.testing.Fuzz;

/** A damaged file is refused with an IOException, or else searches run on it and are logged. */
class FileFuzzTest {
  private static final int TRIALS = 600;
  private static final LocalDate TODAY = LocalDate.parse("2026-03-08");
  private static final List<Integer> INTS =
      List.of(0, 1, 2, 7, -1, 1 << 30, Integer.MAX_VALUE, Integer.MIN_VALUE);
  private static final List<String> TEXTS =
      List.of("", " ", "a", "\"\n", "0", "-1", "1e308", "1e400", "NaN", "lat", "City", "Price");

  private static final Signals SIGNALS = Signals.newBuilder().setFormat(1).addAffinities("city")
      .setHistory(HistoryBounds.newBuilder().setClicks(2).setSkips(2).setDays(1)).build();
  private static final Signals WITH_VECTORS = SIGNALS.toBuilder().setVectors(Vectors.newBuilder()
      .addAllListings(List.of("a", "b", "c", "d")).setDimensions(2)
      .setValues(ByteString.copyFrom(GuestHistoryTest.VECTORS))
      .addAlike("city").setLatitude("lat").setLongitude("lon")
      .setPlaces(Registry.column(38, -9, 38, -8, 39, -9, 39, -8).getValues())
      .setGroups(Categories.newBuilder().addNames("Lisbon\u001f")
          .setCodes(Snapshots.ints(0, 0, -1, 0)))).build();
  private static final Snapshot SNAPSHOT = Snapshots.town("s1").setPageSize(5).setSignals(SIGNALS)
      .addColumns(Snapshots.numbers("smart", "1", "1", "0", "1", "1", null))
      .setPricing(Pricing.newBuilder().setPrice("price").setOptIn("smart").setMinPrice("sleeps")
          .setMaxAgeDays(3)).build();
  private static final PriceTable PRICES = PriceTable.newBuilder().setFormat(1).setVersion("t1")
      .setDay((int) TODAY.toEpochDay()).setNights(2).addAllListings(List.of("b", "e"))
      .setPercentages(ByteString.copyFrom(new byte[] {90, 100, 110, 120})).build();

  private final Scorer model;
  private final Listings listings;
  private final PriceList prices;
  private Random random;

  FileFuzzTest() throws IOException {
    model = modelWith(WITH_VECTORS.toByteArray());
    listings = Listings.load(SNAPSHOT.toByteArray());
    prices = PriceList.load(PRICES.toByteArray());
  }

  private interface Use<T> {
    void with(T content) throws IOException;
  }

  @Fuzz
  void aMutatedSnapshotIsRefusedOrServed(Random seeded) throws IOException {
    fuzz(seeded, SNAPSHOT, Listings::load, mutant -> search(model, mutant, prices));
  }

  @Fuzz
  void aModelWithMutatedSignalsIsRefusedOrServed(Random seeded) throws IOException {
    fuzz(seeded, WITH_VECTORS, FileFuzzTest::modelWith, mutant -> search(mutant, listings, prices));
  }

  @Fuzz
  void aMutatedPriceTableIsRefusedOrServed(Random seeded) throws IOException {
    fuzz(seeded, PRICES, PriceList::load, mutant -> search(model, listings, mutant));
  }

  private <T> void fuzz(Random seeded, Message whole, Decoder<T> reader, Use<T> use)
      throws IOException {
    random = seeded;
    int served = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
      T content;
      try {
        content = reader.decode(
            trial % 3 == 0 ? oddBytes(whole.toByteArray()) : oddField(whole).toByteArray());
      } catch (IOException e) {
        continue;
      }
      use.with(content);
      served++;
    }
    assertTrue(served > TRIALS / 10 && served < TRIALS, "both outcomes must occur: " + served);
  }

  private static Scorer modelWith(byte[] signals) throws IOException {
    return ArtifactType.MODEL.decoder().decode(
        Model.parseFrom(Snapshots.sum("v1", "coview.clicked", 1))
            .toBuilder().setSignals(ByteString.copyFrom(signals)).build().toByteArray());
  }

  private static void search(Scorer model, Listings listings, PriceList prices) throws IOException {
    ServingState serving =
        ServingState.starting(listings.settings()).next(1, listings, model, null, null, null);
    LocalDate checkOut = TODAY.plusDays(4);
    var found = Retrieved.find(listings,
        new Criteria(null, new Bounds(90, -90, 180, -180), TODAY, checkOut, 1, List.of()),
        new Quote(listings, prices, TODAY, TODAY, checkOut));
    var query = new Query("q", "g", Instant.EPOCH, new RequestValues(Instant.EPOCH), found, 1,
        listings.settings().pageSize(), Query.Purpose.GUEST, true);
    byte[] line = SearchEvent.line(PageBuilder.build(
        serving, serving.formula(), query,
        new GuestHistory(List.of("a"), List.of("b"), Map.of())));
    JsonFormat.parser().merge(new String(line, UTF_8), Event.newBuilder());
  }

  /** Gives one field, at any depth, a value that no writer would. The file still parses. */
  private Message oddField(Message message) {
    FieldDescriptor field = pick(message.getDescriptorForType().getFields());
    if (!field.isRepeated()) {
      return message.toBuilder().setField(field, odd(field, message.getField(field))).build();
    }
    List<Object> items = new ArrayList<>((List<?>) message.getField(field));
    if (!items.isEmpty()) {
      int at = random.nextInt(items.size());
      switch (random.nextInt(4)) {
        case 0 -> items.remove(at);
        case 1 -> items.add(items.get(at));
        default -> items.set(at, odd(field, items.get(at)));
      }
    }
    return message.toBuilder().setField(field, items).build();
  }

  private Object odd(FieldDescriptor field, Object value) {
    return switch (field.getJavaType()) {
      case MESSAGE -> oddField((Message) value);
      case BYTE_STRING -> ByteString.copyFrom(oddBytes(((ByteString) value).toByteArray()));
      case STRING -> pick(TEXTS);
      case INT -> pick(INTS);
      case DOUBLE -> pick(List.of(Double.NaN, -1.0, 1.0, Double.POSITIVE_INFINITY));
      case BOOLEAN -> !(Boolean) value;
      default -> throw new AssertionError("no odd value for " + field.getFullName());
    };
  }

  private byte[] oddBytes(byte[] bytes) {
    if (bytes.length == 0 || random.nextInt(4) == 0) {
      return Arrays.copyOf(bytes, random.nextInt(bytes.length + 8));
    }
    bytes[random.nextInt(bytes.length)] = (byte) random.nextInt(256);
    return bytes;
  }

  private <T> T pick(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }
}
