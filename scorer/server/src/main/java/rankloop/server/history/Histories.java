package rankloop.server.history;

import java.io.IOException;
import java.net.URI;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import rankloop.proto.HistoryBounds;
import rankloop.server.errors.Failure;
import rankloop.server.status.Metrics;
import rankloop.server.status.Reporter;
import rankloop.server.status.Trouble;

/** Guests' histories. Nothing here fails a request: what cannot be read is taken to be empty. */
public final class Histories implements AutoCloseable {
  // While Redis is down, one request in this long waits for the timeout, and no other does.
  private static final Duration REST = Duration.ofSeconds(1);

  private final Memory memory;
  private final Metrics metrics;
  private final Trouble trouble;
  private final AtomicLong nextTry = new AtomicLong();
  private volatile boolean down;

  private interface Use<T> {
    T run() throws IOException;
  }

  /**
   * Keeps them in Redis if there is one, else in this host.
   *
   * @param site tells apart the marketplaces that share one Redis
   */
  public Histories(
      Optional<URI> redis, Duration timeout, String site, Metrics metrics, Reporter reporter) {
    memory = redis.<Memory>map(address -> new RedisMemory(address, timeout, site))
        .orElseGet(OwnMemory::new);
    this.metrics = metrics;
    trouble = reporter.trouble("Searches go on without guests' history.", "Redis answers again");
  }

  public History before(String search, String guest, Instant now, HistoryBounds bounds) {
    return guest.isBlank() ? History.NONE
        : attempt(() -> History.before(search, now, memory.clicks(guest), bounds))
            .orElse(History.NONE);
  }

  public void showed(String search, String guest, List<String> listings) {
    if (!guest.isBlank() && !listings.isEmpty()) {
      attempt(() -> {
        memory.keep(search, new Shown(guest, listings));
        return true;
      });
    }
  }

  /** Takes a click or a view. Its own guest, which may be empty, counts if the page is gone. */
  public void clicked(
      String search, String listing, String guest, Instant time, HistoryBounds bounds) {
    attempt(() -> {
      Shown page = memory.page(search).orElse(new Shown(guest, List.of()));
      if (!page.guest().isBlank()) {
        List<String> above = page.above(listing, bounds.getSkips());
        memory.add(page.guest(), new Click(search, listing, time.toEpochMilli(), above), bounds);
      }
      return true;
    });
  }

  @Override
  public void close() {
    memory.close();
  }

  private <T> Optional<T> attempt(Use<T> use) {
    if (down && !takesTheNextTry()) {
      metrics.historyFailed();
      return Optional.empty();
    }
    try {
      T result = use.run();
      if (down) {
        down = false;
        trouble.set(null);
      }
      return Optional.of(result);
    } catch (IOException e) {
      nextTry.set(System.nanoTime() + REST.toNanos());
      trouble.begin("cannot use Redis: " + Failure.describe(e));
      down = true;
      metrics.historyFailed();
      return Optional.empty();
    }
  }

  private boolean takesTheNextTry() {
    long due = nextTry.get();
    long now = System.nanoTime();
    return now - due >= 0 && nextTry.compareAndSet(due, now + REST.toNanos());
  }
}
