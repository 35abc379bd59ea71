package rankloop.server;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static rankloop.server.Client.assertError;
import static rankloop.server.Client.listings;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.protobuf.ByteString;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.http.HttpRequest.BodyPublishers;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import rankloop.proto.Categories;
import rankloop.proto.Event;
import rankloop.proto.HistoryBounds;
import rankloop.proto.Model;
import rankloop.proto.Signals;
import rankloop.proto.Snapshot;
import rankloop.proto.Vectors;
import rankloop.server.errors.Failure;

/** Guests' history, and the features that follow from it. */
class GuestHistoryTest extends WithHosts {
  /** For a, b, c and d: east, north, north-east and west. "e" has none, and all are like it. */
  static final byte[] VECTORS = {127, 0, 0, 127, 76, 102, -127, 0};

  private static final byte[] RETRAINED = {127, 0, 127, 0, -127, 0, 0, 127};
  private static final Signals SIGNALS = Signals.newBuilder().setFormat(1)
      .setHistory(HistoryBounds.newBuilder().setClicks(2).setSkips(2).setDays(1)).build();

  /** A model whose score is the similarity to what was clicked. */
  private static byte[] model(String version, byte[] vectors) throws IOException {
    var file = Vectors.newBuilder().addAllListings(List.of("a", "b", "c", "d")).setDimensions(2)
        .setValues(ByteString.copyFrom(vectors)).setListing("listing")
        .setGroups(Categories.newBuilder().addNames("").setCodes(Snapshots.ints(0, 0, 0, 0)));
    return Model.parseFrom(Snapshots.sum(version, "coview.clicked", 1)).toBuilder()
        .setSignals(SIGNALS.toBuilder().setVectors(file).build().toByteString())
        .build().toByteArray();
  }

  static void push(Registry registry, String version, byte[] vectors) throws IOException {
    registry.write("models/" + version + "/model.pb", model(version, vectors));
    registry.point(version, model(version, vectors));
  }

  private static Snapshot.Builder town() {
    return Snapshots.town("s1").setPageSize(5)
        .setSignals(SIGNALS.toBuilder().addAffinities("room_type"));
  }

  private Client serving() throws Exception {
    push(registry, "v1", VECTORS);
    return hosts.serve(registry, Snapshots.town("s1").setPageSize(5));
  }

  private static JsonNode search(Client client, String id) throws Exception {
    return client.search("'city': 'Lisbon', 'guest': 'g', 'id': '" + id + "'");
  }

  private static void click(Client client, String search, String listing, String more)
      throws Exception {
    client.ok("/events", "{'events': [{'id': 'c', %s 'click': {'search': '%s', 'listing': '%s'}}]}"
        .formatted(more, search, listing));
  }

  private String loggedHistory(Client client, String search) throws Exception {
    Event event = registry.flushed(client).stream()
        .filter(each -> each.getId().equals(search)).findAny().orElseThrow();
    return (event.getSearch().getRequestOrThrow("history.clicked").getStringValue() + " "
        + event.getSearch().getRequestOrThrow("history.skipped").getStringValue())
        .replaceAll("[\\[\\]\",]", "");
  }

  @Test
  void aClickChangesTheGuestsNextSearchButNotARetryOrAnotherGuests() throws Exception {
    Client client = serving();
    assertEquals("a b c d e", listings(search(client, "s1")));
    click(client, "s1", "b", "");
    JsonNode next = search(client, "s2");
    // "e" starts from the sum of all four, (76, 229).
    assertEquals("b e c a d", listings(next));
    assertEquals(102 / Math.hypot(76, 102), next.at("/results/2/score").asDouble(), 1e-6);
    assertEquals(76 / Math.hypot(76, 102),
        next.at("/results/2/values/coview.skipped").asDouble(), 1e-6);
    assertEquals("a b c d e", listings(search(client, "s1")));
    assertEquals("a b c d e", listings(client.search("'city': 'Lisbon', 'guest': 'h'")));
  }

  @Test
  void theHistoryIsLoggedBeforeAnyModelUsesItAndIsBoundedInSizeAndAge() throws Exception {
    Client client = hosts.serve(registry, town(), "--simulated-clock");
    assertEquals("a c b d e", listings(searchAt(client, "s1", "01T10")));
    click(client, "s1", "c", "'time': '2026-03-01T11:00:00Z',");
    click(client, "s1", "e", "'time': '2026-03-01T12:00:00Z',");
    click(client, "s1", "e", "'time': '2026-03-01T15:00:00Z',");
    JsonNode between = searchAt(client, "s2", "01T11");
    click(client, "s1", "d", "'time': '2026-03-01T13:00:00Z',");
    searchAt(client, "s3", "01T16");
    searchAt(client, "s4", "02T12");
    assertEquals("c a", loggedHistory(client, "s2"));
    assertEquals("de bc", loggedHistory(client, "s3"));
    assertEquals("d bc", loggedHistory(client, "s4"));
    assertEquals("[null, 1.0, 0.0, 0.0, 1.0]", between.findValues("affinity.room_type").toString());
  }

  private static JsonNode searchAt(Client client, String id, String hour) throws Exception {
    String body = Client.stay("'city': 'Lisbon', 'guest': 'g', 'id': '" + id + "'");
    return Client.JSON.readTree(client.send(client.request("/search")
        .header("Simulated-Time", "2026-03-" + hour + ":00:00Z")
        .POST(BodyPublishers.ofString(body.replace('\'', '"')))).body());
  }

  @Test
  void aModelHasItsOwnVectorsAfterAPushARollbackAndInAnExperiment() throws Exception {
    Client client = serving();
    click(client, "gone", "a", "'guest': 'g',");
    assertEquals("a c e b d", listings(search(client, "s1")));
    push(registry, "v2", RETRAINED);
    client.awaitModel("v2");
    assertEquals("a b e d c", listings(search(client, "s2")));
    push(registry, "v1", VECTORS);
    client.awaitModel("v1");
    assertEquals("a c e b d", listings(search(client, "s3")));

    registry.set("experiment", "{'id': 'x', 'kind': 'interleave', 'salt': '', 'share': 1, "
        + "'challenger': " + Registry.naming("v2", model("v2", RETRAINED)) + "}");
    client.awaitHealth("experiment", "x");
    for (JsonNode result : search(client, "s4").get("results")) {
      assertEquals(result.get("score"), result.at("/values/coview.clicked"));
    }
  }

  @Test
  void aModelWhoseVectorsAreCutShortIsNotServed() throws Exception {
    Client client = serving();
    push(registry, "v2", new byte[] {1, 2, 3});
    registry.awaitReport("its vectors do not have the size");
    assertEquals("v1", client.model());
  }

  @Test
  void aListingsNeighboursAreOfItsCityAndTheClosestComeFirst() throws Exception {
    Client client = serving();
    JsonNode similar = Client.JSON.readTree(client.get("/similar/%61").body()).get("similar");
    assertEquals(List.of("c", "e", "b", "d"), similar.findValuesAsText("listing"));
    assertEquals(-1, similar.at("/3/similarity").asDouble());
    assertError(404, "no such listing", client.get("/similar/x"));
    assertError(404, "no such listing", client.get("/similar"));
    registry.push(2);
    client.awaitModel("v2");
    assertError(404, "no co-view vectors", client.get("/similar/a"));
  }

  @Test
  void aCallerOfScoreSendsTheHistoryAndGetsTheSimilarity() throws Exception {
    Client client = serving();
    String history = "'history': {'clicked': ['a', 'unknown']}";
    assertEquals("[1.0,-1.0]", client.ok("/score",
        "{'rows': [{'Listing': 'a'}, {'listing': 'd'}], " + history + "}")
        .get("scores").toString());
    assertEquals("coview.clicked", client.ok("/score", "{'rows': [{}]}").at("/absent/0").asText());
    assertError(400, "rows[0]: expected the listing's id",
        client.post("/score", "{'rows': [{}], " + history + "}"));
  }

  @ParameterizedTest
  @CsvSource({"pepper, a c e b d", "a-guess, a b c d e"})
  void anErasedGuestGetsNoHistoryAndWithAWrongSecretNobodyDoes(String secret, String ofAnother)
      throws Exception {
    push(registry, "v1", VECTORS);
    registry.publish(Snapshots.town("s1").setPageSize(5));
    Client client = hosts.start(registry, Map.of("RANKLOOP_ERASURE_SECRET", secret));
    client.awaitModel("v1");
    click(client, "gone", "a", "'guest': 'g',");
    // As Python's hmac gives them, with the SHA-256 of "saltpepper" as the key.
    registry.write("registry/erased.json", Client.json("{'format': 1, 'salt': 'salt', "
        + "'secret_check': 'c187b66aed3a530f', 'guests': ['4f6d24c1decb25c3']}")
        .toString().getBytes(UTF_8));
    Client.await(() -> listings(search(client, "s1")).equals("a b c d e"));
    click(client, "gone", "a", "'guest': 'g',");
    click(client, "gone", "a", "'guest': 'h',");
    assertEquals("a b c d e", listings(search(client, "s2")));
    assertEquals(ofAnother, listings(client.search("'city': 'Lisbon', 'guest': 'h'")));
    if (!secret.equals("pepper")) {
      Files.delete(registry.root().resolve("registry/erased.json"));
      // Once the second is served, a whole poll has gone by without the list.
      for (String version : List.of("s2", "s3")) {
        registry.publish(Snapshots.town(version));
        client.awaitHealth("snapshot", version);
      }
      registry.awaitReport("\"s3\"");
      assertTrue(Files.readString(registry.report()).contains("ERASURE_SECRET is not the one"));
    }
  }

  @Test
  void searchesAndEventsGoOnWhileRedisHangs() throws Exception {
    try (var silent = new ServerSocket(0, 50, InetAddress.getLoopbackAddress())) {
      registry.publish(town());
      Client client = hosts.start(
          registry, Map.of("RANKLOOP_REDIS", "redis://:secret@127.0.0.1:" + silent.getLocalPort()));
      client.awaitModel("formula");
      click(client, "s1", "a", "'guest': 'g',");
      assertEquals("a c b d e", listings(search(client, "s2")));
      assertEquals(" ", loggedHistory(client, "s2"));
      assertEquals(3, client.metric("rankloop_history_failures_total"));
      registry.awaitReport("cannot use Redis");
    }
  }

  @Test
  void aWrongRedisAddressIsRefusedWithoutRepeatingIt() {
    for (String address : List.of("127.0.0.1:6379", "redis://:se cret@h:1", "redis://secret@h:1")) {
      String message = assertThrows(Failure.class,
          () -> hosts.start(registry, Map.of("RANKLOOP_REDIS", address))).getMessage();
      assertTrue(message.startsWith("RANKLOOP_REDIS: expected"), message);
      assertFalse(message.contains("cret"), message);
    }
  }

  @Test
  void aContextMayNotForgeTheHistoryNorSendTextWhereTheConfigWantsANumber() throws Exception {
    Client client =
        hosts.serve(registry, town().addRequestNumbers("age").addMissingSpellings("NULL"));
    String search = Client.stay("'city': 'Lisbon', 'context': {%s}");
    assertError(400, "another value",
        client.post("/search", search.formatted("'history.clicked': 1")));
    assertError(400, "context.Age: expected a number",
        client.post("/search", search.formatted("'Age': 'old'")));
    for (String value : List.of("3", "' 3.5'", "'NULL'", "''", "null", "true")) {
      client.ok("/search", search.formatted("'Age': " + value + ", 'device': 'phone'"));
    }
  }
}
