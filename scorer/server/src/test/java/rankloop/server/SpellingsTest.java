package rankloop.server;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static rankloop.server.Client.assertError;
import static rankloop.server.Client.listings;
import static rankloop.server.Snapshots.numbers;
import static rankloop.server.Snapshots.texts;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import rankloop.proto.HistoryBounds;
import rankloop.proto.Model;
import rankloop.proto.Signals;
import rankloop.proto.Snapshot;

/** A value means the same however a snapshot, a filter, a request or an event spells it. */
class SpellingsTest extends WithHosts {
  private static final String CITY = "'city': 'S\u00e3o Paulo'";

  /** Its texts are as pandas on a Mac writes them, and as the first release stored them. */
  private static Snapshot.Builder unkeyed() {
    return Snapshots.points(3, row -> 10 - row, row -> 0).clearListings()
        .addAllListings(List.of("1.0", "2.0", "003")).setCity("city")
        .addColumns(texts("city", "Sa\u0303o Paulo", "Sa\u0303o Paulo", "S\u00e3o Paulo"))
        .addColumns(texts("instant", "True", "False", "t"))
        .addColumns(texts("beds", "2.0", "2.5", "nan"))
        .addColumns(texts("country", "NO", "BR", "false"))
        .addColumns(numbers("pets", "1", "0", null));
  }

  @Test
  void aFilterMatchesEverySpellingOfItsValue() throws Exception {
    Client client = hosts.serve(registry, unkeyed());
    var expected = Map.of("'instant': [true]", "1.0 003", "'instant': [1]", "1.0 003",
        "'instant': ['N']", "2.0", "'beds': [2]", "1.0",
        "'beds': [2.50, 'nan']", "2.0", "'country': [false]", "003", "'pets': ['t', '']", "1.0",
        "'city': ['Sa\u0303o Paulo']", "1.0 2.0 003");
    for (var each : expected.entrySet()) {
      assertEquals(each.getValue(),
          listings(client.search(CITY + ", 'filters': {" + each.getKey() + "}")), each.getKey());
    }
  }

  @Test
  void aClickFindsItsSearchGuestAndListingHoweverTheirIdsAreSpelt() throws Exception {
    Client client = hosts.serve(registry, unkeyed().setSignals(Signals.newBuilder().setFormat(1)
        .addAffinities("city").setHistory(HistoryBounds.newBuilder().setClicks(2).setDays(1))));
    assertEquals("41.0",
        client.search(CITY + ", 'id': '41.0', 'guest': 7").get("search").asText());
    String click = "{'events': [{'id': 'c', 'click': {'search': 41, 'listing': %s}}]}";
    client.ok("/events", click.formatted("1"));
    JsonNode next = client.search(CITY + ", 'guest': '7.0'");
    assertEquals("[1.0, 1.0, 1.0]", next.findValues("affinity.city").toString());
    assertError(400, "listing: expected an id", client.post("/events", click.formatted("'NaN'")));
    assertError(400, "all its digits", client.post("/events", click.formatted("'1.23457E+11'")));
    assertError(400, "all its digits", client.post("/events", click.formatted("'1,23457E+11'")));
  }

  @Test
  void aNumberWithADecimalCommaIsScoredAndLoggedAsTrainingReadsItOrIsRefused() throws Exception {
    Client client = hosts.serve(registry, unkeyed().addRequestNumbers("age").setDecimalMarks(","));
    push(client, "v1", ",");
    String context = CITY + ", 'context': {'age': %s}";
    for (String age : List.of("'1.234'", "'12,5'", "1.234")) {
      JsonNode scored = client.ok("/score", "{'rows': [{'age': " + age + "}]}");
      assertEquals(scored.at("/scores/0"),
          client.search(context.formatted(age)).at("/results/0/score"));
    }
    assertEquals(List.of(1234.0, 12.5, 1.234), registry.flushed(client).stream()
        .map(event -> event.getSearch().getRequestOrThrow("age").getNumberValue()).toList());

    push(client, "v2", ".");
    assertError(400, "two meanings",
        client.post("/search", Client.stay(context.formatted("'1.234'"))));
  }

  @Test
  void aFeatureWhoseValuesAreMostlyUnknownIsReportedUntilTheyAreKnown() throws Exception {
    registry.push(1);
    Client client = hosts.start(registry);
    client.awaitModel("v1");
    String rows = "{'rows': [{'listing': 12}, {'listing': %1$s}, {'listing': %1$s}, {}]}";
    for (int request = 0; request < 30; request++) {
      assertEquals("[\"listing\"]",
          client.ok("/score", rows.formatted("'x'")).path("unknown").toString());
    }
    registry.awaitReport("most values of listing are unknown to model v1");
    assertEquals(2 / 3.0,
        client.metric("rankloop_unknown_values_ratio{feature=\"listing\"}"), 1e-9);
    for (int request = 0; request < 30; request++) {
      assertFalse(client.ok("/score", rows.formatted("12.0")).has("unknown"));
    }
    registry.awaitReport("\"error\":null");
  }

  @Test
  void soIsOneThatTheSnapshotSpellsOtherwise() throws Exception {
    registry.push(1);
    Client client = hosts.serve(registry, unkeyed().addColumns(texts("listing", "a", "b", "12")));
    client.awaitModel("v1");
    Client.await(() -> {
      client.search(CITY);
      return client.metric("rankloop_unknown_values_ratio{feature=\"listing\"}") > 0.6;
    });
    registry.awaitReport("most values of listing are unknown to model v1");
  }

  private void push(Client client, String version, String marks) throws Exception {
    byte[] file = Model.parseFrom(Snapshots.sum(version, "age", 1)).toBuilder()
        .setDecimalMarks(marks).build().toByteArray();
    registry.write("models/" + version + "/model.pb", file);
    registry.point(version, file);
    client.awaitModel(version);
  }
}
