package rankloop.server.store;

import java.io.IOException;
import java.io.InputStream;
import java.util.Optional;

/** What a host needs of the store. There is no listing, because a host must never list. */
public interface Store {
  String SAFE_NAME_RULE =
      "up to 128 letters, digits, dots, dashes and underscores, the first not a dot";

  /** A file's content, with the store's tag for that content if it has tags. */
  record Blob(byte[] bytes, String tag) {
    /**
     * Reads a file, or refuses one past the limit. That takes no reading if its size is stated,
     * which matters since every poll tries again.
     *
     * @param stated the size that the store gives for it, or 0
     */
    static Blob read(InputStream in, long stated, String key, int limit, String tag)
        throws IOException {
      byte[] bytes = stated > limit ? null : in.readNBytes(limit + 1);
      if (bytes == null || bytes.length > limit) {
        throw new IOException(key + " is larger than the limit of " + limit + " bytes");
      }
      return new Blob(bytes, tag);
    }
  }

  /**
   * Reads a file of at most {@code limit} bytes.
   *
   * @param known what an earlier read gave, or null; it is returned if the file is unchanged
   * @return nothing if the store answers that it has no such file
   * @throws IOException if the store cannot answer, which never means "absent"
   */
  Optional<Blob> read(String key, int limit, Blob known) throws IOException;

  /** Replaces a file in one step, so that a reader sees all of the old or all of the new. */
  void write(String key, byte[] bytes) throws IOException;

  void delete(String key) throws IOException;

  /** Tells whether a name can be one segment of a key without leading anywhere else. */
  static boolean isSafeName(String name) {
    return name.matches("[\\w-][\\w.-]{0,127}");
  }
}
