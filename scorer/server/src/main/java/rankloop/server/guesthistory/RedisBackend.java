package rankloop.server.guesthistory;

import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import java.io.IOException;
import java.net.URI;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import rankloop.proto.HistoryBounds;
import redis.clients.jedis.ConnectionPoolConfig;
import redis.clients.jedis.DefaultJedisClientConfig;
import redis.clients.jedis.Pipeline;
import redis.clients.jedis.RedisClient;
import redis.clients.jedis.Response;
import redis.clients.jedis.exceptions.JedisException;
import redis.clients.jedis.params.SetParams;
import redis.clients.jedis.params.ZAddParams;
import redis.clients.jedis.resps.Tuple;
import redis.clients.jedis.util.JedisURIHelper;

/**
 * Histories that hosts share. Every key expires, and every value is JSON.
 *
 * <pre>
 * PREFIX:clicks:GUEST   a set of [search, listing, those above it...], sorted by time
 * PREFIX:values:GUEST   a hash from a listing to {column: text}
 * PREFIX:page:SEARCH    [guest, listings...]
 * PREFIX:shown:SEARCH   {column: [texts...]}, if any column has an affinity
 * </pre>
 *
 * <p>{@code erase} deletes them by these names, in tasks/rankloop_tasks/privacy/guest_history.py.
 */
final class RedisBackend implements HistoryBackend {
  private static final int FORMAT = 1;
  // One for each request that can be active at once.
  private static final int CONNECTIONS = 64;
  private static final String FOREIGN = "a key holds what no host wrote";
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final TypeReference<Map<String, String>> VALUES = new TypeReference<>() {};
  private static final TypeReference<Map<String, List<String>>> COLUMNS = new TypeReference<>() {};

  private final RedisClient redis;
  private final String prefix;

  RedisBackend(URI address, Duration timeout, String site) {
    var pool = new ConnectionPoolConfig();
    pool.setMaxTotal(CONNECTIONS);
    pool.setMaxIdle(CONNECTIONS);
    pool.setMaxWait(timeout);
    // With the protocol named, the client does not connect until it is first used.
    redis = RedisClient.builder()
        .hostAndPort(JedisURIHelper.getHostAndPort(address))
        .clientConfig(DefaultJedisClientConfig.builder(address)
            .resp2().timeoutMillis((int) timeout.toMillis()).build())
        .poolConfig(pool)
        .build();
    prefix = "rankloop:" + FORMAT + ":" + site;
  }

  String prefix() {
    return prefix;
  }

  @Override
  public Remembered of(String guest) throws IOException {
    var stored = call(() -> {
      try (Pipeline commands = redis.pipelined()) {
        var clicks = commands.zrangeWithScores(prefix + ":clicks:" + guest, 0, -1);
        var values = commands.hgetAll(prefix + ":values:" + guest);
        commands.sync();
        return Map.entry(clicks.get(), values.get());
      }
    });
    Map<String, Map<String, String>> values = new HashMap<>();
    for (Map.Entry<String, String> listing : stored.getValue().entrySet()) {
      values.put(listing.getKey(), written(JSON.readValue(listing.getValue(), VALUES)));
    }
    return new Remembered(clicks(stored.getKey()), values);
  }

  @Override
  public void add(String guest, Click click, Map<String, Map<String, String>> values,
      HistoryBounds bounds) throws IOException {
    String key = prefix + ":clicks:" + guest;
    String member = spell(List.of(click.search(), click.listing()), click.above());
    // The fraction orders the clicks of one moment as Click.IN_ORDER does.
    double order = click.time() + click.above().size() / 128.0;
    long life = Duration.ofDays(bounds.getDays()).toSeconds();
    call(() -> {
      try (Pipeline commands = redis.pipelined()) {
        Response<Long> added = commands.zadd(key, order, member, new ZAddParams().lt());
        commands.zremrangeByRank(key, 0, -1L - bounds.getClicks());
        commands.expire(key, life);
        commands.sync();
        return added.get();
      }
    });
    if (!values.isEmpty()) {
      addValues(guest, values, life, bounds);
    }
  }

  /** A click is added before its values, and read after them, so none goes that a click needs. */
  private void addValues(String guest, Map<String, Map<String, String>> values, long life,
      HistoryBounds bounds) throws IOException {
    String key = prefix + ":values:" + guest;
    Map<String, String> fields =
        Maps.transformValues(values, own -> JSON.valueToTree(own).toString());
    var stored = call(() -> {
      try (Pipeline commands = redis.pipelined()) {
        commands.hset(key, fields);
        commands.expire(key, life);
        var listings = commands.hkeys(key);
        var clicks = commands.zrangeWithScores(prefix + ":clicks:" + guest, 0, -1);
        commands.sync();
        return Map.entry(clicks.get(), listings.get());
      }
    });
    Set<String> needed = Remembered.needed(clicks(stored.getKey()), bounds);
    String[] unused = Sets.difference(stored.getValue(), needed).toArray(String[]::new);
    if (unused.length > 0) {
      call(() -> redis.hdel(key, unused));
    }
  }

  @Override
  public Optional<ShownPage> page(String search) throws IOException {
    List<String> stored =
        call(() -> redis.mget(prefix + ":page:" + search, prefix + ":shown:" + search));
    if (stored.get(0) == null) {
      return Optional.empty();
    }
    List<String> texts = parse(stored.get(0), 1);
    Map<String, List<String>> columns =
        stored.get(1) == null ? Map.of() : written(JSON.readValue(stored.get(1), COLUMNS));
    boolean whole = columns.values().stream()
        .allMatch(own -> own.size() == texts.size() - 1 && !own.contains(null));
    return Optional.of(
        new ShownPage(texts.get(0), texts.subList(1, texts.size()), whole ? columns : Map.of()));
  }

  @Override
  public void keep(String search, ShownPage page) throws IOException {
    String listings = spell(List.of(page.guest()), page.listings());
    String columns = JSON.writeValueAsString(page.columns());
    SetParams life = new SetParams().ex(PAGE_LIFE.toSeconds());
    call(() -> {
      try (Pipeline commands = redis.pipelined()) {
        if (!page.columns().isEmpty()) {
          commands.set(prefix + ":shown:" + search, columns, life);
        }
        Response<String> kept = commands.set(prefix + ":page:" + search, listings, life);
        commands.sync();
        return kept.get();
      }
    });
  }

  @Override
  public void close() {
    redis.close();
  }

  private <T> T call(Supplier<T> command) throws IOException {
    try {
      return command.get();
    } catch (JedisException e) {
      // After a restart of Redis, each idle connection would fail in its turn.
      redis.getPool().clear();
      throw new IOException(e.getMessage(), e);
    }
  }

  private static List<Click> clicks(List<Tuple> stored) throws IOException {
    List<Click> clicks = new ArrayList<>();
    for (Tuple entry : stored) {
      List<String> texts = parse(entry.getElement(), 2);
      clicks.add(new Click(
          texts.get(0), texts.get(1), (long) entry.getScore(), texts.subList(2, texts.size())));
    }
    return clicks;
  }

  private static <T> Map<String, T> written(Map<String, T> read) throws IOException {
    if (read == null || read.containsValue(null)) {
      throw new IOException(FOREIGN);
    }
    return read;
  }

  private static String spell(List<String> head, List<String> rest) throws IOException {
    List<String> texts = new ArrayList<>(head);
    texts.addAll(rest);
    return JSON.writeValueAsString(texts);
  }

  private static List<String> parse(String stored, int least) throws IOException {
    String[] texts = JSON.readValue(stored, String[].class);
    if (texts == null || texts.length < least || Arrays.asList(texts).contains(null)) {
      throw new IOException(FOREIGN);
    }
    return List.of(texts);
  }
}
