package rankloop.server.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.sun.management.ThreadMXBean;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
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
  void aRecordInAFolderIsDecodedAgainOnlyOnceItHasChanged(@TempDir Path folder) throws IOException {
    var store = new FolderStore(folder);
    var record = new PolledRecord<>(store, "key", 9, file -> new String(file, UTF_8));
    store.write("key", "one".getBytes(UTF_8));
    assertSame(record.poll().orElseThrow(), record.poll().orElseThrow());
    store.write("key", "two".getBytes(UTF_8));
    assertEquals("two", record.poll().orElseThrow());
  }

  @Test
  void fieldsThatAHostDoesNotReadTakeNoMemory() throws IOException {
    byte[] file = ("{\"links\": [" + "\"0123456789abcdef\",".repeat(100_000)
        + "0], \"version\": \"t1\", \"format\": 1}").getBytes(UTF_8);
    var threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    Records.read(file, new CurrentPrices(), "it");
    long before = threads.getCurrentThreadAllocatedBytes();
    assertEquals("t1", Records.read(file, new CurrentPrices(), "it").getVersion());
    long bytes = threads.getCurrentThreadAllocatedBytes() - before;
    assertTrue(bytes < file.length / 10, bytes + " bytes");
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
