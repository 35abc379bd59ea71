package rankloop.server.store;

import java.io.IOException;
import java.util.Arrays;
import java.util.Optional;

/** A record that changes, and is read by conditional GET. Only one thread may use it. */
public final class PolledRecord<T> {
  private final Store store;
  private final String key;
  private final int maxBytes;
  private final Decoder<T> decoder;
  private Store.Blob file;
  private T value;

  public PolledRecord(Store store, String key, int maxBytes, Decoder<T> decoder) {
    this.store = store;
    this.key = key;
    this.maxBytes = maxBytes;
    this.decoder = decoder;
  }

  /** Returns the record as it is now, or nothing if the store has none. */
  public Optional<T> poll() throws IOException {
    Optional<Store.Blob> latest = store.read(key, maxBytes, file);
    if (latest.isPresent() && latest.get() != file) {
      // A folder has no ETags, so it gives an unchanged file again.
      if (file == null || !Arrays.equals(file.bytes(), latest.get().bytes())) {
        value = decoder.decode(latest.get().bytes());
      }
      // The ETag is kept only after decoding, or a damaged reply would hide that change for good.
      file = latest.get();
    }
    return latest.map(present -> value);
  }
}
