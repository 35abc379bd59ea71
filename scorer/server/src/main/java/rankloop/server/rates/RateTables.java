package rankloop.server.rates;

import java.time.LocalDate;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/** The tables that a host holds. Immutable. */
public record RateTables(List<Held> all) {
  public static final RateTables NONE = new RateTables(List.of());

  /**
   * A table, and what it is known by.
   *
   * @param rate the id of its definition
   */
  public record Held(String rate, LocalDate day, String version, String sha256, RateTable table) {
    /** Returns what the log calls it. */
    public String name() {
      return rate + "/" + day + "/" + version;
    }
  }

  public RateTables {
    all = all.stream().sorted(Comparator.comparing(Held::day)).toList();
  }

  /** Returns the rate's last table that is not of a later day, or else its first. */
  public Optional<Held> on(String rate, LocalDate day) {
    Held found = null;
    for (Held held : all) {
      if (held.rate().equals(rate) && (found == null || !held.day().isAfter(day))) {
        found = held;
      }
    }
    return Optional.ofNullable(found);
  }
}
