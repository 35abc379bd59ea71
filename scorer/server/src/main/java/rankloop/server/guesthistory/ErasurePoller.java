package rankloop.server.guesthistory;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.HashFunction;
import com.google.common.hash.Hashing;
import java.io.IOException;
import java.util.Set;
import rankloop.records.SuppressionList;
import rankloop.server.errors.Failure;
import rankloop.server.status.HealthIndicator;
import rankloop.server.status.Reporter;
import rankloop.server.store.Layout;
import rankloop.server.store.PolledRecord;
import rankloop.server.store.Records;
import rankloop.server.store.Store;

/** Has a host forget erased guests, if it keeps histories itself. {@code erase} clears Redis. */
public final class ErasurePoller {
  private static final int MAX_BYTES = 256 << 20;
  private static final int DIGITS = 16;

  private final PolledRecord<SuppressionList> list;
  private final GuestHistories histories;
  private final HealthIndicator health;
  private long round;

  public ErasurePoller(Store store, GuestHistories histories, Reporter reporter) {
    list = new PolledRecord<>(store, Layout.ERASED, MAX_BYTES,
        file -> Records.read(file, new SuppressionList(), Layout.ERASED));
    this.histories = histories;
    health = reporter.newIndicator(
        "Erased guests may stay in this host's memory.", "erasures are followed again");
  }

  /** It throws nothing. */
  public void poll() {
    try {
      if (histories.holdsAny()) {
        list.poll().filter(now -> now.getRounds() != round).ifPresent(this::forget);
      }
      health.set(null);
    } catch (IOException | RuntimeException | Error e) {
      health.set("cannot read the erasures: " + Failure.describe(e));
    }
  }

  /** A host is not given the secret. Where there is one, it cannot tell whom, and forgets all. */
  private void forget(SuppressionList erased) {
    Set<String> digests = Set.copyOf(erased.getGuests());
    HashFunction hmac =
        Hashing.hmacSha256(Hashing.sha256().hashString(erased.getSalt(), UTF_8).asBytes());
    histories.forget(guest -> erased.getSecretCheck() != null || digests.contains(
        hmac.hashString("guest " + guest, UTF_8).toString().substring(0, DIGITS)));
    round = erased.getRounds();
  }
}
