package rankloop.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.MessageDigest;

/** The secret that callers must present. It is no record, so that nothing prints it. */
public final class BearerToken {
  private static final String SCHEME = "Bearer ";

  private final byte[] secret;

  public BearerToken(String secret) {
    // A secret read from a file often ends in a newline, which no header can carry.
    this.secret = secret.strip().getBytes(UTF_8);
  }

  /** Checks an Authorization header, in a time that depends on the header's length alone. */
  boolean admits(String header) {
    return header != null
        && header.regionMatches(true, 0, SCHEME, 0, SCHEME.length())
        && MessageDigest.isEqual(header.substring(SCHEME.length()).strip().getBytes(UTF_8), secret);
  }
}
