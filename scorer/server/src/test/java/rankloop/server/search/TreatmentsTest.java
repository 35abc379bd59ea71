package rankloop.server.search;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.protobuf.util.JsonFormat;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import rankloop.proto.Event;
import rankloop.proto.Search;
import rankloop.proto.Snapshot;
import rankloop.scorer.Scorer;
import rankloop.server.Snapshots;
import rankloop.server.candidates.Sent;
import rankloop.server.candidates.SentColumn;
import rankloop.server.guesthistory.GuestHistory;
import rankloop.server.listings.SearchSettings;
import rankloop.server.search.Query.Purpose;
import rankloop.server.search.Treatment.Arm;
import rankloop.server.search.Treatment.Order;

/** Holds many pages to the shares and the distributions that the log states for them. */
class TreatmentsTest {
  private static final Experiment HOLDBACK = new Experiment("h", false, "h", 0.2);
  private static final Experiment CANARY = new Experiment("x", true, "salt", 0.5);

  private final Random random = new Random(1);

  @Test
  void searchesAreHeldBackThenShuffledThenExploredThenInterleaved() throws Exception {
    ServingState state = state(0.25, 0.5, model(), CANARY, HOLDBACK);
    var counts = new HashMap<String, Integer>();
    for (int i = 0; i < 4000; i++) {
      Page page = page(state, "q" + i, 6, 1, Purpose.GUEST);
      counts.merge(page.kind(), 1, Integer::sum);
      assertEquals("h", page.treatment().holdback());
      assertEquals(HOLDBACK.includes("q" + i), page.treatment().arm() == Arm.HOLDBACK);
      assertEquals(page.kind().equals("interleaved"), page.treatment().experiment() != null);
      if (page.treatment().arm() == Arm.HOLDBACK) {
        assertEquals(List.of("0", "1", "2"), page.shown());
      }
    }
    assertEquals(800, counts.get("holdback"), 80);
    assertEquals(800, counts.get("randomised"), 80);
    assertEquals(1200, counts.get("explored"), 90);
    assertEquals(600, counts.get("interleaved"), 70);
    assertNull(page(state(0, 0, null, null, HOLDBACK), "q", 6, 1, Purpose.GUEST).treatment()
        .holdback());
  }

  @Test
  void anExploredResultIsShownAsOftenAsItsPropensitySaysAndAtAnyPlace() throws Exception {
    ServingState state = state(0.2, 0.5, null, null, null);
    int[] shown = new int[10];
    int[] places = new int[3];
    for (int i = 0; i < 4000; i++) {
      Page page = page(state, "q" + i, 10, 2, Purpose.GUEST);
      if (page.treatment().order() == Order.EXPLORED) {
        List<Result> others = new ArrayList<>(page.results());
        Result drawn = others.stream().filter(r -> r.propensity() > 0).findAny().orElseThrow();
        assertEquals(0.8 * 0.5 / 4, drawn.propensity(), 1e-12);
        shown[drawn.candidate()]++;
        places[others.indexOf(drawn)]++;
        others.remove(drawn);
        assertEquals(List.of(3, 4), indices(others));
        assertEquals(IntStream.range(5, 10).filter(at -> at != drawn.candidate()).boxed().toList(),
            indices(page.unshown()));
      }
    }
    IntStream.range(6, 10).forEach(at -> assertEquals(400, shown[at], 60));
    Arrays.stream(places).forEach(count -> assertEquals(533, count, 70));
    assertEquals("ranked", page(state(0, 1, null, null, null), "q", 3, 1, Purpose.GUEST).kind());
  }

  @Test
  void ofManyUnshownCandidatesAUniformSampleIsLoggedWithItsValues() throws Exception {
    Search search = logged(page(state(0, 1, null, null, null), "q", 2000, 1, Purpose.GUEST));
    assertEquals(2000, search.getCandidates());
    assertEquals(1, search.getResultsList().stream().filter(r -> r.hasPropensity()).count());
    var ranks = search.getUnshownList().stream()
        .mapToDouble(result -> result.getValuesOrThrow("engine_rank").getNumberValue())
        .distinct().summaryStatistics();
    assertEquals(PageBuilder.MAX_UNSHOWN, ranks.getCount());
    assertEquals(1000, ranks.getAverage(), 110);
  }

  @Test
  void interleavingPlacesEachListingOnceAndFavoursNeitherTeamAtAnyPlace() throws Exception {
    ServingState state = state(0, 0, model(), new Experiment("x", true, "salt", 1), null);
    int[] lead = new int[3];
    for (int i = 0; i < 3000; i++) {
      Page page = page(state, "q" + i, 3 + i % 5, 1, Purpose.GUEST);
      assertEquals(3, page.shown().stream().distinct().count());
      for (int place = 0; place < 3; place++) {
        Result result = page.results().get(place);
        lead[place] += result.team() == null ? 0 : result.team() == Arm.LIVE ? 1 : -1;
        assertEquals(result.team() == Arm.CHALLENGER, result.ranking().model().equals("engine"));
      }
    }
    Arrays.stream(lead).forEach(count -> assertEquals(0, count, 160));
  }

  @Test
  void aFallbackLogsTheCallersOrderKeepsItsArmAndCreditsNoTeam() throws Exception {
    for (boolean interleaved : List.of(false, true)) {
      ServingState state = state(0, 0, model(), new Experiment("x", interleaved, "s", 1), null);
      Page page = page(state, "q", 9, 1, Purpose.FALLBACK);
      assertEquals(List.of("0", "1", "2"), page.shown());
      assertTrue(logged(page).getFallback());
      assertEquals(interleaved ? "" : "x", logged(page).getExperiment());
      assertEquals(interleaved ? "" : "challenger", logged(page).getArm());
    }
  }

  private static Scorer model() throws Exception {
    return Scorer.load(Snapshots.sum("v1", "x", 1));
  }

  private static ServingState state(double randomised, double explore, Scorer live,
      Experiment againstEngine, Experiment holdback) throws IOException {
    return ServingState.starting(SearchSettings.of(Snapshot.newBuilder().setPageSize(3)
        .setRandomisedShare(randomised).setExploreShare(explore).build()))
        .next(1, null, live, againstEngine, null, holdback);
  }

  private Page page(ServingState state, String id, int size, int number, Purpose purpose) {
    var columns = new HashMap<String, SentColumn>();
    columns.put("x", new SentColumn("x"));
    IntStream.range(0, size).forEach(at -> columns.get("x").add(at, random.nextDouble()));
    var sent = new Sent(IntStream.range(0, size)
        .mapToObj(at -> new Sent.Listed("" + at, "" + at, at, ByteBuffer.allocate(0))).toList(),
        columns, null);
    return PageBuilder.build(state, state.engine(),
        new Query(id, "", Instant.EPOCH, new RequestValues(Instant.EPOCH), sent, number, 3, purpose,
            false),
        GuestHistory.NONE);
  }

  private static Search logged(Page page) throws IOException {
    Event.Builder event = Event.newBuilder();
    JsonFormat.parser().merge(new String(SearchEvent.line(page), StandardCharsets.UTF_8), event);
    return event.getSearch();
  }

  private static List<Integer> indices(List<Result> results) {
    return results.stream().map(Result::candidate).toList();
  }
}
