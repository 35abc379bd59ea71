package rankloop.server.registry;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import rankloop.server.Hosts;
import rankloop.server.Snapshots;
import rankloop.server.WithHosts;
import rankloop.server.status.Metrics;
import rankloop.server.status.Reporter;
import rankloop.server.store.FolderStore;
import rankloop.server.store.Store;

/** A host's first poll, with the test deciding when its patience ends. Its own copy is v1, s1. */
class SlowStartTest extends WithHosts {
  private final List<Runnable> alarms = new ArrayList<>();
  private RegistryPoller poller;

  @BeforeEach
  void leaveOwnCopies() throws IOException {
    registry.push(1);
    registry.publish(Snapshots.town("s1"));
    servedWhileTheSnapshotIsRead(() -> { });
    alarms.clear();
    registry.publish(Snapshots.town("s2"));
  }

  @Test
  void timeSpentLoadingIsNotBlamedOnTheStore() throws IOException {
    registry.push(2);
    // So much time has passed that every alarm rings but the one just set.
    assertEquals("no model yet", servedWhileTheSnapshotIsRead(
        () -> alarms.subList(0, alarms.size() - 1).forEach(Runnable::run)));
    assertEquals("model v2, snapshot s2", served());
  }

  @Test
  void aStoreThatHangsAfterThePointerLeavesTheOwnCopiesServingMeanwhile() {
    assertEquals("model v1, snapshot s1",
        servedWhileTheSnapshotIsRead(() -> alarms.forEach(Runnable::run)));
    assertEquals("model v1, snapshot s2", served());
  }

  @Test
  void aModelThatThePointerHasRolledBackIsNotServedMeanwhile() throws IOException {
    registry.set("live", "null");
    assertEquals("model formula, snapshot s1",
        servedWhileTheSnapshotIsRead(() -> alarms.forEach(Runnable::run)));
  }

  private String served() {
    return poller.serving().versions().inWords();
  }

  private String servedWhileTheSnapshotIsRead(Runnable meanwhile) {
    var folder = new FolderStore(registry.root());
    List<String> seen = new ArrayList<>();
    Store store = new Store() {
      @Override
      public Optional<Blob> read(String key, int limit, Blob known) throws IOException {
        if (key.startsWith("snapshots/")) {
          meanwhile.run();
          seen.add(served());
        }
        return folder.read(key, limit, known);
      }

      @Override
      public void write(String key, byte[] bytes) throws IOException {
        folder.write(key, bytes);
      }

      @Override
      public void delete(String key) throws IOException {
        folder.delete(key);
      }
    };
    var metrics = new Metrics();
    poller = new RegistryPoller(store, Hosts.defaults(), new OwnCopy(hosts.cache()), alarms::add,
        metrics, new Reporter(store, "h1", Reporter.HEARTBEAT, metrics));
    poller.poll();
    return seen.get(0);
  }
}
