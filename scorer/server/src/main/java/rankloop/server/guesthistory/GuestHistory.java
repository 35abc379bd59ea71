package rankloop.server.guesthistory;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import rankloop.proto.HistoryBounds;

/**
 * The listings that a guest has lately clicked and skipped, newest first, each once.
 *
 * @param values by listing and column, the texts with which the guest last saw them
 */
public record GuestHistory(
    List<String> clicked, List<String> skipped, Map<String, Map<String, String>> values) {
  public static final GuestHistory NONE = new GuestHistory(List.of(), List.of(), Map.of());
  public static final String CLICKED = "history.clicked";
  public static final String SKIPPED = "history.skipped";
  public static final String PARTIAL = "history.partial";
  public static final List<String> NAMES = List.of(CLICKED, SKIPPED, PARTIAL);

  /** Returns what a search may know. If it is a retry, that is none of its own clicks. */
  static GuestHistory before(String search, Instant now, Remembered guest, HistoryBounds bounds) {
    long oldest = now.minus(Duration.ofDays(bounds.getDays())).toEpochMilli();
    List<Click> known = guest.clicks().stream()
        .filter(click -> click.time() > oldest && click.time() <= now.toEpochMilli())
        .filter(click -> !click.search().equals(search))
        .sorted(Click.IN_ORDER.reversed())
        .limit(bounds.getClicks())
        .toList();
    List<String> clicked = known.stream().map(Click::listing).distinct().toList();
    return new GuestHistory(clicked, known.stream().flatMap(click -> click.above().stream())
        .distinct().filter(listing -> !clicked.contains(listing)).limit(bounds.getSkips())
        .toList(), guest.values());
  }
}
