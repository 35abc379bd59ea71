package rankloop.server.guesthistory;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.HashFunction;
import com.google.common.hash.Hashing;
import java.io.IOException;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.UnaryOperator;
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

  private static final int MAX_BYTES = 256 << 20;
  private static final int DIGITS = 16;

  private final PolledRecord<SuppressionList> list;
  private final BooleanSupplier keepsHistory;
  private final String secret;
  private final GuestHistories histories;
  private final HealthIndicator health;
  private boolean following;
  private SuppressionList applied;

  /** Takes an empty secret if there is none. */
  public ErasurePoller(Store store, BooleanSupplier keepsHistory, String secret,
      GuestHistories histories, Reporter reporter) {
    list = new PolledRecord<>(store, Layout.ERASED, MAX_BYTES,
        file -> Records.read(file, new SuppressionList(), Layout.ERASED));
    this.keepsHistory = keepsHistory;
    this.secret = secret;
    this.histories = histories;
    health = reporter.newIndicator(
        "See the manual's privacy.md.", "erasures are followed again");
  }

  /** It throws nothing. */
  public void poll() {
    try {
      // Histories outlast the model that they were kept for.
      following |= keepsHistory.getAsBoolean();
      SuppressionList now = following ? list.poll().orElse(applied) : null;
      if (now != applied) {
        apply(now);
        applied = now;
      }
      health.set(null);
    } catch (IOException | RuntimeException | Error e) {
      health.set("cannot read the erasures: " + Failure.describe(e));
    }
  }

  private void apply(SuppressionList erased) throws IOException {
    String check = erased.getSecretCheck();
    String key = erased.getSalt() + (check == null ? "" : secret);
    HashFunction hmac = Hashing.hmacSha256(Hashing.sha256().hashString(key, UTF_8).asBytes());
    UnaryOperator<String> digest =
        text -> hmac.hashString(text, UTF_8).toString().substring(0, DIGITS);
    if (check != null && !check.equals(digest.apply("check "))) {
      histories.keepOut(guest -> true);
      throw new IOException(
          SECRET + " is not the one that guests were erased with, so no guest has a history");
    }
    Set<String> digests = Set.copyOf(erased.getGuests());
    histories.keepOut(guest -> digests.contains(digest.apply("guest " + guest)));
  }
}
