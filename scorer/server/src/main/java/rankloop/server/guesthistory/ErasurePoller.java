package rankloop.server.guesthistory;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.HashFunction;
import com.google.common.hash.Hashing;
import com.google.common.primitives.Longs;
import java.io.IOException;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import rankloop.records.SuppressionList;
import rankloop.server.errors.Failure;
import rankloop.server.status.HealthIndicator;
import rankloop.server.status.Reporter;
import rankloop.server.store.Layout;
import rankloop.server.store.PolledRecord;
import rankloop.server.store.Records;
import rankloop.server.store.Store;

/** Has a host keep no history of erased guests. {@code erase} clears what Redis has of them. */
public final class ErasurePoller {
  public static final String SECRET = "RANKLOOP_ERASURE_SECRET";

  // Reading a list takes three to six times its size, and running out may end the process.
  private static final int MAX_BYTES =
      (int) Math.min(256 << 20, Runtime.getRuntime().maxMemory() / 16);
  private static final Predicate<String> EVERYONE = guest -> true;

  private final PolledRecord<Predicate<String>> list;
  private final BooleanSupplier keepsHistory;
  private final GuestHistories histories;
  private final HealthIndicator health;
  private boolean following;
  private Predicate<String> applied;

  /** Takes an empty secret if there is none. */
  public ErasurePoller(Store store, BooleanSupplier keepsHistory, String secret,
      GuestHistories histories, Reporter reporter) {
    list = new PolledRecord<>(store, Layout.ERASED, MAX_BYTES, file -> decode(file, secret));
    this.keepsHistory = keepsHistory;
    this.histories = histories;
    health = reporter.newIndicator(
        "See the manual's privacy.md.", "erasures are followed again");
  }

  /** It throws nothing. */
  public void poll() {
    try {
      // Histories outlast the model that they were kept for.
      following |= keepsHistory.getAsBoolean();
      Predicate<String> now = following ? list.poll().orElse(applied) : null;
      if (now != applied) {
        histories.keepOut(now);
        applied = now;
      }
      if (applied == EVERYONE) {
        throw new IOException(
            SECRET + " is not the one that guests were erased with, so no guest has a history");
      }
      health.set(null);
    } catch (IOException | RuntimeException | Error e) {
      health.set("cannot read the erasures: " + Failure.describe(e));
    }
  }

  /** Returns the test of whether a guest is erased. With a wrong secret, anyone may be. */
  private static Predicate<String> decode(byte[] file, String secret) throws IOException {
    SuppressionList erased = Records.read(file, new SuppressionList(), Layout.ERASED);
    String check = erased.getSecretCheck();
    String key = erased.getSalt() + (check == null ? "" : secret);
    HashFunction hmac = Hashing.hmacSha256(Hashing.sha256().hashString(key, UTF_8).asBytes());
    ToLongFunction<String> digest =
        text -> Longs.fromByteArray(hmac.hashString(text, UTF_8).asBytes());
    if (check != null && HexFormat.fromHexDigitsToLong(check) != digest.applyAsLong("check ")) {
      return EVERYONE;
    }
    long[] digests =
        erased.getGuests().stream().mapToLong(HexFormat::fromHexDigitsToLong).sorted().toArray();
    return guest -> Arrays.binarySearch(digests, digest.applyAsLong("guest " + guest)) >= 0;
  }
}
