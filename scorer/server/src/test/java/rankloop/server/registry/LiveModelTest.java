package rankloop.server.registry;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;
import rankloop.proto.Model;
import rankloop.scorer.Scorer;
import rankloop.scorer.Sha256;
import rankloop.server.Client;
import rankloop.server.Registry;
import rankloop.server.WithHosts;

class LiveModelTest extends WithHosts {
  private static final String LOAD_FAILURES = "rankloop_model_load_failures_total";
  private static final String POLL_FAILURES = "rankloop_poll_failures_total";
  private static final String LAST_POLL = "rankloop_last_successful_poll_timestamp_seconds";

  @Test
  void swapsUnderSteadyLoadFailNoRequestAndMixNoModels() throws Exception {
    Client client = serving(1);
    var done = new AtomicBoolean();
    Set<String> seen = ConcurrentHashMap.newKeySet();
    var pool = Executors.newFixedThreadPool(4);
    List<Future<?>> callers = new ArrayList<>();
    for (int i = 0; i < 4; i++) {
      callers.add(pool.submit(() -> {
        while (!done.get()) {
          var answer = client.score("{\"rows\": [{\"price\": 0}]}");
          assertEquals("v" + answer.at("/scores/0").asInt() / 1000, answer.get("model").asText());
          seen.add(answer.get("model").asText());
        }
        return null;
      }));
    }
    for (int number = 2; number <= 20; number++) {
      String version = "v" + number;
      registry.push(number);
      Client.await(() -> seen.contains(version) || callers.stream().anyMatch(Future::isDone));
    }
    done.set(true);
    pool.shutdown();
    for (Future<?> caller : callers) {
      caller.get();
    }
    assertEquals(0, client.metric("rankloop_model_info{version=\"v1\"}"));
  }

  @Test
  void aModelIsLoadedOnlyOnceItsUploadIsWhole() throws Exception {
    Client client = serving(1);
    byte[] next = Registry.model(2);
    registry.point("v2", next);
    registry.awaitReport("models/v2/model.pb is not in the store");
    registry.upload(2, Arrays.copyOf(next, next.length / 2));
    registry.awaitReport("sha256");
    assertEquals("v1", client.model());
    assertTrue(client.metric(LOAD_FAILURES) >= 2);

    registry.upload(2, next);
    registry.awaitReport("\"model\":\"v2\",\"error\":null");
    assertEquals("v2", client.model());
  }

  @Test
  void aFileWithTheRightDigestMustStillPassItsSelfTestAndBeThatVersion() throws Exception {
    Client client = serving(1);
    Model.Builder wrong = Model.parseFrom(Registry.model(2)).toBuilder();
    wrong.getSelfTestBuilder().setScores(0, 0);
    byte[] wrongScore = wrong.build().toByteArray();
    registry.upload(2, wrongScore);
    registry.point("v2", wrongScore);
    registry.awaitReport("the self-test failed");
    registry.upload(3, Registry.model(4));
    registry.point("v3", Registry.model(4));
    registry.awaitReport("holds version v4");
    assertEquals("v1", client.model());
  }

  @Test
  void aFilePastTheLimitIsRefused() throws Exception {
    Client client = serving(1);
    registry.upload(2, new byte[0]);
    Path sparse = registry.root().resolve("models/v2/model.pb");
    try (var file = new RandomAccessFile(sparse.toFile(), "rw")) {
      file.setLength(Scorer.MAX_MODEL_BYTES + 1);
    }
    registry.point("v2", Registry.model(2));
    registry.awaitReport("models/v2/model.pb is larger than the limit of 268435456 bytes");
    assertEquals("v1", client.model());
  }

  @Test
  void onlyARollbackMakesARunningHostDropItsModel() throws Exception {
    Client client = serving(1);
    registry.pointer("{\"format\": 1, \"li");
    registry.awaitReport("not valid JSON");
    registry.pointer("{\"format\": 2, \"live\": null}");
    registry.awaitReport("format 1, found 2");
    registry.point("../v1", Registry.model(1));
    registry.awaitReport("live.version");
    assertEquals("v1", client.model());
    registry.pointer("{\"format\": 1, \"live\": null}");
    registry.awaitReport("\"model\":null,\"error\":null");
    assertFalse(Files.exists(hosts.cache().resolve("last-good-model")));
  }

  @Test
  void aHostOutlivesTheStoreAndRestartsFromItsOwnCopy() throws Exception {
    Client client = serving(1);
    takeStoreDown();
    Client.await(() -> client.metric(POLL_FAILURES) > 0);
    assertEquals("v1", client.model());

    hosts.close();
    Client restarted = hosts.start(registry);
    restarted.awaitModel("v1");
    assertFalse(Files.exists(registry.root()));
    registry.push(2);
    restarted.awaitModel("v2");
  }

  @Test
  void aHostRestartsFromItsOwnCopyWhenTheLiveModelIsDamaged() throws Exception {
    serving(1);
    hosts.close();
    registry.point("v2", Registry.model(2));
    hosts.start(registry).awaitModel("v1");
  }

  @Test
  void aHostThatRestartsOnAnEmptyMountPointServesItsOwnCopyAndShipsNothingThere() throws Exception {
    serving(1);
    hosts.close();
    takeStoreDown();
    Files.createDirectory(registry.root());
    Client client = hosts.start(registry);
    client.awaitModel("v1");
    registry.awaitReport("registry/pointer.json is gone from the store");
    client.ok("/events", "{'events': [{'id': 'e', 'click': {'search': 'q', 'listing': 'a'}}]}");
    Client.assertError(503, "is gone from the store", client.post("/flush", ""));
    assertEquals(List.of(), registry.shipped());

    registry.push(2);
    client.awaitModel("v2");
    assertEquals(1, registry.flushed(client).size());
  }

  @Test
  void aPointerWithNoModelIsNotAnsweredFromTheOwnCopyEvenIfTheStoreLaterFails() throws Exception {
    serving(1);
    hosts.close();
    registry.set("live", "null");
    Client client = hosts.start(registry);
    Client.await(() -> client.metric(LAST_POLL) > 0);
    takeStoreDown();
    Client.await(() -> client.metric(POLL_FAILURES) > 1);
    assertEquals(503, client.get("/health").statusCode());
    assertEquals(503, client.post("{\"rows\": []}").statusCode());
  }

  @Test
  void anOwnCopyThatTheFirstReleaseWroteStillOpens() throws Exception {
    byte[] model = Registry.model(1);
    Path copy = Files.createDirectories(hosts.cache()).resolve("last-good-model");
    Files.writeString(copy, "{\"format\":1,\"live\":{\"version\":\"v1\",\"sha256\":\"%s\"}}\n"
        .formatted(Sha256.hex(model)));
    Files.write(copy, model, StandardOpenOption.APPEND);
    assertTrue(new OwnCopy(hosts.cache()).load(ArtifactType.MODEL).isPresent());
  }

  @Test
  void aFullDiskIsNamedAndLeavesNoCopyOfAModelThatMayHaveBeenRolledBack() throws Exception {
    // The system then refuses to grow a file past a few dozen kilobytes, as a full disk would.
    hosts.launchWith("sh", "-c", "ulimit -f 64 && exec \"$@\"", "sh");
    registry.push(2);
    Client client = hosts.spawn(registry.root().toString(), Map.of());
    client.awaitModel("v2");
    byte[] large = Model.parseFrom(Registry.model(1)).toBuilder()
        .addMissingSpellings("x".repeat(100_000)).build().toByteArray();
    registry.upload(1, large);
    registry.point("v1", large);
    client.awaitModel("v1");
    Path copy = hosts.cache().resolve("last-good-model");
    assertTrue(hosts.log().contains(copy + ": File too large"), hosts.log());
    assertFalse(Files.exists(copy));
  }

  @Test
  void aDamagedOwnCopyIsNotServed() throws Exception {
    serving(1);
    hosts.close();
    takeStoreDown();
    Path copy = hosts.cache().resolve("last-good-model");
    byte[] whole = Files.readAllBytes(copy);
    for (int length = 0; length < whole.length; length++) {
      Files.write(copy, Arrays.copyOf(whole, length));
      assertTrue(new OwnCopy(hosts.cache()).load(ArtifactType.MODEL).isEmpty());
    }
    Client client = hosts.start(registry);
    Client.await(() -> client.metric(POLL_FAILURES) > 1);
    assertNull(client.model());
  }

  @Test
  void aHostThatCanWriteNeitherReportNorCopyStillServes() throws Exception {
    registry.push(1);
    Files.createFile(registry.root().resolve("hosts"));
    Files.createFile(hosts.cache());
    Client client = hosts.start(registry);
    client.awaitModel("v1");
    Client.await(() -> client.metric("rankloop_report_failures_total") > 0);
  }

  private Client serving(int number) throws Exception {
    registry.push(number);
    Client client = hosts.start(registry);
    registry.awaitReport("\"model\":\"v" + number + "\"");
    return client;
  }

  private void takeStoreDown() throws Exception {
    Files.move(registry.root(), registry.root().resolveSibling("away"));
  }
}
