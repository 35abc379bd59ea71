package rankloop.server.http;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Set;
import rankloop.server.candidates.Retrieved;
import rankloop.server.errors.Refusal;
import rankloop.server.listings.Bounds;
import rankloop.server.listings.Criteria;
import rankloop.server.listings.Listings;
import rankloop.server.listings.Point;
import rankloop.server.prices.PriceList;
import rankloop.server.prices.Quote;
import rankloop.server.search.Query;
import rankloop.server.search.Query.Purpose;
import rankloop.server.search.RequestValues;

/** Reads the body of {@code POST /search}, and retrieves its candidates. */
final class SearchRequest {
  static final int MAX_BYTES = 64 << 10;
  static final int MAX_NIGHTS = 365;
  static final int MAX_GUESTS = 1000;
  static final List<String> FIELDS = List.of("id", "guest", "city", "bounds", "check_in",
      "check_out", "guests", "filters", "context", "page", "values", "ranker");

  private static final JsonNodeFactory NODES = JsonNodeFactory.instance;
  private static final List<String> EDGES = List.of("north", "south", "east", "west");
  // The host's own request values that a search may lack. Context may not stand in for them.
  private static final Set<String> RESERVED =
      Set.of("city", "map_north", "map_south", "map_east", "map_west");

  private final Field body;
  private final QueryFields fields;
  private final Listings listings;
  private final RequestValues values;
  private final PriceList prices;
  private Quote quote;

  private SearchRequest(Field body, Listings listings, PriceList prices, Instant now) {
    values = new RequestValues(now);
    this.prices = prices;
    this.body = body;
    fields = new QueryFields(body, listings.settings());
    this.listings = listings;
  }

  /** The prices may be null. */
  static Query read(Field body, Listings listings, PriceList prices, Instant now) throws Refusal {
    body.allow(FIELDS);
    return new SearchRequest(body, listings, prices, now).query(now);
  }

  private Query query(Instant now) throws Refusal {
    LocalDate today = LocalDate.ofInstant(now, ZoneOffset.UTC);
    Criteria criteria = criteria(today);
    int page = count("page", QueryFields.MAX_PAGE);
    values.add("lead_days", NODES.numberNode(ChronoUnit.DAYS.between(today, criteria.checkIn())));
    addCentre(criteria);
    fields.addContext(values, key -> RESERVED.contains(key) || key.startsWith("filter."));
    Purpose purpose = fields.purpose("formula");
    if (purpose == Purpose.PREVIEW_BASE && listings.formula().isEmpty()) {
      throw Refusal.bad("ranker", "snapshot " + listings.version() + " has no formula");
    }
    return new Query(fields.id(), fields.guest(), now, values,
        Retrieved.find(listings, criteria, quote), page, listings.settings().pageSize(), purpose,
        fields.flag("values", true));
  }

  private Criteria criteria(LocalDate today) throws Refusal {
    String city = body.get("city").given() ? body.get("city").filledText() : null;
    if (city != null) {
      values.add("city", NODES.textNode(city));
    }
    Bounds bounds = body.get("bounds").given() ? bounds(body.get("bounds")) : null;
    body.expect(city != null || bounds != null, "a city, bounds or both");

    LocalDate checkIn = body.get("check_in").date();
    LocalDate checkOut = body.get("check_out").date();
    long nights = ChronoUnit.DAYS.between(checkIn, checkOut);
    body.get("check_out").expect(
        nights >= 1 && nights <= MAX_NIGHTS, "1 to " + MAX_NIGHTS + " nights after check_in");
    values.add("check_in", NODES.textNode(checkIn.toString()));
    values.add("check_out", NODES.textNode(checkOut.toString()));
    values.add("nights", NODES.numberNode(nights));
    quote = new Quote(listings, prices, today, checkIn, checkOut);
    return new Criteria(city, bounds, checkIn, checkOut, count("guests", MAX_GUESTS),
        Filters.read(body.get("filters"), listings, quote, values));
  }

  private int count(String name, int most) throws Refusal {
    int count = fields.count(name, most, 1);
    values.add(name, NODES.numberNode(count));
    return count;
  }

  private Bounds bounds(Field map) throws Refusal {
    map.allow(EDGES);
    var bounds = new Bounds(
        edge(map, "north", 90), edge(map, "south", 90), edge(map, "east", 180),
        edge(map, "west", 180));
    map.expect(bounds.south() <= bounds.north(), "a south that is not above the north");
    return bounds;
  }

  private double edge(Field map, String name, int limit) throws Refusal {
    Field edge = map.get(name);
    edge.expect(Math.abs(edge.number()) <= limit, "-" + limit + " to " + limit + " degrees");
    values.add("map_" + name, edge.node());
    return edge.number();
  }

  /** Rounds to float32 here, so that every reader of the log gets the number that was scored. */
  private void addCentre(Criteria criteria) {
    Point centre = criteria.bounds() != null
        ? criteria.bounds().centre() : listings.centreOf(criteria.city()).orElse(null);
    values.add("map_latitude",
        centre == null ? NODES.nullNode() : NODES.numberNode((float) centre.latitude()));
    values.add("map_longitude",
        centre == null ? NODES.nullNode() : NODES.numberNode((float) centre.longitude()));
  }
}
