package rankloop.server;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.Random;
import java.util.Set;
import java.util.TreeSet;
import rankloop.testing.Fuzz;

/** A damaged request is answered in time, with a result or with an error that is the caller's. */
class RequestFuzzTest extends WithHosts {
  private static final int TRIALS = 400;

  @Fuzz
  void score(Random random) throws Exception {
    fuzz(random, "/score",
        "{'rows': [{'price': 7.5, 'other': [1]}, {'price': '12'}, {'price': null}]}");
  }

  @Fuzz
  void scoreWithAGuestsHistory(Random random) throws Exception {
    fuzz(random, "/score",
        "{'rows': [{'listing': 'a'}, {'listing': 7}], 'history': {'clicked': ['b', 1]}}");
  }

  @Fuzz
  void search(Random random) throws Exception {
    fuzz(random, "/search", """
        {'id': '東\\u4eac', 'guest': 'g', 'city': 'Lisbon', 'guests': 2, 'page': 1,
         'check_in': '2026-04-01', 'check_out': '2026-04-03', 'values': true,
         'bounds': {'north': 39, 'south': 38, 'east': -9, 'west': -10},
         'filters': {'price': {'min': 1, 'max': 99}, 'room type': ['home', 2], 'sleeps': ['2', 4]},
         'context': {'device': 'phone', 'age': 3}}""");
  }

  @Fuzz
  void rank(Random random) throws Exception {
    fuzz(random, "/rank", """
        {'id': 'q', 'guest': 7, 'context': {'query': '東\\u4eac', 'age': 3, 'history': ['a']},
         'page_size': 2, 'page': 1, 'values': true, 'fallback': false, 'candidates': [
          {'listing': 'a', 'score': 1.5, 'values': {'price': '9', 'tags': ['x', 2], 'new': true}},
          {'listing': 9007199254740993, 'values': {'price': null, 'City': 'Faro'}},
          {'listing': 'c'}]}""");
  }

  @Fuzz
  void events(Random random) throws Exception {
    fuzz(random, "/events", """
        {'events': [{'id': 'e', 'time': '2020-03-04T10:00:00Z', 'guest': 'g',
                     'view': {'search': 'q', 'listing': 'a', 'seconds': 1.5}},
                    {'id': 'f', 'guest': 'g', 'booking': {'listing': 'a', 'price': 9}}]}""");
  }

  private void fuzz(Random random, String path, String sample) throws Exception {
    if (sample.contains("history")) {
      GuestHistoryTest.push(registry, "v1", GuestHistoryTest.VECTORS);
    }
    Client client = hosts.serve(registry, Snapshots.town("s1").addRequestNumbers("age")
        .setExploreShare(0.5));
    String body = sample.replace('\'', '"');
    Set<Integer> statuses = new TreeSet<>();
    int logged = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
      byte[] mutant = JsonMutants.of(body, random);
      HttpResponse<String> answer = client.send(client.request(path)
          .timeout(Duration.ofSeconds(20)).POST(BodyPublishers.ofByteArray(mutant)));
      String exchange = new String(mutant, UTF_8) + " gave " + answer.body();
      assertTrue(Set.of(200, 400, 413).contains(answer.statusCode()), exchange);
      JsonNode reply = Client.JSON.readTree(answer.body());
      assertEquals(answer.statusCode() != 200, reply.has("error"), exchange);
      statuses.add(answer.statusCode());
      logged += reply.has("search") ? 1 : reply.path("accepted").asInt();
    }
    assertTrue(statuses.containsAll(Set.of(200, 400)), "both outcomes must occur: " + statuses);
    assertEquals(logged, registry.flushed(client).size());
    client.ok(path, sample);
  }
}
