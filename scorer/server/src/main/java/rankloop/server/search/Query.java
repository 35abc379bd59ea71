package rankloop.server.search;

import java.time.Instant;
import java.util.function.IntFunction;
import rankloop.scorer.values.ValueReader;
import rankloop.server.candidates.Candidates;
import rankloop.server.candidates.Values;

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
  public static final String LISTING = "event.listing";

  /** Returns the id's key. It seeds all that is left to chance, so a retry gives the same page. */
  public String key() {
    return ValueReader.id(id);
  }

  /**
   * Returns each candidate's text in a column of the log, or null where that is missing.
   *
   * @param gaps is told if the search has no such column
   */
  IntFunction<String> texts(String column, Gaps gaps) {
    return switch (column) {
      case LISTING -> candidates::id;
      case "event.guest" -> at -> guest;
      case "event.search" -> at -> id;
      default -> {
        Values own = candidates.values(column);
        String shared = values.text(column);
        if (own == null && !values.has(column)) {
          gaps.absent().add(column);
        }
        yield at -> own != null && own.has(at) ? own.text(at) : shared;
      }
    };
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
