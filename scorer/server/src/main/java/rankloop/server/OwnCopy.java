package rankloop.server;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import rankloop.scorer.InvalidModelException;
import rankloop.scorer.Scorer;

/**
 * The host's copy of its last good model, from which it can start while the store is down.
 *
 * <p>It is one file, so that one rename replaces it: a pointer on the first line, then the model.
 */
final class OwnCopy {
  static final String FILE = "last-good-model";

  private static final Logger LOG = LoggerFactory.getLogger(OwnCopy.class);
  private static final int MAX_HEADER_BYTES = 1024;

  private final FolderStore folder;

  OwnCopy(Path cache) {
    folder = new FolderStore(cache.toAbsolutePath());
  }

  /** Replaces the copy. A failure is only logged: the model is good, and should be served. */
  void save(Release release, byte[] model) {
    byte[] header = (release.asPointer() + "\n").getBytes(UTF_8);
    try {
      Files.createDirectories(folder.root());
      folder.write(
          FILE, ByteBuffer.allocate(header.length + model.length).put(header).put(model).array());
    } catch (IOException e) {
      LOG.warn("cannot keep a copy of model {}: {}. Give a writable --cache.",
          release.version(), Failure.describe(e));
    }
  }

  /** Returns the copy, if there is one and it passes every check that a new model must. */
  Optional<LoadedModel> load() {
    if (!Files.exists(folder.root())) {
      return Optional.empty();
    }
    try {
      var file = folder.read(FILE, MAX_HEADER_BYTES + Scorer.MAX_MODEL_BYTES, null);
      return file.isEmpty() ? Optional.empty() : Optional.of(open(file.get().bytes()));
    } catch (IOException | InvalidModelException e) {
      LOG.warn("cannot use the own copy in {}: {}", folder.root(), Failure.describe(e));
      return Optional.empty();
    }
  }

  private static LoadedModel open(byte[] file) throws IOException, InvalidModelException {
    int start = 0;
    while (start < file.length && file[start] != '\n') {
      start++;
    }
    Release release = Release.live(Arrays.copyOf(file, start))
        .orElseThrow(() -> new IOException("it names no model"));
    byte[] model = Arrays.copyOfRange(file, Math.min(start + 1, file.length), file.length);
    return new LoadedModel(release, release.open(model));
  }
}
