package rankloop.scorer;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;

/** The hash behind a file's digest, a neighbourhood's bucket and a guest's arm. */
public final class Sha256 {
  private Sha256() {}

  /** Returns the digest as the registry writes it. */
  public static String hex(byte[] bytes) {
    return HexFormat.of().formatHex(digest(bytes));
  }

  /** Returns the first 8 bytes of the digest of the UTF-8 text, big-endian. */
  public static long number(String text) {
    return ByteBuffer.wrap(digest(text.getBytes(UTF_8))).getLong();
  }

  /** Returns {@link #number}, taken as unsigned, modulo {@code buckets}. */
  public static long bucket(String text, long buckets) {
    return Long.remainderUnsigned(number(text), buckets);
  }

  private static byte[] digest(byte[] bytes) {
    try {
      return MessageDigest.getInstance("SHA-256").digest(bytes);
    } catch (NoSuchAlgorithmException e) {
      throw new AssertionError("every JVM has SHA-256", e);
    }
  }
}
