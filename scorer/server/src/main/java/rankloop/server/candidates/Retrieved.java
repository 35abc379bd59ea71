package rankloop.server.candidates;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.DoubleNode;
import com.fasterxml.jackson.databind.node.TextNode;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.Map;
import rankloop.server.errors.Refusal;
import rankloop.server.listings.Column;
import rankloop.server.listings.Criteria;
import rankloop.server.listings.Listings;
import rankloop.server.prices.Quote;

/** The candidates of {@code /search}: rows of the snapshot, with their prices for the stay. */
public record Retrieved(Listings listings, int[] rows, Quote quote) implements Candidates {
  public static final int MAX_CANDIDATES = 50_000;

  /** Returns all listings that meet the criteria. */
  public static Retrieved find(Listings listings, Criteria criteria, Quote quote) throws Refusal {
    int[] rows = listings.find(criteria, MAX_CANDIDATES + 1);
    if (rows.length > MAX_CANDIDATES) {
      throw Refusal.tooLarge("more listings match than the limit of " + MAX_CANDIDATES
          + "; give smaller bounds or more filters");
    }
    return new Retrieved(listings, rows, quote);
  }

  @Override
  public int size() {
    return rows.length;
  }

  @Override
  public String id(int candidate) {
    return listings.id(rows[candidate]);
  }

  @Override
  public int row(int candidate) {
    return rows[candidate];
  }

  @Override
  public int tieBreak(int candidate) {
    return listings.orderOf(rows[candidate]);
  }

  @Override
  public Values values(String key) {
    return listings.column(key).map(column -> new SnapshotValues(column, rows)).orElse(null);
  }

  @Override
  public double suggestedPrice(int candidate) {
    return quote.suggested(rows[candidate]);
  }

  @Override
  public void writeValues(JsonGenerator json, int candidate, Map<String, JsonNode> computed)
      throws IOException {
    Map<String, JsonNode> live = computed;
    double suggested = suggestedPrice(candidate);
    if (!Double.isNaN(suggested)) {
      Column price = listings.pricing().price();
      live = new LinkedHashMap<>(computed);
      live.put(Column.key(price.name()), DoubleNode.valueOf(suggested));
      live.put(Quote.OWN_PRICE, DoubleNode.valueOf(price.number(rows[candidate])));
      live.put(Quote.TABLE, TextNode.valueOf(quote.version()));
    }
    listings.writeValues(json, rows[candidate], live);
  }
}
