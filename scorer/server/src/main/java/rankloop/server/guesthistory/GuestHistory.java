package rankloop.server.guesthistory;

import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import rankloop.proto.HistoryBounds;

/** The listings that a guest has lately clicked and skipped, newest first, each once. */
public record GuestHistory(List<String> clicked, List<String> skipped) {
  public static final GuestHistory NONE = new GuestHistory(List.of(), List.of());
  public static final String CLICKED = "history.clicked";
  public static final String SKIPPED = "history.skipped";
  public static final List<String> NAMES = List.of(CLICKED, SKIPPED);

  /** Returns what a search may know. If it is a retry, that is none of its own clicks. */
  static GuestHistory before(String search, Instant now, List<Click> clicks, HistoryBounds bounds) {
    long oldest = now.minus(Duration.ofDays(bounds.getDays())).toEpochMilli();
    List<Click> known = clicks.stream()
        .filter(click -> click.time() > oldest && click.time() <= now.toEpochMilli())
        .filter(click -> !click.search().equals(search))
        .sorted(Comparator.comparingLong(Click::time).reversed())
        .limit(bounds.getClicks())
        .toList();
    List<String> clicked = known.stream().map(Click::listing).distinct().toList();
    return new GuestHistory(clicked, known.stream().flatMap(click -> click.above().stream())
        .distinct().filter(listing -> !clicked.contains(listing)).limit(bounds.getSkips())
        .toList());
  }
}
