package rankloop.server.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvFileSource;
import rankloop.records.CurrentPrices;

class StoreTest {
  /** Python's layout is held to the same table. */
  @ParameterizedTest
  @CsvFileSource(resources = "/layout.csv")
  void aHostSpellsEachKeyAsPythonDoes(String name, String key) {
    assertEquals(key, Map.of(
        "POINTER", Layout.POINTER,
        "CURRENT_PRICES", Layout.CURRENT_PRICES,
        "MODEL", Layout.model("VERSION"),
        "SNAPSHOT", Layout.snapshot("VERSION"),
        "PRICE_TABLE", Layout.priceTable("DAY", "VERSION"),
        "CURRENT_RATES", Layout.CURRENT_RATES,
        "RATE_TABLE", Layout.rateTable("DAY", "VERSION"),
        "ERASED", Layout.ERASED,
        "HOST_REPORT", Layout.hostReport("HOST"),
        "EVENTS", Layout.events("DAY", "NAME")).get(name));
  }

  @Test
  void aNameCannotLeadOutOfItsFolder() {
    assertThrows(IllegalArgumentException.class, () -> Layout.priceTable("../..", "t1"));
  }

  @Test
  void aReplyShorterThanItsStatedSizeIsRefused() {
    assertThrows(IOException.class,
        () -> Store.Blob.read(new ByteArrayInputStream(new byte[3]), 4, "key", 9, "etag"));
  }

  @Test
  void aRecordThatCannotBeDecodedIsNotRememberedUnderItsTag() throws IOException {
    var replies = List.of("{\"form", "{\"format\": 1, \"version\": \"t1\"}").iterator();
    Store store = new Store() {
      @Override
      public Optional<Blob> read(String key, int limit, Blob known) {
        return Optional.of(known != null ? known : new Blob(replies.next().getBytes(UTF_8), "tag"));
      }

      @Override
      public void write(String key, byte[] bytes) {}

      @Override
      public void delete(String key) {}
    };
    var record =
        new PolledRecord<>(store, "key", 99, file -> Records.read(file, new CurrentPrices(), "it"));
    assertThrows(IOException.class, record::poll);
    assertEquals("t1", record.poll().orElseThrow().getVersion());
    assertEquals("t1", record.poll().orElseThrow().getVersion());
  }
}
