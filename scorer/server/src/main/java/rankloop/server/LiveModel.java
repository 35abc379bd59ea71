package rankloop.server;

import java.io.IOException;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import rankloop.scorer.InvalidModelException;
import rankloop.scorer.Scorer;

/** The model that a host serves. It follows the registry's pointer, and never goes back to none. */
final class LiveModel {
  private static final Logger LOG = LoggerFactory.getLogger(LiveModel.class);

  private final Store store;
  private final OwnCopy ownCopy;
  private final Metrics metrics;
  private final Consumer<HostState> listener;

  // Requests read this without a lock, so a swap never makes one wait.
  private volatile LoadedModel served;
  // Only the polling thread touches it.
  private Store.Blob pointer;
  // Guarded by this.
  private String error;
  private boolean starting = true;

  LiveModel(Store store, OwnCopy ownCopy, Metrics metrics, Consumer<HostState> listener) {
    this.store = store;
    this.ownCopy = ownCopy;
    this.metrics = metrics;
    this.listener = listener;
  }

  Optional<Scorer> scorer() {
    return Optional.ofNullable(served).map(LoadedModel::scorer);
  }

  /** Looks at the pointer once, and follows it. It throws nothing, which would end the polling. */
  void poll() {
    Optional<Release> live;
    try {
      pointer = store.read(Release.POINTER_KEY, Release.MAX_POINTER_BYTES, pointer).orElse(null);
      live = pointer == null ? Optional.empty() : Release.live(pointer.bytes());
    } catch (IOException | RuntimeException | OutOfMemoryError e) {
      metrics.pollFailed();
      settle(null, "cannot read the registry: " + Failure.describe(e));
      return;
    }
    metrics.polled();
    if (live.isEmpty() || (served != null && served.release().equals(live.get()))) {
      settle(null, null);
    } else {
      load(live.get());
    }
  }

  /** Starts from the own copy if the first poll has still not ended, as when the store hangs. */
  synchronized void stopWaiting() {
    if (starting) {
      settle(null, "the store is slow to answer");
    }
  }

  private void load(Release release) {
    try {
      byte[] file = store.read(release.key(), Scorer.MAX_MODEL_BYTES, null)
          .orElseThrow(() -> new IOException(release.key() + " is not in the store"))
          .bytes();
      var model = new LoadedModel(release, release.open(file));
      ownCopy.save(release, file);
      settle(model, null);
    } catch (IOException | InvalidModelException | RuntimeException | OutOfMemoryError e) {
      metrics.loadFailed();
      settle(null, "cannot load model " + release.version() + ": " + Failure.describe(e));
    }
  }

  /** Takes a poll's outcome: a model to swap in or null, and what went wrong or null. */
  private synchronized void settle(LoadedModel next, String problem) {
    if (!Objects.equals(problem, error)) {
      if (problem == null) {
        LOG.info("the store is in order again");
      } else {
        LOG.warn("{}. Trying again at each poll.", problem);
      }
      error = problem;
    }
    if (next != null) {
      swap(next, "the store");
    } else if (starting && problem != null) {
      ownCopy.load().ifPresent(copy -> swap(copy, "the own copy"));
    } else if (starting) {
      LOG.info("the registry has no live model yet");
    }
    starting = false;
    listener.accept(new HostState(served == null ? null : served.release().version(), error));
  }

  private void swap(LoadedModel next, String source) {
    metrics.serving(next.release().version());
    served = next;
    LOG.info("serving model {} from {}", next.release().version(), source);
  }
}
