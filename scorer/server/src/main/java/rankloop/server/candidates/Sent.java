package rankloop.server.candidates;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import rankloop.scorer.values.ValueReader;
import rankloop.server.listings.Listings;
import rankloop.server.listings.ValuesJson;

/** The candidates of {@code /rank}, in the caller's order. A snapshot fills in what they lack. */
public final class Sent implements Candidates {
  public static final String ENGINE_RANK = "engine_rank";
  public static final String ENGINE_SCORE = "engine_score";

  private static final List<String> OF_THE_ENGINE = List.of(ENGINE_SCORE, ENGINE_RANK);

  private final List<Listed> listed;
  private final Map<String, SentColumn> columns;
  private final Listings listings;
  private final int[] places;
  private final int[] rows;

  /**
   * One of the distinct candidates.
   *
   * @param key of the id, as the logs' reader spells it
   * @param place its index in the columns, which count duplicates too
   * @param values the JSON between the braces of its values, as it was sent
   */
  public record Listed(String id, String key, int place, ByteBuffer values) {}

  /**
   * Adds the candidates' rank to the columns.
   *
   * @param columns by key
   * @param listings may be null
   */
  public Sent(List<Listed> listed, Map<String, SentColumn> columns, Listings listings) {
    this.listed = listed;
    this.columns = columns;
    this.listings = listings;
    places = new int[listed.size()];
    rows = new int[listed.size()];
    var ranks = new SentColumn(ENGINE_RANK);
    for (int at = 0; at < rows.length; at++) {
      places[at] = listed.get(at).place();
      rows[at] = listings == null ? -1 : listings.rowOf(id(at));
      ranks.add(places[at], at + 1);
    }
    columns.put(ENGINE_RANK, ranks);
  }

  @Override
  public int size() {
    return rows.length;
  }

  @Override
  public String id(int candidate) {
    return listed.get(candidate).id();
  }

  @Override
  public String key(int candidate, ValueReader logReader) {
    return listed.get(candidate).key();
  }

  @Override
  public int row(int candidate) {
    return rows[candidate];
  }

  @Override
  public int tieBreak(int candidate) {
    return candidate;
  }

  @Override
  public Values values(String key) {
    SentColumn sent = columns.get(key);
    if (sent != null && sent.covers(size()) && places[size() - 1] == size() - 1) {
      return sent;
    }
    Values stored = listings == null ? null
        : listings.column(key).map(column -> new SnapshotValues(column, rows)).orElse(null);
    return sent == null ? stored : new SentOverStored(sent, places, stored);
  }

  @Override
  public void writeValues(JsonGenerator json, int candidate, Map<String, JsonNode> computed)
      throws IOException {
    int place = places[candidate];
    json.writeStartObject();
    ByteBuffer bytes = listed.get(candidate).values();
    String raw = new String(bytes.array(), bytes.position(), bytes.remaining(), UTF_8);
    boolean copies = isPlain(raw) && Collections.disjoint(columns.keySet(), computed.keySet());
    for (String key : copies ? OF_THE_ENGINE : columns.keySet()) {
      if (has(key, place) && !computed.containsKey(key)) {
        columns.get(key).write(json, place);
      }
    }
    if (copies) {
      json.writeRaw(',');
      json.writeRaw(raw);
    }
    if (rows[candidate] != -1) {
      listings.writeFields(json, rows[candidate],
          key -> computed.containsKey(key) || has(key, place));
    }
    ValuesJson.writeFields(json, computed);
    json.writeEndObject();
  }

  private boolean has(String key, int place) {
    return columns.containsKey(key) && columns.get(key).has(place);
  }

  /** Tells whether the log can have it as it came, which saves printing each number again. */
  private static boolean isPlain(String raw) {
    return !raw.isBlank() && raw.indexOf('\\') == -1 && raw.indexOf('[') == -1
        && raw.indexOf('\n') == -1 && raw.indexOf('\r') == -1;
  }

  /** What was sent counts, even a null. The snapshot's values may be null. */
  private record SentOverStored(SentColumn sent, int[] places, Values stored) implements Values {
    @Override
    public boolean has(int at) {
      return sent.has(places[at]) || stored != null && stored.has(at);
    }

    @Override
    public double number(int at) {
      return stored == null || sent.has(places[at]) ? sent.number(places[at]) : stored.number(at);
    }

    @Override
    public String text(int at) {
      return stored == null || sent.has(places[at]) ? sent.text(places[at]) : stored.text(at);
    }
  }
}
