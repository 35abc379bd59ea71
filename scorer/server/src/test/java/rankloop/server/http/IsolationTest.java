package rankloop.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.eclipse.jetty.util.thread.ScheduledExecutorScheduler;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Assertions;
import org.junit.jupiter.api.Test;
import rankloop.proto.HistoryBounds;
import rankloop.proto.Signals;
import rankloop.scorer.Scorer;
import rankloop.server.Client;
import rankloop.server.Hosts;
import rankloop.server.Registry;
import rankloop.server.Snapshots;
import rankloop.server.WithHosts;
import rankloop.server.errors.Refusal;
import rankloop.server.search.ServingState;
import rankloop.server.status.Metrics;
import rankloop.server.status.Reporter;
import rankloop.server.status.UnknownValues;

/** No caller can take what the others need: a slot, a thread or the heap. */
class IsolationTest extends WithHosts {
  private static final String ONE_ROW = "{\"rows\": [{\"price\": 7}]}";
  private static final int SLOTS = 32;

  private final List<Socket> sockets = new ArrayList<>();

  @AfterEach
  void closeSockets() throws IOException {
    for (Socket socket : sockets) {
      socket.close();
    }
  }

  @Test
  void fiveHundredStalledBodiesHoldNoSlot() throws Exception {
    Client client = hosts.serve(registry, Snapshots.town("s1"));
    for (int i = 0; i < 500; i++) {
      sockets.add(client.begin(ScoreRequest.MAX_BYTES));
      assertEquals("100", Client.status(sockets.get(i)));
      sockets.get(i).getOutputStream().write("{\"rows\": [".getBytes(UTF_8));
    }
    client.score(ONE_ROW);
    client.search("'city': 'Lisbon'");
  }

  @Test
  void callersThatDoNotReadTheirRepliesHoldNoSlot() throws Exception {
    // Each reply is 6 MB, which is more than the system buffers.
    String[] texts = Snapshots.spelt(100, row -> "x".repeat(60_000));
    Client client = hosts.serve(registry, Snapshots.points(100, row -> 0, row -> 0)
        .setPageSize(100).addColumns(Snapshots.texts("about", texts)));
    String search = Client.stay(
        "'ranker': 'live', 'bounds': {'north': 1, 'south': -1, 'east': 1, 'west': -1}");
    for (int i = 0; i <= SLOTS; i++) {
      assertEquals("200", Client.status(send(client, "/search", search.replace('\'', '"'))));
    }
    client.score(ONE_ROW);
  }

  @Test
  void largeBodiesAndSuppressionListsAreAdmittedByMemoryWhileOtherCallsGoOn() throws Exception {
    registry.push(1);
    Client client = hosts.spawn("store", Map.of("JAVA_TOOL_OPTIONS", "-Xmx256m"));
    client.awaitModel("v1");
    String unusedKeys = IntStream.range(1_000_000, 2_000_000).mapToObj(key -> "\"k" + key + "\":1")
        .collect(Collectors.joining(",", "{\"rows\": [{", "}]}"));
    var pool = Executors.newFixedThreadPool(4);
    List<Future<Integer>> calls = IntStream.range(0, 4)
        .mapToObj(call -> pool.submit(() -> client.post(unusedKeys).statusCode())).toList();
    pool.shutdown();
    do {
      client.score(ONE_ROW);
    } while (!pool.awaitTermination(50, TimeUnit.MILLISECONDS));
    for (Future<Integer> call : calls) {
      assertTrue(Set.of(200, 503).contains(call.get()), "status " + call.get());
    }
    client.score(unusedKeys);
    // As a tree, these 4 MB would take about 100.
    Client.assertError(413, "too large for this host's memory",
        client.post("/events", "{'events': [" + "{},".repeat(1_300_000) + "{}]}"));
    String digests = ",\"0123456789abcdef\"".repeat(1_000_000).substring(1);
    registry.write("registry/erased.json",
        ("{\"format\": 1, \"guests\": [" + digests + "]}").getBytes(UTF_8));
    registry.publish(Snapshots.town("s1").setSignals(Signals.newBuilder().setFormat(1)
        .setHistory(HistoryBounds.newBuilder().setClicks(2).setSkips(2).setDays(1))
        .addAffinities("room_type")));
    registry.awaitReport("erased.json is larger than the limit");
    client.score(ONE_ROW);
    assertFalse(hosts.log().contains("OutOfMemory"), hosts.log());
  }

  @Test
  void largeClaimsLeaveRoomForSmallerOnes() throws Exception {
    var budget = new MemoryBudget(100);
    assertEquals(413, assertThrows(Refusal.class, () -> budget.newClaim().take(70)).status());
    MemoryBudget.Claim first = budget.newClaim();
    first.take(40);
    budget.newClaim().take(40);
    assertEquals(503, assertThrows(Refusal.class, () -> budget.newClaim().take(20)).status());
    budget.newClaim().take(10);
    first.close();
    budget.newClaim().take(20);
  }

  @Test
  void overloadGets503WhileHealthStillAnswers() throws Exception {
    var state = ServingState.starting(Hosts.defaults())
        .next(1, null, Scorer.load(Registry.model(1)), null, null, null);
    var busy = new AtomicInteger();
    var letGo = new CompletableFuture<ServingState>();
    var metrics = new Metrics();
    var web = new WebServer(new InetSocketAddress("127.0.0.1", 0), Duration.ofMinutes(1));
    var unknown = new UnknownValues(metrics, new Reporter(null, "h1", Duration.ZERO, metrics));
    web.start(new Api(() -> busy.incrementAndGet() <= SLOTS ? letGo.join() : state,
        null, null, null, null, new HostClock(false), metrics, unknown), Optional.empty(), metrics);
    try {
      var client = new Client(web.url());
      for (int i = 0; i <= SLOTS + Bulkhead.MAX_WAITING; i++) {
        send(client, "/score", ONE_ROW);
      }
      Client.await(() -> busy.get() == SLOTS
          && client.metric("rankloop_requests_total{path=\"/score\",status=\"503\"}") > 0);
      assertEquals("v1", client.model());
      letGo.complete(state);
      int refused = 0;
      for (Socket socket : sockets) {
        String reply = Client.rest(socket);
        refused += reply.contains("overloaded") ? 1 : 0;
        assertTrue(reply.contains("overloaded") || reply.contains("[1007.0]"), reply);
      }
      assertTrue(refused > 0);
      client.score(ONE_ROW);
    } finally {
      letGo.complete(state);
      web.stop();
    }
  }

  @Test
  void aTaskThatWaitsTooLongIsRejectedAndNeverRuns() throws Exception {
    var timer = new ScheduledExecutorScheduler();
    timer.start();
    var bulkhead = new Bulkhead(1, Duration.ofMillis(1), Runnable::run, timer);
    var rejected = new CompletableFuture<Void>();
    bulkhead.submit(() -> {
      bulkhead.submit(Assertions::fail, () -> rejected.complete(null));
      rejected.join();
    }, Assertions::fail);
    timer.stop();
  }

  @Test
  void anIdleConnectionIsClosedAfterTheTimeThatIsSet() throws Exception {
    try (Socket idle = hosts.start(registry, Map.of(), "--idle-seconds", "0.1").connect()) {
      idle.setSoTimeout(20_000);
      assertEquals(-1, idle.getInputStream().read());
    }
  }

  private Socket send(Client client, String path, String body) throws IOException {
    Socket socket = client.connect();
    sockets.add(socket);
    socket.getOutputStream().write(("POST " + path + " HTTP/1.1\r\nHost: h\r\nConnection: close\r\n"
        + "Content-Length: " + body.length() + "\r\n\r\n" + body).getBytes(UTF_8));
    return socket;
  }
}
