package rankloop.server.registry;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import rankloop.server.errors.Failure;
import rankloop.server.search.Lineup;
import rankloop.server.status.Metrics;
import rankloop.server.status.Reporter;
import rankloop.server.status.Trouble;
import rankloop.server.store.Store;

/** Follows the registry's pointer: loads what it names, and swaps that in as one lineup. */
public final class Follower {
  private static final Logger LOG = LoggerFactory.getLogger(Follower.class);

  private final Store store;
  private final OwnCopy ownCopy;
  private final Executor afterPatience;
  private final Metrics metrics;
  private final Reporter reporter;
  private final Trouble trouble;

  // Requests read this without a lock, so a swap never makes one wait.
  private volatile Lineup lineup = Lineup.EMPTY;
  private volatile Holdings held = Holdings.NONE;
  private volatile boolean starting = true;
  // Only the polling thread touches it.
  private Store.Blob file;
  // Guarded by this. The last pointer that could be read.
  private Pointer pointer = Pointer.EMPTY;

  private interface Fetch<T> {
    T run() throws IOException;
  }

  /**
   * Makes one that has not polled yet.
   *
   * @param afterPatience runs a task once a starting host has waited long enough for one file
   */
  public Follower(
      Store store, OwnCopy ownCopy, Executor afterPatience, Metrics metrics, Reporter reporter) {
    this.store = store;
    this.ownCopy = ownCopy;
    this.afterPatience = afterPatience;
    this.metrics = metrics;
    this.reporter = reporter;
    trouble = reporter.trouble("Trying again at each poll.", "the store is in order again");
  }

  public Lineup lineup() {
    return lineup;
  }

  /** Looks at the pointer once, and follows it. It throws nothing, which would end the polling. */
  public void poll() {
    Pointer wanted;
    try {
      file = patiently(null, () -> store.read(Pointer.KEY, Pointer.MAX_BYTES, file)).orElse(null);
      wanted = file == null ? Pointer.EMPTY : Pointer.parse(file.bytes());
    } catch (IOException | RuntimeException | Error e) {
      metrics.pollFailed();
      settle(null, Holdings.NONE, List.of("cannot read the registry: " + Failure.describe(e)));
      return;
    }
    metrics.polled();
    List<String> problems = new ArrayList<>();
    Release rival = Release.FORMULA.equals(wanted.challenger()) ? null : wanted.challenger();
    var fresh = new Holdings(
        load(Kind.MODEL, wanted.live(), held.model(), wanted, problems),
        load(Kind.SNAPSHOT, wanted.snapshot(), held.snapshot(), wanted, problems),
        load(Kind.MODEL, rival, held.challenger(), wanted, problems));
    settle(wanted, fresh, problems);
  }

  /**
   * Waits for the store. If it hangs, a starting host serves its own copy meanwhile. The time that
   * a large file then takes to load is the host's own, and does not count.
   */
  private <T> T patiently(Pointer read, Fetch<T> fetch) throws IOException {
    if (!starting) {
      return fetch.run();
    }
    Future<?> alarm = CompletableFuture.runAsync(() -> stopWaiting(read), afterPatience);
    try {
      return fetch.run();
    } finally {
      alarm.cancel(false);
    }
  }

  private synchronized void stopWaiting(Pointer read) {
    if (starting) {
      settle(read, Holdings.NONE, List.of("the store is slow to answer"));
    }
  }

  /** Returns the release, or null if it is not wanted, at hand already, or cannot be loaded. */
  private <T> Loaded<T> load(
      Kind<T> kind, Release release, Loaded<T> current, Pointer read, List<String> problems) {
    if (release == null || Holdings.is(current, release)) {
      return null;
    }
    boolean served = release.equals(read.served(kind));
    try {
      byte[] bytes = patiently(read, () -> kind.fetch(store, release));
      Loaded<T> loaded = kind.open(release, bytes);
      if (served) {
        ownCopy.save(kind, release, bytes);
      }
      return loaded;
    } catch (IOException | RuntimeException | Error e) {
      if (kind == Kind.SNAPSHOT) {
        metrics.snapshotFailed();
      } else {
        metrics.modelFailed();
      }
      problems.add("cannot load " + (served ? kind.noun() : "challenger") + " "
          + release.version() + ": " + Failure.describe(e));
      return null;
    }
  }

  /** Takes a poll's outcome. The pointer is null if it could not be read. */
  private synchronized void settle(Pointer read, Holdings fresh, List<String> failures) {
    List<String> problems = new ArrayList<>(failures);
    try {
      Holdings next = read == null ? held : held.updated(read, fresh);
      pointer = read == null ? pointer : read;
      swap(starting ? withOwnCopies(next, read) : next);
    } catch (RuntimeException | Error e) {
      problems.add("cannot prepare the snapshot for the model: " + Failure.describe(e));
    }
    starting = false;
    if (pointer.experiment() != null && lineup.experiment() == null && problems.isEmpty()) {
      problems.add("experiment " + pointer.experiment().id()
          + " cannot run without a snapshot, a live ranker and its challenger");
    }
    problems.addAll(lineup.misfits());
    trouble.set(problems.isEmpty() ? null : String.join("; ", problems));
    reporter.update(lineup.state());
  }

  /** Fills in what the store could not give, but nothing that the pointer does not ask for. */
  private Holdings withOwnCopies(Holdings next, Pointer read) {
    return new Holdings(orOwnCopy(Kind.MODEL, next.model(), read),
        orOwnCopy(Kind.SNAPSHOT, next.snapshot(), read), next.challenger());
  }

  private <T> Loaded<T> orOwnCopy(Kind<T> kind, Loaded<T> loaded, Pointer read) {
    if (loaded != null || read != null && read.served(kind) == null) {
      return loaded;
    }
    Optional<Loaded<T>> copy = ownCopy.load(kind);
    copy.ifPresent(own -> LOG.info(
        "starting from the own copy of {} {}", kind.noun(), own.release().version()));
    return copy.orElse(null);
  }

  private void swap(Holdings next) {
    Lineup before = lineup;
    Lineup after = next.lineup(pointer, before);
    if (next.model() == null && after.model() != before.model()) {
      ownCopy.forgetModel();
    }
    if (before.model() == null && after.model() != null) {
      LOG.info(after.model().usesVectorApi() ? "scoring with the Vector API"
          : "scoring with plain loops, which are several times slower: the Vector API needs the"
              + " optimising compiler and java --add-modules jdk.incubator.vector");
    }
    held = next;
    metrics.serving(after.state());
    lineup = after;
    if (starting || !after.state().equals(before.state())) {
      LOG.info("serving {}", after.state().inWords());
    }
  }
}
