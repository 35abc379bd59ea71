package rankloop.server.search;

import java.time.Instant;
import rankloop.scorer.values.ValueReader;
import rankloop.server.candidates.Candidates;

/**
 * One search with its candidates, whether the host found them or the caller sent them.
 *
 * @param id as it was sent
 * @param guest the key of the guest's id, or empty if the guest is not known
 * @param page from 1
 * @param withValues whether the reply holds the listings' values
 */
public record Query(String id, String guest, Instant time, RequestValues values,
    Candidates candidates, int page, int pageSize, Purpose purpose, boolean withValues) {

  /** Returns the id's key. It seeds all that is left to chance, so a retry gives the same page. */
  public String key() {
    return ValueReader.id(id);
  }

  /** Returns what experiments and the holdback split by. */
  String unit() {
    return guest.isEmpty() ? key() : guest;
  }

  /** What the page is for. */
  public enum Purpose {
    GUEST,
    /** The caller gave up waiting and showed its own order, which is now to be logged. */
    FALLBACK,
    PREVIEW_LIVE,
    PREVIEW_BASE;

    public boolean isLogged() {
      return this == GUEST || this == FALLBACK;
    }
  }
}
