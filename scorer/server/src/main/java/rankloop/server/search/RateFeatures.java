package rankloop.server.search;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.stream.Stream;
import rankloop.proto.Rate;
import rankloop.scorer.values.ValueReader;
import rankloop.server.rates.RateTables;
import rankloop.server.rates.RateTables.Held;

/** Looks one search's candidates up in the tables of a model's rates, as signals.proto defines. */
final class RateFeatures {
  private static final long MIXER = 0x9E3779B97F4A7C15L;
  private static final long MISSING = 0;

  private final Query query;
  private final ValueReader reader;
  private final Gaps gaps;
  private final MessageDigest md5 = md5();
  // By column, since most rates share theirs.
  private final Map<String, long[]> digests = new HashMap<>();

  RateFeatures(Query query, ValueReader reader, Gaps gaps) {
    this.query = query;
    this.reader = reader;
    this.gaps = gaps;
  }

  /** Returns the keys of the smoothed rate and of the count. */
  static Stream<String> keys(Rate rate) {
    return Stream.of(key(rate), key(rate) + ".count");
  }

  void add(Rate rate, RateTables tables, Computed computed) {
    LocalDate today = LocalDate.ofInstant(query.time(), ZoneOffset.UTC);
    Optional<Held> held = tables.on(rate.getId(), today);
    float[] rates = new float[query.candidates().size()];
    float[] counts = new float[rates.length];
    if (held.isPresent()) {
      held.get().table()
          .lookUp(hashes(rate.getByList()), hashes(rate.getGroupList()), rates, counts);
    } else {
      Arrays.fill(rates, Float.NaN);
      Arrays.fill(counts, Float.NaN);
    }
    computed.numbers().put(key(rate), at -> rates[at]);
    computed.numbers().put(key(rate) + ".count", at -> counts[at]);
    computed.texts().put(key(rate) + ".table", held.map(Held::name).orElse(rate.getId()));
  }

  private static String key(Rate rate) {
    return "rates." + rate.getName();
  }

  private long[] hashes(List<String> columns) {
    long[] hashes = new long[query.candidates().size()];
    for (int place = 0; place < columns.size(); place++) {
      long[] own = digests.computeIfAbsent(columns.get(place), this::digests);
      for (int at = 0; at < hashes.length; at++) {
        boolean missing = own[at] == MISSING || place > 0 && hashes[at] == MISSING;
        hashes[at] = missing ? MISSING : hashes[at] * MIXER + own[at];
      }
    }
    return hashes;
  }

  private long[] digests(String column) {
    long[] found = new long[query.candidates().size()];
    if (column.equals(Query.LISTING)) {
      Arrays.setAll(found, at -> digest(query.candidates().key(at, reader)));
      return found;
    }
    IntFunction<String> texts = query.texts(column, gaps);
    String last = null;
    for (int at = 0; at < found.length; at++) {
      String text = texts.apply(at);
      found[at] = text != null && text.equals(last) ? found[at - 1] : digest(reader.key(text));
      last = text;
    }
    return found;
  }

  private long digest(String key) {
    return key == null ? MISSING : ByteBuffer.wrap(md5.digest(key.getBytes(UTF_8)))
        .order(ByteOrder.LITTLE_ENDIAN).getLong(Long.BYTES);
  }

  private static MessageDigest md5() {
    try {
      return MessageDigest.getInstance("MD5");
    } catch (NoSuchAlgorithmException e) {
      throw new AssertionError("every Java platform has MD5", e);
    }
  }
}
