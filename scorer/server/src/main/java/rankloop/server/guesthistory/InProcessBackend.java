package rankloop.server.guesthistory;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import rankloop.proto.HistoryBounds;

/** Histories in a lone host's heap. When it is full, the least recently used entries go. */
final class InProcessBackend implements HistoryBackend {
  private static final long BYTES_EACH = 64 << 20;
  private static final int BYTES_AN_OBJECT = 64;

  private final Cache<String, Remembered> guests = CacheBuilder.newBuilder()
      .maximumWeight(BYTES_EACH)
      .<String, Remembered>weigher((guest, own) -> bytes(guest) + bytes(own))
      .build();
  private final Cache<String, ShownPage> pages = CacheBuilder.newBuilder()
      .maximumWeight(BYTES_EACH)
      .<String, ShownPage>weigher((search, page) -> bytes(search) + bytes(page.guest())
          + bytes(page.listings()) + page.columns().values().stream()
              .mapToInt(InProcessBackend::bytes).sum())
      .expireAfterWrite(PAGE_LIFE)
      .build();

  @Override
  public Remembered of(String guest) {
    return guests.asMap().getOrDefault(guest, Remembered.NOTHING);
  }

  @Override
  public void add(
      String guest, Click click, Map<String, Map<String, String>> values, HistoryBounds bounds) {
    guests.asMap().merge(guest, new Remembered(List.of(click), values), (old, one) -> {
      long oldest = click.time() - Duration.ofDays(bounds.getDays()).toMillis();
      Set<List<String>> results = new HashSet<>();
      List<Click> all = Stream.concat(old.clicks().stream(), one.clicks().stream())
          .filter(each -> each.time() > oldest)
          .sorted(Click.IN_ORDER)
          .filter(each -> results.add(List.of(each.search(), each.listing())))
          .toList();
      List<Click> kept =
          List.copyOf(all.subList(Math.max(all.size() - bounds.getClicks(), 0), all.size()));
      Map<String, Map<String, String>> known = new HashMap<>(old.values());
      known.putAll(values);
      known.keySet().retainAll(Remembered.needed(kept, bounds));
      return new Remembered(kept, known);
    });
  }

  @Override
  public Optional<ShownPage> page(String search) {
    return Optional.ofNullable(pages.getIfPresent(search));
  }

  @Override
  public void keep(String search, ShownPage page) {
    pages.put(search, page);
  }

  void forget(Predicate<String> erased) {
    pages.asMap().values().removeIf(page -> erased.test(page.guest()));
    guests.asMap().keySet().removeIf(erased);
  }

  @Override
  public void close() {
    guests.invalidateAll();
    pages.invalidateAll();
  }

  /** Java keeps most text at one byte a character. */
  private static int bytes(String text) {
    return BYTES_AN_OBJECT + text.length();
  }

  private static int bytes(Collection<String> texts) {
    return BYTES_AN_OBJECT + texts.stream().mapToInt(InProcessBackend::bytes).sum();
  }

  private static int bytes(Remembered guest) {
    return guest.clicks().stream()
        .mapToInt(click -> bytes(click.search()) + bytes(click.listing()) + bytes(click.above()))
        .sum() + guest.values().values().stream().mapToInt(own -> bytes(own.values())).sum();
  }
}
