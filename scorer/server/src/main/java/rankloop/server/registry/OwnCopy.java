package rankloop.server.registry;

import com.google.common.primitives.Bytes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import rankloop.records.Pointer;
import rankloop.records.Release;
import rankloop.records.Snapshot;
import rankloop.server.errors.Failure;
import rankloop.server.store.FolderStore;
import rankloop.server.store.Records;
import rankloop.server.store.Store;

/**
 * The host's copies of its last good model and snapshot, from which it can start while the store is
 * down.
 *
 * <p>Each is one file, so that one rename replaces it: a pointer on the first line, then the file.
 */
public final class OwnCopy {
  private static final Logger LOG = LoggerFactory.getLogger(OwnCopy.class);
  private static final int MAX_HEADER_BYTES = 1024;

  private final FolderStore folder;

  public OwnCopy(Path cache) {
    folder = new FolderStore(cache.toAbsolutePath());
  }

  /** Returns where copies of other files may be kept too. */
  FolderStore folder() {
    return folder;
  }

  /** Replaces the copy. A failure is only logged: the file is good, and should be served. */
  public void save(ArtifactType<?> type, Artifact artifact, byte[] file) {
    try {
      byte[] header = Records.toBytes(naming(type, artifact));
      Files.createDirectories(folder.root());
      folder.write(name(type), Bytes.concat(header, new byte[] {'\n'}, file));
    } catch (IOException e) {
      LOG.warn("cannot keep a copy of {} {}: {}. Free that disk, or give another --cache.",
          type.noun(), artifact.version(), Failure.describe(e));
      // The change may be a rollback, and the older copy the very model that it withdraws.
      forget(type);
    }
  }

  /** Tells whether there is a copy, and so whether the store once had a pointer. */
  public boolean exists() {
    return exists(ArtifactType.MODEL) || exists(ArtifactType.SNAPSHOT);
  }

  private boolean exists(ArtifactType<?> type) {
    return Files.exists(folder.root().resolve(name(type)));
  }

  /** Returns the copy, if there is one and it passes every check that a new file must. */
  public <T> Optional<Loaded<T>> load(ArtifactType<T> type) {
    if (!exists(type)) {
      return Optional.empty();
    }
    try {
      var file = folder.read(name(type), MAX_HEADER_BYTES + type.maxBytes(), null);
      return file.isEmpty() ? Optional.empty() : Optional.of(open(type, file.get().bytes()));
    } catch (IOException e) {
      LOG.warn("cannot use the own copy in {}: {}", folder.root(), Failure.describe(e));
      return Optional.empty();
    }
  }

  /** Deletes a copy, so that no restart brings back what was rolled back. */
  void forget(ArtifactType<?> type) {
    try {
      if (exists(type)) {
        folder.delete(name(type));
      }
    } catch (IOException e) {
      LOG.warn("cannot delete the copy of the {}: {}. Give a writable --cache.",
          type.noun(), Failure.describe(e));
    }
  }

  private static Pointer naming(ArtifactType<?> type, Artifact file) {
    return type == ArtifactType.MODEL
        ? new Pointer().withLive(
            new Release().withVersion(file.version()).withSha256(file.sha256()))
        : new Pointer().withSnapshot(
            new Snapshot().withVersion(file.version()).withSha256(file.sha256()));
  }

  private static String name(ArtifactType<?> type) {
    return "last-good-" + type.noun();
  }

  private static <T> Loaded<T> open(ArtifactType<T> type, byte[] copy) throws IOException {
    int start = 0;
    while (start < copy.length && copy[start] != '\n') {
      start++;
    }
    Artifact artifact = DesiredState.parse(Arrays.copyOf(copy, start)).served(type);
    if (artifact == null) {
      throw new IOException("it names no " + type.noun());
    }
    byte[] file = Arrays.copyOfRange(copy, Math.min(start + 1, copy.length), copy.length);
    return type.open(artifact, Store.verified(file, artifact.sha256()));
  }
}
