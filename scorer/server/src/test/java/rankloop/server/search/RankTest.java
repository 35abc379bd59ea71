package rankloop.server.search;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static rankloop.server.Client.assertError;
import static rankloop.server.Client.json;
import static rankloop.server.Client.listings;

import com.fasterxml.jackson.databind.JsonNode;
import java.math.BigDecimal;
import java.net.http.HttpRequest.BodyPublishers;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import rankloop.server.Client;
import rankloop.server.Registry;
import rankloop.server.Snapshots;
import rankloop.server.WithHosts;

class RankTest extends WithHosts {
  private static final String PLAIN = "search = {randomised_share = 0, explore_share = 0}\n";

  @Test
  void aHostWithNothingButAConfigIsReadyAndLogsTheCallersOrder() throws Exception {
    Client client = hosts.configured(registry, "\ufeff" + PLAIN, "--simulated-clock");
    assertEquals(json("{'model': 'engine', 'revision': 0}"), json(client.get("/ready").body()));
    assertEquals(503, client.get("/health").statusCode());
    var reply = client.send(client.request("/rank").header("Simulated-Time", "2026-03-04T10:00:00Z")
        .POST(BodyPublishers.ofString("""
            {'id': 'q', 'guest': 7.0, 'context': {'query': 'lamp', 'rooms': ['hall']},
             'page_size': 2, 'candidates': [
              {'listing': 'z', 'score': 1.5, 'values': {'Price': 40.50, 'tags': ['a', 2],
                'new': true, 'maker': 9007199254740993, 'title': 'cut \\ud83d', 'size': null}},
              {'listing': 12}, {'listing': 'a', 'score': 9}]}""".replace('\'', '"'))));
    assertEquals(json("""
        {'search': 'q', 'model': 'engine', 'found': 3, 'randomised': false, 'results': [
          {'listing': 'z', 'position': 1, 'score': 1.5}, {'listing': '12', 'position': 2}]}"""),
        json(reply.body()));
    registry.flushed(client);
    assertEquals(json("""
        {'format': 1, 'id': 'q', 'time': '2026-03-04T10:00:00Z', 'guest': '7', 'search': {
          'request': {'query': 'lamp', 'rooms': '[\\'hall\\']'},
          'results': [
            {'listing': 'z', 'position': 1, 'model': 'engine', 'score': 1.5, 'values': {
              'engine_rank': 1, 'engine_score': 1.5, 'Price': 40.5, 'tags': '[\\'a\\',\\'2\\']',
              'new': true, 'maker': 9007199254740993, 'title': 'cut ?', 'size': null}},
            {'listing': '12', 'position': 2, 'model': 'engine', 'values': {'engine_rank': 2}}],
          'randomised': false, 'candidates': 3}}"""),
        Client.JSON.readTree(registry.shippedLines().get(0)));
  }

  @Test
  void valuesThatAreCopiedAndValuesThatArePrintedAreLoggedAsTheyWereScored() throws Exception {
    registry.upload(1, Snapshots.sum("v1", "x", 1));
    registry.point("v1", Snapshots.sum("v1", "x", 1));
    Client client = hosts.configured(registry, PLAIN);
    var random = new Random(0);
    String[] numbers = Snapshots.spelt(400, at -> BigDecimal.valueOf(
        random.nextLong() >> 5 + random.nextInt(58), 12 + random.nextInt(3)).movePointRight(
        at % 8 == 0 ? -9 : 0));
    String[] others = {"", ", 't': 'é😀'", ",\n't': 1", ", 't': [1]", ", 't': '\\ud83d'"};
    String sent = String.join(",", Snapshots.spelt(400, at ->
        "{'values' : { 'x':%s%s }, 'listing': %d}".formatted(numbers[at], others[at % 5], at)));
    client.ok("/rank", "{'page_size': 400, 'candidates': [" + sent + "]}");
    var results = registry.flushed(client).get(0).getSearch().getResultsList();
    assertEquals(400, results.size());
    for (var result : results) {
      double x = Double.parseDouble(numbers[Integer.parseInt(result.getListing())]);
      assertEquals(x, result.getValuesOrThrow("x").getNumberValue(), 0);
      assertEquals((float) x, result.getScore(), 0);
    }
  }

  @Test
  void duplicatesAreDroppedPagesFollowOnAndNoCandidatesIsAnEmptyPage() throws Exception {
    Client client = hosts.configured(registry, PLAIN.replace("}", ", page_size = 2}"));
    String sent = "'candidates': [{'listing': 7, 'values': {'x': 1}},"
        + " {'listing': '7.0', 'values': {'x': 2}}, {'listing': 'b'},"
        + " {'listing': 'c', 'values': {'x': 3}}]";
    assertEquals("7 b", listings(client.ok("/rank", "{" + sent + "}")));
    assertEquals(json("[{'listing': 'c', 'position': 3, 'values': {'x': 3, 'engine_rank': 3}}]"),
        client.ok("/rank", "{'page': 2, 'values': true, " + sent + "}").get("results"));
    assertEquals("", listings(client.ok("/rank", "{'page': 3, " + sent + "}")));
    assertEquals("", listings(client.ok("/rank", "{'candidates': []}")));
  }

  @Test
  void aModelTakesWhatWasSentThenTheSnapshotsThenTheContexts() throws Exception {
    registry.push(1);
    Client client = hosts.serve(registry, Snapshots.town("s1").setPageSize(9));
    JsonNode page = client.ok("/rank", """
        {'values': true, 'context': {'price': 7, 'listing': 12}, 'candidates': [
          {'listing': 'new'}, {'listing': 'e'}, {'listing': 'd', 'values': {'PRICE': '35'}},
          {'listing': 'c', 'values': {'price': null, 'Listing': 9007199254740993}},
          {'listing': 'also new'}]}""");
    assertEquals("d e new also new c", listings(page));
    assertEquals(List.of("1335.0", "1330.0", "1307.0", "1307.0", "1250.0"),
        page.findValuesAsText("score"));
    assertEquals(json("""
        {'PRICE': '35', 'engine_rank': 3, 'lat': 38.71, 'lon': -9.1, 'City': 'Lisbon', 'sleeps': 4,
         'Room  type': 'room'}"""), page.at("/results/0/values"));
  }

  @Test
  void aModelMayUseTheEnginesRankAndARollbackReturnsToTheEngineNotTheFormula() throws Exception {
    byte[] reversing = Snapshots.sum("v1", "engine_rank", 1);
    registry.upload(1, reversing);
    registry.point("v1", reversing);
    Client client = hosts.serve(registry, Snapshots.town("s1"));
    String sent = "'candidates': [{'listing': 'e'}, {'listing': 'c'}]}";
    assertEquals("c e", listings(client.ok("/rank", "{" + sent)));
    assertEquals("e c", listings(client.ok("/rank", "{'ranker': 'engine', " + sent)));
    registry.set("live", "null");
    client.awaitModel("formula");
    assertEquals("e c", listings(client.ok("/rank", "{" + sent)));
    assertEquals(2, registry.flushed(client).size());
  }

  @Test
  void aValueThatTheModelCannotReadIsMissingAndIsNamed() throws Exception {
    registry.upload(1, Registry.model(1));
    registry.point("v1", Registry.model(1));
    Client client = hosts.configured(registry, PLAIN);
    JsonNode page = client.ok("/rank", """
        {'candidates': [{'listing': 'a', 'values': {'price': 9}},
                        {'listing': 'b', 'values': {'price': 'on request'}}]}""");
    assertEquals("b a", listings(page));
    assertEquals(json("['price']"), page.get("unreadable"));
    assertEquals(json("['listing']"), page.get("absent"));
    assertFalse(page.has("logged"));
    assertEquals(1, client.metric("rankloop_unreadable_features_total{feature=\"price\"}"));
  }

  @Test
  void aConfigThatAsksForGuestsHistoryHasItKeptAndLogged() throws Exception {
    Client client = hosts.configured(registry, PLAIN + "features.numeric = ['Coview.clicked']");
    String sent = "', 'guest': 'g', 'candidates': [{'listing': 'a'}, {'listing': 'b'}]}";
    client.ok("/rank", "{'id': 'q1" + sent);
    client.ok("/events", "{'events': [{'id': 'e', 'click': {'search': 'q1', 'listing': 'b'}}]}");
    client.ok("/rank", "{'id': 'q2" + sent);
    var request = registry.flushed(client).get(2).getSearch().getRequestMap();
    assertEquals("[\"b\"]", request.get("history.clicked").getStringValue());
    assertEquals("[\"a\"]", request.get("history.skipped").getStringValue());
  }

  @Test
  void aKilledHostLosesNoSearchThatItAnswered() throws Exception {
    Client client = hosts.spawn(registry.root().toString(), Map.of());
    int answered = 0;
    for (int i = 0; i < 50; i++) {
      answered += client.ok("/rank", "{'candidates': [{'listing': 'a'}]}").has("logged") ? 0 : 1;
    }
    hosts.last().destroyForcibly().waitFor();
    assertEquals(50, answered, 10);
    assertEquals(50, registry.flushed(hosts.start(registry)).size(), 50 - answered);
  }

  @Test
  void aPageTooLargeForTheLogIsServedAndSaysSo() throws Exception {
    Client client = hosts.configured(registry, PLAIN);
    String list = "[" + "1,".repeat(30_000) + "1]";
    JsonNode page = client.ok("/rank", "{'page_size': 100, 'candidates': [" + String.join(",",
        Snapshots.spelt(100, at -> "{'listing': " + at + ", 'values': {'a': " + list + "}}"))
        + "]}");
    assertEquals(100, page.get("results").size());
    assertEquals("false", page.path("logged").asText());
    assertEquals(List.of(), registry.flushed(client));
  }

  @Test
  void aBadCallIsToldWhichFieldIsWrongAndIsNotLogged() throws Exception {
    Client client = hosts.configured(registry, "features.numeric = ['age']");
    for (String line : """
        {} => candidates: absent
        [] => body: expected a body like
        {'candidates': {}} => candidates: expected a list
        {'candidates': ['a']} => candidates[0]: expected an object
        {'candidates': [{}]} => candidates[0]: expected a listing
        {'candidates': [], 'candidates': []} => candidates: the key is repeated
        {'candidates': [], 'size': 1} => size: no such field
        {'candidates': [], 'page_size': 0} => page_size: expected a whole number from 1 to 1000
        {'candidates': [], 'id': {}} => id: expected text
        {'candidates': [], 'context': 1} => context: expected an object
        {'candidates': [], 'context': {'age': 'old'}} => context.age: expected a number
        {'candidates': [], 'context': {'engine_rank': 1}} => context.engine_rank: another value
        {'candidates': [], 'ranker': 'formula'} => ranker: expected engine or live
        {'candidates': [], 'ranker': 'live', 'fallback': true} => fallback: expected no ranker
        'listing': 'b' => candidates[0].listing: the key is repeated
        'price': 1 => candidates[0].price: no such field
        'score': 1e39 => candidates[0].score: expected a number
        'values': [] => candidates[0].values: expected an object
        'values': {'a': {}} => candidates[0].values.a: expected a number, text
        'values': {'a': 1e999} => candidates[0].values.a: expected a number that is in range
        'values': {'a b': 1, 'A_b': 2} => candidates[0].values.A_b: the key is repeated
        'values': {'engine_rank': 1} => the host adds this value itself
        'values': {' ': 1} => expected names of 1 to 256
        {'candidates': [{'listing': 'NULL'}]} => candidates[0].listing: expected an id"""
        .split("\n")) {
      String[] parts = line.split(" => ");
      assertError(400, parts[1], client.post("/rank", parts[0].startsWith("'")
          ? "{'candidates': [{'listing': 'a', " + parts[0] + "}]}" : parts[0]));
    }
    String names = String.join(",", Snapshots.spelt(2001, key -> "'k" + key + "': 1"));
    for (var cause : Map.of(
        "'candidates': [" + "{'listing': 1},".repeat(10_000) + "{}]", "limit of 10000",
        "'candidates': [{'listing': 1, 'values': {" + names + "}}]", "limit of 2000",
        "'context': {" + names + "}", "limit of 64").entrySet()) {
      assertError(413, cause.getValue(), client.post("/rank", "{" + cause.getKey() + "}"));
    }
    assertEquals(List.of(), registry.flushed(client));
  }
}
