package rankloop.server.guesthistory;

import java.io.IOException;
import java.net.URI;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Predicate;
import rankloop.proto.HistoryBounds;
import rankloop.server.errors.Failure;
import rankloop.server.status.HealthIndicator;
import rankloop.server.status.Metrics;
import rankloop.server.status.Reporter;

/** Guests' histories. Nothing here fails a request: what cannot be read is taken to be empty. */
public final class GuestHistories implements AutoCloseable {
  // While Redis is down, one request in this long waits for the timeout, and no other does.
  private static final Duration REST = Duration.ofSeconds(1);

  private final HistoryBackend backend;
  private final Metrics metrics;
  private final HealthIndicator health;
  private final AtomicLong nextTry = new AtomicLong();
  private volatile boolean down;
  private volatile Predicate<String> erased = guest -> false;

  private interface Use<T> {
    T run() throws IOException;
  }

  /**
   * Keeps them in Redis if there is one, else in this host.
   *
   * @param site tells apart the marketplaces that share one Redis
   */
  public GuestHistories(
      Optional<URI> redis, Duration timeout, String site, Metrics metrics, Reporter reporter) {
    backend = redis.<HistoryBackend>map(address -> new RedisBackend(address, timeout, site))
        .orElseGet(InProcessBackend::new);
    if (backend instanceof RedisBackend shared) {
      reporter.usesRedis(shared.prefix());
    }
    this.metrics = metrics;
    health =
        reporter.newIndicator("Searches go on without guests' history.", "Redis answers again");
  }

  public GuestHistory before(String search, String guest, Instant now, HistoryBounds bounds) {
    return !hasHistory(guest) ? GuestHistory.NONE
        : attempt(() -> GuestHistory.before(search, now, backend.of(guest), bounds))
            .orElse(GuestHistory.NONE);
  }

  public void showed(String search, ShownPage page) {
    if (hasHistory(page.guest()) && !page.listings().isEmpty()) {
      attempt(() -> {
        backend.keep(search, page);
        return true;
      });
    }
  }

  /** Takes a click or a view. Its own guest, which may be empty, counts if the page is gone. */
  public void clicked(
      String search, String listing, String guest, Instant time, HistoryBounds bounds) {
    attempt(() -> {
      ShownPage page = backend.page(search).orElse(new ShownPage(guest, List.of(), Map.of()));
      if (hasHistory(page.guest())) {
        List<String> above = page.above(listing, bounds.getSkips());
        var click = new Click(search, listing, time.toEpochMilli(), above);
        backend.add(page.guest(), click, page.valuesOf(click), bounds);
      }
      return true;
    });
  }

  /** Forgets what this host's own memory has of these guests, and takes no more of them. */
  void keepOut(Predicate<String> guests) {
    erased = guests;
    if (backend instanceof InProcessBackend own) {
      own.forget(guests);
    }
  }

  @Override
  public void close() {
    backend.close();
  }

  private boolean hasHistory(String guest) {
    return !guest.isBlank() && !erased.test(guest);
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
        health.set(null);
      }
      return Optional.of(result);
    } catch (IOException e) {
      nextTry.set(System.nanoTime() + REST.toNanos());
      health.begin("cannot use Redis: " + Failure.describe(e));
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
