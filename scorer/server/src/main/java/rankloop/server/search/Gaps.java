package rankloop.server.search;

import java.util.Set;
import java.util.TreeSet;

/**
 * The features that a search's models had to take as missing.
 *
 * @param absent neither a candidate nor the request has them
 * @param unreadable they are numeric, and some value is other text
 */
public record Gaps(Set<String> absent, Set<String> unreadable) {
  public Gaps() {
    this(new TreeSet<>(), new TreeSet<>());
  }
}
