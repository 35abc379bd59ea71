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
import rankloop.server.listings.SearchSettings;
import rankloop.server.rates.RateLoader;
import rankloop.server.search.ServingState;
import rankloop.server.status.HealthIndicator;
import rankloop.server.status.Metrics;
import rankloop.server.status.Reporter;
import rankloop.server.store.Layout;
import rankloop.server.store.PolledRecord;
import rankloop.server.store.Store;

/** Follows the registry's pointer: loads what it names, and swaps all of it in at once. */
public final class RegistryPoller {
  private static final Logger LOG = LoggerFactory.getLogger(RegistryPoller.class);
  private static final int MAX_POINTER_BYTES = 16 << 20;

  private final Store store;
  private final PolledRecord<DesiredState> pointerFile;
  private final OwnCopy ownCopy;
  private final RateLoader rates;
  private final Executor afterPatience;
  private final Metrics metrics;
  private final Reporter reporter;
  private final HealthIndicator health;

  // Requests read this without a lock, so a swap never makes one wait.
  private volatile ServingState serving;
  private volatile LoadedArtifacts held = LoadedArtifacts.NONE;
  private volatile boolean starting = true;
  private volatile boolean hadPointer;
  // Guarded by this. The last pointer that could be read.
  private DesiredState pointer = DesiredState.EMPTY;

  private interface Fetch<T, E extends Exception> {
    T run() throws E;
  }

  /**
   * Makes one that has not polled yet.
   *
   * @param afterPatience runs a task once a starting host has waited long enough for one file
   */
  public RegistryPoller(Store store, SearchSettings settings, OwnCopy ownCopy,
      Executor afterPatience, Metrics metrics, Reporter reporter) {
    this.store = store;
    serving = ServingState.starting(settings);
    pointerFile = new PolledRecord<>(store, Layout.POINTER, MAX_POINTER_BYTES, DesiredState::parse);
    this.ownCopy = ownCopy;
    rates = new RateLoader(store, ownCopy.folder());
    hadPointer = ownCopy.exists();
    this.afterPatience = afterPatience;
    this.metrics = metrics;
    this.reporter = reporter;
    health = reporter.newIndicator("Trying again at each poll.", "the store is in order again");
  }

  public ServingState serving() {
    return serving;
  }

  /** Looks at the pointer once, and follows it. It throws nothing, which would end the polling. */
  public void poll() {
    if (starting) {
      rates.restore();
    }
    DesiredState wanted;
    try {
      wanted = patiently(null, this::readPointer);
    } catch (IOException | RuntimeException | Error e) {
      metrics.pollFailed();
      settle(null, LoadedArtifacts.NONE,
          List.of("cannot read the registry: " + Failure.describe(e)));
      return;
    }
    metrics.polled();
    List<String> problems = new ArrayList<>();
    var fresh = new LoadedArtifacts(
        load(ArtifactType.MODEL, wanted.live(), held.model(), wanted, problems),
        load(ArtifactType.SNAPSHOT, wanted.snapshot(), held.snapshot(), wanted, problems),
        load(ArtifactType.MODEL, wanted.challenger(), held.challenger(), wanted, problems));
    loadRates(wanted, held.updated(wanted, fresh), problems);
    settle(wanted, fresh, problems);
  }

  /** They come before the swap, so that no model ranks without tables that the store has. */
  private void loadRates(DesiredState read, LoadedArtifacts next, List<String> problems) {
    // A starting host that could not load the live model will serve its own copy.
    if (next.model() != null || read.live() == null) {
      Fetch<List<String>, RuntimeException> load = () -> rates.load(next.rateIds());
      // With no copies of the tables, it has nothing good to serve meanwhile.
      problems.addAll(rates.tables().all().isEmpty() ? load.run() : patiently(read, load));
    }
  }

  /**
   * Throws if the store has lost its pointer. Its folder may then be a bare mount point, where
   * whatever is written would be hidden as soon as the store is back.
   */
  public void requireStore() throws IOException {
    if (hadPointer && store.read(Layout.POINTER, MAX_POINTER_BYTES, null).isEmpty()) {
      throw pointerIsGone();
    }
  }

  /** Nothing ever deletes the pointer, so only a store that never had one is an empty registry. */
  private DesiredState readPointer() throws IOException {
    Optional<DesiredState> read = pointerFile.poll();
    if (read.isEmpty() && hadPointer) {
      throw pointerIsGone();
    }
    hadPointer = read.isPresent();
    return read.orElse(DesiredState.EMPTY);
  }

  private static IOException pointerIsGone() {
    return new IOException(Layout.POINTER + " is gone from the store; check that the store is"
        + " mounted, or restore that file. For a new store, empty the host's --cache");
  }

  /**
   * Waits for the store. If it hangs, a starting host serves its own copy meanwhile. The time that
   * a large file then takes to load is the host's own, and does not count.
   */
  private <T, E extends Exception> T patiently(DesiredState read, Fetch<T, E> fetch) throws E {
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

  private synchronized void stopWaiting(DesiredState read) {
    if (starting) {
      settle(read, LoadedArtifacts.NONE, List.of("the store is slow to answer"));
    }
  }

  /** Returns the artifact, or null if there is no file to load, it is at hand, or it fails. */
  private <T> Loaded<T> load(ArtifactType<T> type, Artifact artifact, Loaded<T> current,
      DesiredState read, List<String> problems) {
    if (artifact == null || artifact.sha256() == null || LoadedArtifacts.is(current, artifact)) {
      return null;
    }
    boolean served = artifact.equals(read.served(type));
    try {
      byte[] bytes = patiently(read, () -> type.fetch(store, artifact));
      Loaded<T> loaded = type.open(artifact, bytes);
      if (served) {
        ownCopy.save(type, artifact, bytes);
      }
      return loaded;
    } catch (IOException | RuntimeException | Error e) {
      if (type == ArtifactType.SNAPSHOT) {
        metrics.snapshotFailed();
      } else {
        metrics.modelFailed();
      }
      problems.add("cannot load " + (served ? type.noun() : "challenger") + " "
          + artifact.version() + ": " + Failure.describe(e));
      return null;
    }
  }

  /** Takes a poll's outcome. The pointer is null if it could not be read. */
  private synchronized void settle(
      DesiredState read, LoadedArtifacts fresh, List<String> failures) {
    List<String> problems = new ArrayList<>(failures);
    try {
      LoadedArtifacts next = read == null ? held : held.updated(read, fresh);
      pointer = read == null ? pointer : read;
      swap(starting ? withOwnCopies(next, read) : next);
    } catch (RuntimeException | Error e) {
      problems.add("cannot prepare the snapshot for the model: " + Failure.describe(e));
    }
    starting = false;
    if (pointer.experiment() != null && serving.experiment() == null && problems.isEmpty()) {
      problems.add("experiment " + pointer.experiment().id()
          + " cannot run without a snapshot that has a formula");
    }
    problems.addAll(serving.typeMismatches());
    health.set(problems.isEmpty() ? null : String.join("; ", problems));
    reporter.update(serving.versions());
  }

  /** Fills in what the store could not give, but nothing that the pointer does not ask for. */
  private LoadedArtifacts withOwnCopies(LoadedArtifacts next, DesiredState read) {
    return new LoadedArtifacts(orOwnCopy(ArtifactType.MODEL, next.model(), read),
        orOwnCopy(ArtifactType.SNAPSHOT, next.snapshot(), read), next.challenger());
  }

  private <T> Loaded<T> orOwnCopy(ArtifactType<T> type, Loaded<T> loaded, DesiredState read) {
    if (loaded != null || read != null && read.served(type) == null) {
      return loaded;
    }
    Optional<Loaded<T>> copy = ownCopy.load(type);
    copy.ifPresent(own -> LOG.info(
        "starting from the own copy of {} {}", type.noun(), own.artifact().version()));
    return copy.orElse(null);
  }

  private void swap(LoadedArtifacts next) {
    ServingState before = serving;
    ServingState after = next.serving(pointer, before).withRates(rates.tables());
    if (pointer != DesiredState.EMPTY && pointer.live() == null) {
      ownCopy.forget(ArtifactType.MODEL);
    }
    if (before.model() == null && after.model() != null) {
      LOG.info(after.model().usesVectorApi() ? "scoring with the Vector API"
          : "scoring with plain loops, which are several times slower: the Vector API needs the"
              + " optimising compiler and java --add-modules jdk.incubator.vector");
    }
    held = next;
    metrics.serving(after.versions());
    serving = after;
    if (starting || !after.versions().equals(before.versions())) {
      LOG.info("serving {}", after.versions().inWords());
    }
  }
}
