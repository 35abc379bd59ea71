package rankloop.server.search;

import rankloop.scorer.Sha256;

/** How an experiment splits guests. */
public record Experiment(String id, boolean interleaved, String salt, double share) {
  private static final int BUCKETS = 1_000_000;

  /** Tells whether a guest is in the share. Like Python's round, rint takes a half to even. */
  public boolean includes(String guest) {
    return Sha256.bucket(salt + ":" + guest, BUCKETS) < Math.rint(share * BUCKETS);
  }
}
