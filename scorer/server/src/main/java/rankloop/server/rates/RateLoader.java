package rankloop.server.rates;

import java.io.IOException;
import java.nio.file.Files;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import rankloop.records.CurrentRates;
import rankloop.records.PublishedRateTable;
import rankloop.server.errors.Failure;
import rankloop.server.rates.RateTables.Held;
import rankloop.server.store.FolderStore;
import rankloop.server.store.Layout;
import rankloop.server.store.PolledRecord;
import rankloop.server.store.Records;
import rankloop.server.store.Store;

/**
 * Follows the published tables of the rates that the host's models use. It keeps copies of them,
 * from which the host can start while the store is down. Only one thread may load.
 */
public final class RateLoader {
  private static final Logger LOG = LoggerFactory.getLogger(RateLoader.class);
  private static final int MAX_CURRENT_BYTES = 1 << 20;
  private static final String OWN_LIST = "last-good-rates";

  private final Store store;
  private final FolderStore copies;
  private final PolledRecord<CurrentRates> current;

  private volatile RateTables tables = RateTables.NONE;

  public RateLoader(Store store, FolderStore copies) {
    this.store = store;
    this.copies = copies;
    current = new PolledRecord<>(store, Layout.CURRENT_RATES, MAX_CURRENT_BYTES,
        file -> Records.read(file, new CurrentRates(), Layout.CURRENT_RATES));
  }

  public RateTables tables() {
    return tables;
  }

  /** Takes the copies that an earlier process left. */
  public void restore() {
    try {
      var list = copies.read(OWN_LIST, MAX_CURRENT_BYTES, null);
      List<Held> restored = new ArrayList<>();
      for (PublishedRateTable named : list.isEmpty() ? List.<PublishedRateTable>of()
          : Records.read(list.get().bytes(), new CurrentRates(), OWN_LIST).getTables()) {
        String sha256 = named.getSha256();
        restored.add(open(named, copies.readVerified(copyOf(sha256), RateTable.MAX_BYTES, sha256)));
      }
      tables = new RateTables(restored);
    } catch (IOException | RuntimeException e) {
      LOG.debug("there is no usable copy of the rate tables: {}", Failure.describe(e));
    }
  }

  /** Loads the tables of the rates with these ids, and returns what went wrong. */
  public List<String> load(Set<String> wanted) {
    List<String> problems = new ArrayList<>();
    List<Held> next = new ArrayList<>();
    for (String rate : wanted) {
      try {
        next.addAll(published(rate));
      } catch (IOException | RuntimeException | Error e) {
        problems.add("cannot load the tables of rate " + rate + ": " + Failure.describe(e));
        tables.all().stream().filter(held -> held.rate().equals(rate)).forEach(next::add);
      }
    }
    List<Held> before = tables.all();
    tables = new RateTables(next);
    if (!Set.copyOf(before).equals(Set.copyOf(next))) {
      keep(() -> replaceList(before, next));
    }
    return problems;
  }

  private List<Held> published(String rate) throws IOException {
    List<Held> found = new ArrayList<>();
    for (PublishedRateTable named : current.poll().map(CurrentRates::getTables).orElse(List.of())) {
      if (rate.equals(named.getRate())) {
        Optional<Held> held = tables.all().stream()
            .filter(each -> each.version().equals(named.getVersion())).findAny();
        found.add(held.isPresent() ? held.get() : fetch(named));
      }
    }
    if (found.isEmpty()) {
      throw new IOException(Layout.CURRENT_RATES + " names none; run \"rankloop rates\"");
    }
    return found;
  }

  private Held fetch(PublishedRateTable named) throws IOException {
    String key = Layout.rateTable(named.getDay(), named.getVersion());
    byte[] file = store.readVerified(key, RateTable.MAX_BYTES, named.getSha256());
    Held held = open(named, file);
    keep(() -> copies.write(copyOf(held.sha256()), file));
    return held;
  }

  private void replaceList(List<Held> before, List<Held> now) throws IOException {
    copies.write(OWN_LIST, Records.toBytes(new CurrentRates().withTables(now.stream()
        .map(held -> new PublishedRateTable().withRate(held.rate()).withDay(held.day().toString())
            .withVersion(held.version()).withSha256(held.sha256()))
        .toList())));
    for (Held old : before) {
      if (now.stream().noneMatch(held -> held.sha256().equals(old.sha256()))) {
        copies.delete(copyOf(old.sha256()));
      }
    }
  }

  private interface Write {
    void run() throws IOException;
  }

  /** A failure is only logged: the tables are good, and should be served. */
  private void keep(Write write) {
    try {
      Files.createDirectories(copies.root());
      write.run();
    } catch (IOException e) {
      LOG.warn("cannot keep a copy of the rates: {}. Free that disk, or give another --cache.",
          Failure.describe(e));
    }
  }

  private static Held open(PublishedRateTable named, byte[] file) throws IOException {
    return new Held(named.getRate(), LocalDate.parse(named.getDay()), named.getVersion(),
        named.getSha256(), RateTable.load(file));
  }

  private static String copyOf(String sha256) {
    return "rate-table-" + sha256;
  }
}
