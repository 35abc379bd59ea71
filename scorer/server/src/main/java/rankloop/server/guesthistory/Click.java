package rankloop.server.guesthistory;

import java.util.Comparator;
import java.util.List;

/**
 * A guest's first click on one result of one search.
 *
 * @param time in milliseconds since 1970
 * @param above the listings that were shown above it, nearest first
 */
record Click(String search, String listing, long time, List<String> above) {
  /** Of two at the same time on one page, the lower is taken for the later, as in training. */
  static final Comparator<Click> IN_ORDER = Comparator.comparingLong(Click::time)
      .thenComparing(Click::search).thenComparingInt(click -> click.above().size());
}
