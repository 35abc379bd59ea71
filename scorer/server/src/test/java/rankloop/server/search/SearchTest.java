package rankloop.server.search;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static rankloop.server.Client.assertError;
import static rankloop.server.Client.json;
import static rankloop.server.Client.listings;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.protobuf.ByteString;
import java.net.http.HttpRequest.BodyPublishers;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.junit.jupiter.api.Test;
import rankloop.proto.Event;
import rankloop.server.Client;
import rankloop.server.Snapshots;
import rankloop.server.WithHosts;
import rankloop.server.candidates.Retrieved;

class SearchTest extends WithHosts {
  private static final String LISBON = "'city': 'Lisbon'";

  @Test
  void theFormulaRanksTiesBreakByIdAndPagesFollowOn() throws Exception {
    Client client = hosts.serve(registry, Snapshots.town("s1"));
    assertEquals(json("""
        {'search': 'q', 'model': 'formula', 'snapshot': 's1', 'found': 5, 'randomised': false,
         'results': [{'listing': 'a', 'position': 1, 'score': 0.0},
                     {'listing': 'c', 'position': 2, 'score': -10.0},
                     {'listing': 'b', 'position': 3, 'score': -20.0}]}"""),
        client.search("'id': 'q', 'city': ' LISBON ', 'values': false"));
    JsonNode second = client.search(LISBON + ", 'page': 2");
    assertEquals("d e", listings(second));
    assertEquals(4, second.at("/results/0/position").asInt());
    assertEquals("", listings(client.search(LISBON + ", 'page': 3")));
    assertEquals(0, client.search("'city': 'Atlantis'").get("found").asInt());
  }

  @Test
  void aStayNeedsEachNightButTheLastDayAndRoomForTheParty() throws Exception {
    Client client = hosts.serve(registry, Snapshots.town("s1").setPageSize(9));
    Map<String, String> expected =
        Map.of("08 10", "a c d", "09 11", "a c", "11 12", "a c", "12 13", "a c d", "01 20", "a c");
    for (var stay : expected.entrySet()) {
      var page = client.ok("/search", """
          {'city': 'Lisbon', 'guests': 4, 'check_in': '2026-03-%s', 'check_out': '2026-03-%s'}
          """.formatted((Object[]) stay.getKey().split(" ")));
      assertEquals(stay.getValue(), listings(page), stay.getKey());
    }
  }

  @Test
  void filtersTakeListsAndRangesAndAMissingValuePassesNone() throws Exception {
    Client client = hosts.serve(registry, Snapshots.town("s1").setPageSize(9));
    Map<String, String> expected = Map.of(
        "'room_type': ['home', 'castle']", "c e",
        "'price': {'min': 20}", "b d e",
        "'price': {'min': 10, 'max': 20}, 'Room type': ['room']", "d",
        "'price': [10, 30.0]", "c e",
        "'price': ['10', true]", "c",
        "'price': {}", "c b d e",
        "'price': []", "");
    for (var filter : expected.entrySet()) {
      assertEquals(filter.getValue(),
          listings(client.search(LISBON + ", 'filters': {" + filter.getKey() + "}")));
    }
  }

  @Test
  void aMapMayCrossTheAntimeridian() throws Exception {
    Client client = hosts.serve(registry, Snapshots.town("s1"));
    String map = "'bounds': {'north': -16, 'south': -17, 'west': 179.5, 'east': -179.5}";
    assertEquals("fiji", listings(client.search(map)));
    assertEquals("", listings(client.search(map + ", " + LISBON)));
    var request = registry.flushed(client).get(0).getSearch().getRequestMap();
    assertEquals(180, request.get("map_longitude").getNumberValue());
    assertEquals(179.5, request.get("map_west").getNumberValue());
  }

  @Test
  void aSearchIsLoggedWithEveryValueAndAPreviewIsNot() throws Exception {
    Client client = hosts.serve(registry, Snapshots.town("s1"), "--simulated-clock");
    String body = Client.stay("""
        'id': 'q', 'guest': 'gü', 'city': 'Lisbon', 'guests': 2,
        'filters': {'sleeps': {'min': 5}},
        'context': {'device': 'phone', 'visit': 9007199254740993, 'app': true, 'ad': null,
          'build': 1.10}""");
    client.send(client.request("/search").header("Simulated-Time", "2026-03-30T00:30:00+01:00")
        .POST(BodyPublishers.ofString(body.replace('\'', '"'))));
    client.search(LISBON + ", 'ranker': 'live'");
    assertEquals(1, registry.flushed(client).size());
    assertEquals(json("""
        {'format': 1, 'id': 'q', 'time': '2026-03-29T23:30:00Z', 'guest': 'gü', 'search': {
          'request': {'city': 'Lisbon', 'check_in': '2026-04-01', 'check_out': '2026-04-03',
            'nights': 2, 'lead_days': 3, 'guests': 2, 'page': 1, 'map_latitude': 38.72,
            'map_longitude': -9.12, 'filter.sleeps': '{\\'min\\':5}', 'device': 'phone',
            'visit': 9007199254740993, 'app': true, 'ad': null, 'build': '1.10'},
          'results': [{'listing': 'a', 'position': 1, 'model': 'formula', 'score': 0.0, 'values': {
            'lat': 38.74, 'lon': -9.2, 'City': 'Lisbon', 'sleeps': 6, 'Price': null,
            'Room  type': null}}],
          'randomised': false, 'snapshot': 's1', 'candidates': 1}}"""),
        Client.JSON.readTree(registry.shippedLines().get(0)));
  }

  @Test
  void theListingsValueCountsOverTheRequestsAndAnAbsentFeatureIsCounted() throws Exception {
    Client client = hosts.serve(registry, Snapshots.town("s1"));
    registry.push(1);
    client.awaitModel("v1");
    assertEquals(1050, client.search(LISBON).at("/results/0/score").asDouble());
    assertEquals(1, client.metric("rankloop_absent_features_total{feature=\"listing\"}"));
    var page = client.search(LISBON + ", 'context': {'price': 1, ' Listing': 12.0}");
    assertEquals(1350, page.at("/results/0/score").asDouble());
  }

  @Test
  void aRandomisedPageIsAShuffleThatARetryRepeats() throws Exception {
    Client client = hosts.serve(registry, Snapshots.town("s1").setRandomisedShare(0.5));
    Set<String> orders = new TreeSet<>();
    int randomised = 0;
    for (int i = 0; i < 100; i++) {
      JsonNode page = client.search(LISBON + ", 'id': 'q" + i + "'");
      assertEquals(page, client.search(LISBON + ", 'id': 'q" + i + "'"));
      if (page.get("randomised").asBoolean()) {
        randomised++;
        orders.add(listings(page));
      } else {
        assertEquals("a c b", listings(page));
      }
      assertEquals("a c b", listings(client.search(LISBON + ", 'ranker': 'formula'")));
    }
    assertEquals(50, randomised, 15);
    assertEquals(Set.of("a b c", "a c b", "b a c", "b c a", "c a b", "c b a"), orders);
    List<Event> log = registry.flushed(client);
    assertEquals(2 * randomised, log.stream().filter(e -> e.getSearch().getRandomised()).count());
  }

  @Test
  void aBadSearchIsToldWhichFieldIsWrong() throws Exception {
    Client client = hosts.serve(registry, Snapshots.town("s1")
        .setFormula(ByteString.copyFrom(Snapshots.sum("formula", "age", 1))));
    for (String line : """
        'town': 1 => town: no such field
        'guests': 0 => guests: expected a whole number
        'page': 1.5 => page: expected a whole number
        'guest': true => guest: expected text
        'id': '\\ud800' => id: expected text
        'ranker': 'best' => ranker: expected formula or live
        'bounds': {'north': 1} => bounds.south: absent
        'bounds': {'north': 91} => bounds.north: expected -90 to 90
        'bounds': {'north': 0, 'south': 1, 'east': 0, 'west': 0} => bounds: expected a south
        'filters': {'pool': [true]} => filters.pool: snapshot s1 has no such column
        'filters': {'city': {'min': 1}} => filters.city: expected a list
        'filters': {'price': ['low']} => filters.price[0]: expected a number
        'filters': {'price': {'min': 2, 'max': 1}} => filters.price: expected a min
        'filters': {'price': {}, 'PRICE': {}} => filters.PRICE: another filter
        'context': {'Lead days': 1} => context.Lead days: another value
        'context': {'map_north': 1} => context.map_north: another value
        'context': {'a': []} => context.a: expected a number, text
        'context': {'a': 1e999} => context.a: expected a number
        'context': {'a': 1e99999999999} => context.a: the number is out of range
        'context': {'age': 'old'} => age: model formula expects a number""".split("\n")) {
      String[] parts = line.split(" => ");
      assertError(400, parts[1], client.post("/search", Client.stay(LISBON + ", " + parts[0])));
    }
    assertError(400, "body: expected a city", client.post("/search", Client.stay("'page': 1")));
    assertError(400, "expected an object", client.post("/search", ""));
    for (String day : List.of("2026-04-01", "2027-04-02", "2026-04-31")) {
      assertError(400, "check_out: expected",
          client.post("/search", Client.stay(LISBON).replace("2026-04-03", day)));
    }
    assertEquals(List.of(), registry.flushed(client));
  }

  @Test
  void whatIsPastALimitGets413() throws Exception {
    Client client = hosts.serve(
        registry,
        Snapshots.points(Retrieved.MAX_CANDIDATES + 1, row -> row == 0 ? 5 : 0, row -> 0));
    String map = "'bounds': {'north': %d, 'south': 0, 'west': 0, 'east': 0}";
    assertEquals(Retrieved.MAX_CANDIDATES, client.search(map.formatted(1)).get("found").asInt());
    String many = String.join(",", Snapshots.spelt(300, key -> "'k" + key + "': 1"));
    Map<String, String> causes = Map.of(
        "'page': 1", "more listings match than the limit of 50000",
        "'context': {" + many + "}", "context: more than the limit of 64",
        "'filters': {" + many + "}", "filters: more than the limit of 32",
        "'filters': {'lat': [" + "0,".repeat(256) + "0]}", "filters.lat: more than the limit",
        " ".repeat(65_536) + "'page': 1", "limit of 65536 bytes");
    for (var cause : causes.entrySet()) {
      assertError(413, cause.getValue(),
          client.post("/search", Client.stay(map.formatted(5) + ", " + cause.getKey())));
    }
  }

  @Test
  void eachResultHasItsOwnValuesInALargeSnapshot() throws Exception {
    Client client = hosts.serve(
        registry, Snapshots.points(20_000, row -> row / 1000, row -> 0).setPageSize(20_000));
    JsonNode page = client.search("'bounds': {'north': 90, 'south': 0, 'west': 0, 'east': 0}");
    assertEquals(20_000, page.get("results").size());
    page.get("results").forEach(result ->
        assertEquals(result.get("listing").asInt() / 1000, result.at("/values/lat").asInt()));
  }

  @Test
  void onlyAHostStartedForItTakesTheSimulatedTime() throws Exception {
    Client client = hosts.serve(registry, Snapshots.town("s1"));
    assertError(400, "--simulated-clock", client.send(client.request("/search")
        .header("Simulated-Time", "2026-03-04T10:00:00Z").POST(BodyPublishers.ofString("{}"))));
    Client simulated = hosts.start(registry, Map.of(), "--simulated-clock");
    assertError(400, "Simulated-Time: expected a time", simulated.send(simulated.request("/search")
        .header("Simulated-Time", "2026-03-04").POST(BodyPublishers.ofString("{}"))));
  }
}
