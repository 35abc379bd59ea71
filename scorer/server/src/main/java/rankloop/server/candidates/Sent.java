package rankloop.server.candidates;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import rankloop.server.listings.Listings;
import rankloop.server.listings.ValuesJson;

/** The candidates of {@code /rank}, in the caller's order. A snapshot fills in what they lack. */
public final class Sent implements Candidates {
  public static final String ENGINE_RANK = "engine_rank";
  public static final String ENGINE_SCORE = "engine_score";

  private final List<String> ids;
  // Each candidate's place among all that were sent, duplicates included.
  private final int[] places;
  private final Map<String, SentColumn> columns;
  private final Listings listings;
  private final int[] rows;

  /**
   * Takes the distinct candidates, and adds their rank to the columns.
   *
   * @param places for each of {@code ids}, its index in the columns
   * @param columns by key
   * @param listings may be null
   */
  public Sent(List<String> ids, int[] places, Map<String, SentColumn> columns, Listings listings) {
    this.ids = ids;
    this.places = places;
    this.columns = columns;
    this.listings = listings;
    rows = new int[ids.size()];
    Arrays.setAll(rows, at -> listings == null ? -1 : listings.rowOf(ids.get(at)));
    var ranks = new SentColumn(ENGINE_RANK);
    for (int at = 0; at < rows.length; at++) {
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
    return ids.get(candidate);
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
    Values stored = listings == null ? null
        : listings.column(key).map(column -> new SnapshotValues(column, rows)).orElse(null);
    return sent == null ? stored : new SentOverStored(sent, places, stored);
  }

  @Override
  public void writeValues(JsonGenerator json, int candidate, Map<String, JsonNode> computed)
      throws IOException {
    int place = places[candidate];
    json.writeStartObject();
    for (Map.Entry<String, SentColumn> column : columns.entrySet()) {
      if (column.getValue().has(place) && !computed.containsKey(column.getKey())) {
        column.getValue().write(json, place);
      }
    }
    if (rows[candidate] != -1) {
      listings.writeFields(json, rows[candidate], key ->
          computed.containsKey(key) || columns.containsKey(key) && columns.get(key).has(place));
    }
    ValuesJson.writeFields(json, computed);
    json.writeEndObject();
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
