package rankloop.server.listings;

import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import rankloop.proto.Snapshot;

/** The request values that the config calls numeric, whether or not a live model uses them. */
public final class RequestNumbers {
  private static final Pattern NUMBER = Pattern.compile(
      "(?i)|true|false|nan|[+-]?(?:[0-9]++(?:\\.[0-9]*+)?|\\.[0-9]++)(?:e[+-]?[0-9]++)?");
  private static final Pattern OUTER_SPACES = Pattern.compile("^ +| +$");

  private final Set<String> keys;
  private final Set<String> missing;

  RequestNumbers(Snapshot snapshot) {
    keys = Set.copyOf(snapshot.getRequestNumbersList());
    missing = snapshot.getMissingSpellingsList().stream().map(RequestNumbers::trim)
        .collect(Collectors.toSet());
  }

  /** Tells whether a search may send this text under this key. */
  public boolean allows(String key, String text) {
    return !keys.contains(key) || missing.contains(trim(text))
        || NUMBER.matcher(trim(text)).matches();
  }

  private static String trim(String text) {
    return OUTER_SPACES.matcher(text).replaceAll("");
  }
}
