package rankloop.server.guesthistory;

import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import rankloop.proto.HistoryBounds;

/** Where guests' clicks and their recent pages are kept. Thread-safe. */
interface HistoryBackend extends AutoCloseable {
  /** A later click still counts if its event names the guest, but has no skips. */
  Duration PAGE_LIFE = Duration.ofHours(6);

  Remembered of(String guest) throws IOException;

  /**
   * Keeps the guest's newest clicks, and of two on one result the earlier.
   *
   * @param values replace those that are kept for their listings
   */
  void add(String guest, Click click, Map<String, Map<String, String>> values, HistoryBounds bounds)
      throws IOException;

  Optional<ShownPage> page(String search) throws IOException;

  void keep(String search, ShownPage page) throws IOException;

  @Override
  void close();
}
