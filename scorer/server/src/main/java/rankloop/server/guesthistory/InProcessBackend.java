package rankloop.server.guesthistory;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import rankloop.proto.HistoryBounds;

/** Histories in a lone host's heap. When it is full, the least recently used entries go. */
final class InProcessBackend implements HistoryBackend {
  private static final long BYTES_EACH = 64 << 20;
  private static final int BYTES_AN_OBJECT = 64;

  private final Cache<String, List<Click>> clicks = CacheBuilder.newBuilder()
      .maximumWeight(BYTES_EACH)
      .<String, List<Click>>weigher((guest, own) -> bytes(guest) + own.stream()
          .flatMap(c -> Stream.concat(Stream.of(c.search(), c.listing()), c.above().stream()))
          .mapToInt(InProcessBackend::bytes).sum())
      .build();
  private final Cache<String, ShownPage> pages = CacheBuilder.newBuilder()
      .maximumWeight(BYTES_EACH)
      .<String, ShownPage>weigher(
          (search, page) -> bytes(search) + bytes(page.guest()) + bytes(page.listings()))
      .expireAfterWrite(PAGE_LIFE)
      .build();

  @Override
  public List<Click> clicks(String guest) {
    return clicks.asMap().getOrDefault(guest, List.of());
  }

  @Override
  public void add(String guest, Click click, HistoryBounds bounds) {
    clicks.asMap().merge(guest, List.of(click), (old, one) -> {
      long oldest = click.time() - Duration.ofDays(bounds.getDays()).toMillis();
      Set<List<String>> results = new HashSet<>();
      List<Click> all = Stream.concat(old.stream(), one.stream())
          .filter(each -> each.time() > oldest)
          .sorted(Comparator.comparingLong(Click::time))
          .filter(each -> results.add(List.of(each.search(), each.listing())))
          .toList();
      return List.copyOf(all.subList(Math.max(all.size() - bounds.getClicks(), 0), all.size()));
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

  @Override
  public void close() {
    clicks.invalidateAll();
    pages.invalidateAll();
  }

  private static int bytes(String text) {
    return BYTES_AN_OBJECT + 2 * text.length();
  }

  private static int bytes(List<String> listings) {
    return listings.stream().mapToInt(InProcessBackend::bytes).sum();
  }
}
