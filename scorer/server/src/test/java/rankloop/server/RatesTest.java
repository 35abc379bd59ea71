package rankloop.server;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static rankloop.server.Client.listings;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.protobuf.ByteString;
import java.io.IOException;
import java.net.http.HttpRequest.BodyPublishers;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import rankloop.proto.Model;
import rankloop.proto.Rate;
import rankloop.proto.RateTable;
import rankloop.proto.Signals;
import rankloop.scorer.Sha256;

/** The features that a host looks up for a caller's own candidates. */
class RatesTest extends WithHosts {
  private static final String PLAIN = "search = {randomised_share = 0, explore_share = 0}\n";
  private static final String ABC = "{'listing': 'a'}, {'listing': 'b'}, {'listing': 'c'}";

  private final List<String> published = new ArrayList<>();

  /** Its score is the rate "liked", which has this id. */
  private static byte[] model(String version, String rate) throws IOException {
    var signals = Signals.newBuilder().setFormat(2).addListing("sku")
        .addRates(Rate.newBuilder().setName("liked").setId(rate).addBy("event.listing"));
    return Model.parseFrom(Snapshots.sum(version, "rates.liked", 1)).toBuilder()
        .setSignals(signals.build().toByteString()).build().toByteArray();
  }

  /** In the table, this listing had 3 events in 6 impressions, so its rate is 4 / 16. */
  private void publish(String rate, int day, String listing) throws Exception {
    byte[] digest = MessageDigest.getInstance("MD5").digest(listing.getBytes(UTF_8));
    byte[] file = RateTable.newBuilder().setFormat(1).setPrior(0.1).setStrength(10)
        .setKeys(ByteString.copyFrom(digest, 8, 8))
        .setCounts(ByteString.copyFrom(
            ByteBuffer.allocate(8).order(ByteOrder.LITTLE_ENDIAN).putFloat(3).putFloat(6).flip()))
        .build().toByteArray();
    registry.write("signals/rates/day=2026-03-0%d/%s%d.pb".formatted(day, rate, day), file);
    published.add("{'rate': '%s', 'day': '2026-03-0%d', 'version': '%s%d', 'sha256': '%s'}"
        .formatted(rate, day, rate, day, Sha256.hex(file)));
    registry.write("signals/rates/current.json",
        Client.json("{'format': 1, 'tables': " + published + "}").toString().getBytes(UTF_8));
  }

  private Client serving() throws Exception {
    registry.write("models/v1/model.pb", model("v1", "x"));
    registry.point("v1", model("v1", "x"));
    return hosts.configured(registry, PLAIN, "--simulated-clock");
  }

  private static JsonNode rank(Client client, String id, int day, String candidates)
      throws Exception {
    String body = "{'id': '%s', 'guest': 'g', 'values': true, 'candidates': [%s]}"
        .formatted(id, candidates);
    return Client.JSON.readTree(client.send(client.request("/rank")
        .header("Simulated-Time", "2026-03-0" + day + "T00:00:00Z")
        .POST(BodyPublishers.ofString(body.replace('\'', '"')))).body());
  }

  @Test
  void aSearchGetsTheTableOfItsDayOrElseTheNearestEvenAfterARestartWithoutTheStore()
      throws Exception {
    publish("x", 2, "b");
    publish("x", 3, "c");
    Client client = serving();
    JsonNode page = rank(client, "s", 2, ABC);
    assertEquals("[0.25, 0.1, 0.1]", page.findValues("rates.liked").toString());
    assertEquals("[3.0, 0.0, 0.0]", page.findValues("rates.liked.count").toString());
    assertEquals("x/2026-03-02/x2", page.findValue("rates.liked.table").asText());
    assertEquals("b a c", listings(rank(client, "s", 1, ABC)));
    assertEquals("c a b", listings(rank(client, "s", 3, ABC)));

    hosts.close();
    Files.move(registry.root(), registry.root().resolveSibling("away"));
    client = hosts.start(registry);
    client.awaitModel("v1");
    assertEquals("[0.1,0.25]",
        client.ok("/score", "{'rows': [{'sku': 'b'}, {'SKU': ' c'}]}").get("scores").toString());
    assertEquals("sku", client.ok("/score", "{'rows': [{}]}").at("/absent/0").asText());
  }

  @Test
  void aChallengerHasItsOwnTableThoughItsRateHasTheSameName() throws Exception {
    publish("x", 2, "b");
    publish("y", 2, "c");
    Client client = serving();
    registry.write("models/v2/model.pb", model("v2", "y"));
    registry.set("experiment", "{'id': 'e', 'kind': 'interleave', 'salt': '', 'share': 1, "
        + "'challenger': " + Registry.naming("v2", model("v2", "y")) + "}");
    client.awaitHealth("experiment", "e");
    assertEquals("[0.25, 0.25, 0.1]", rank(client, "s", 2, ABC).findValues("score").toString());
  }

  @Test
  void aTableThatIsMissingOrDamagedIsReportedAndTheLastGoodOneStays() throws Exception {
    Client client = serving();
    registry.awaitReport("names none");
    assertEquals("x", rank(client, "s", 2, ABC).findValue("rates.liked.table").asText());
    publish("x", 2, "b");
    Client.await(() -> listings(rank(client, "s", 2, ABC)).equals("b a c"));
    published.set(0, published.get(0).replace("x2", "gone"));
    publish("x", 3, "c");
    registry.awaitReport("is not in the store");
    assertEquals("b a c", listings(rank(client, "s", 3, ABC)));
  }

  @Test
  void affinityNeedsNoSnapshotAndSaysWhenItLacksAClickedListingsValues() throws Exception {
    Client client = hosts.configured(registry, PLAIN
        + "features.numeric = ['affinity.tags', 'affinity.skipped.tags', 'affinity.listing_id']",
        "--simulated-clock");
    String tagged = "{'listing': '%s', 'values': {'tags': %s}}";
    rank(client, "s1", 1, String.join(", ", tagged.formatted("a", "['x']"),
        tagged.formatted("b", "['x', 'y']"), tagged.formatted("c", "'y|z'")));
    String click = "{'events': [{'id': 'c', 'time': '2026-03-01T00:00:01Z', 'guest': 'g', "
        + "'click': {'search': '%s', 'listing': '%s'}}]}";
    client.ok("/events", click.formatted("s1", "b"));
    client.ok("/events", click.formatted("s1", "c"));
    JsonNode page = rank(client, "s2", 2, String.join(", ", tagged.formatted("b", "'y'"),
        tagged.formatted("d", "['x', 'w']"), tagged.formatted("e", "[]")));
    assertEquals("[1.0, 0.25, null]", page.findValues("affinity.tags").toString());
    assertEquals("[0.0, 0.5, null]", page.findValues("affinity.skipped.tags").toString());
    assertEquals("[0.5, 0.0, 0.0]", page.findValues("affinity.listing_id").toString());

    client.ok("/events", click.formatted("forgotten", "f"));
    rank(client, "s3", 3, ABC);
    assertEquals(List.of("s3"), registry.flushed(client).stream()
        .filter(event -> event.getSearch().containsRequest("history.partial"))
        .map(event -> event.getId()).toList());
  }
}
