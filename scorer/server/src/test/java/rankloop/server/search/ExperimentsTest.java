package rankloop.server.search;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static rankloop.server.Client.listings;

import java.io.IOException;
import java.nio.file.Files;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import rankloop.proto.Event;
import rankloop.proto.Result;
import rankloop.server.Client;
import rankloop.server.Registry;
import rankloop.server.Snapshots;
import rankloop.server.WithHosts;
import rankloop.server.store.Layout;

class ExperimentsTest extends WithHosts {
  private static final String LISBON = "'city': 'Lisbon'";
  private static final String V1 = Registry.naming("v1", Registry.model(1));

  /** The buckets are from Python's hashlib. g3 and 東京 and 😀 have the hash's top bit set. */
  @ParameterizedTest
  @CsvSource({"g1, 415832", "g2, 216968", "g3, 276671", "Zoë, 865680", "東京, 725928", "😀, 606081"})
  void aGuestIsInTheShareOnceItPassesTheirBucket(String guest, int bucket) {
    assertFalse(new Experiment("x", false, "pepper", bucket / 1e6).includes(guest));
    assertTrue(new Experiment("x", false, "pepper", (bucket + 1) / 1e6).includes(guest));
  }

  @Test
  void eachArmGetsItsModelAndIsLoggedEvenWhenRandomised() throws Exception {
    Client client = hosts.serve(registry, Snapshots.town("s1").setRandomisedShare(1));
    registry.upload(1, Registry.model(1));
    start("ab", 0.5, V1);
    registry.awaitReport("\"experiment\":\"x1\"");
    assertEquals("v1", client.search(LISBON + ", 'guest': 'g1'").get("model").asText());
    assertEquals("formula", client.search(LISBON + ", 'guest': 'Zoë'").get("model").asText());
    client.search(LISBON + ", 'id': 'g2'");
    Files.delete(registry.root().resolve(Layout.POINTER));
    registry.awaitReport("is gone from the store");
    assertEquals("x1", Client.json(client.get("/health").body()).path("experiment").asText());
    registry.set("experiment", "null");
    registry.awaitReport("\"experiment\":null");
    client.search(LISBON + ", 'guest': 'g1'");
    assertEquals(List.of("x1/challenger/v1", "x1/live/formula", "x1/challenger/v1", "//formula"),
        treatments(client));
  }

  @Test
  void anExperimentWaitsUntilBothItsModelsAreLoaded() throws Exception {
    Client client = hosts.serve(registry, Snapshots.town("s1"));
    start("ab", 1, V1);
    registry.awaitReport("cannot load challenger v1");
    client.search(LISBON + ", 'guest': 'g'");
    registry.upload(1, Registry.model(1));
    client.awaitHealth("experiment", "x1");
    registry.point("v2", Registry.model(2));
    client.awaitHealth("experiment", null);
    client.search(LISBON + ", 'guest': 'g'");
    assertEquals(List.of("//formula", "//formula"), treatments(client));
    start("bandit", 1, V1);
    registry.awaitReport("the pointer has a value at experiment.kind that this host does not know");
  }

  @Test
  void rankersThatDisagreeArePairedAndARandomisedSearchStaysOut() throws Exception {
    registry.push(1);
    start("interleave", 0.5, "{'version': 'formula', 'sha256': null}");
    Client client = hosts.serve(
        registry, Snapshots.town("s1").setPageSize(4).setRandomisedShare(0.2));
    assertEquals("a e b d", listings(client.search(LISBON + ", 'ranker': 'live'")));
    for (int i = 0; i < 60; i++) {
      String fields = LISBON + ", 'id': 'q" + i + "', 'guest': 'g1'";
      assertEquals(client.search(fields), client.search(fields));
    }
    client.search(LISBON + ", 'guest': 'Zoë'");

    Set<String> drafts = new HashSet<>();
    for (Event event : registry.flushed(client)) {
      var search = event.getSearch();
      boolean drafted = event.getGuest().equals("g1") && !search.getRandomised();
      assertEquals(drafted ? "x1" : "", search.getExperiment());
      assertEquals("", search.getArm());
      for (Result result : search.getResultsList()) {
        assertEquals(drafted && "ce".contains(result.getListing()), !result.getTeam().isEmpty());
        assertEquals(result.getTeam().equals("challenger") ? "formula" : "v1", result.getModel());
        assertEquals(result.getModel().equals("v1"), result.getScore() > 1000);
      }
      if (drafted) {
        drafts.add(search.getResultsList().stream()
            .map(result -> result.getListing() + result.getTeam().replaceAll("\\B.", ""))
            .collect(Collectors.joining(" ")));
      }
    }
    // The live model's order is a e b d c, and the challenger's is a c b d e.
    assertEquals(Set.of("a el cc b", "a cc el b"), drafts);
  }

  private void start(String kind, double share, String challenger) throws IOException {
    registry.set("experiment",
        "{'id': 'x1', 'kind': '%s', 'salt': 'pepper', 'share': %s, 'challenger': %s}"
            .formatted(kind, share, challenger));
  }

  private List<String> treatments(Client client) throws Exception {
    return registry.flushed(client).stream().map(Event::getSearch)
        .map(search -> String.join(
            "/", search.getExperiment(), search.getArm(), search.getResults(0).getModel()))
        .toList();
  }
}
