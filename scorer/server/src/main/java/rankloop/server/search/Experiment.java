package rankloop.server.search;

import rankloop.scorer.Sha256;

/** How an experiment, or the holdback, splits guests. A wider share keeps all that it had. */
public record Experiment(String id, boolean interleaved, String salt, double share) {
  private static final int BUCKETS = 1_000_000;

  /** Tells whether a unit is in the share. Like Python's round, rint takes a half to even. */
  public boolean includes(String unit) {
    return Sha256.bucket(salt + ":" + unit, BUCKETS) < Math.rint(share * BUCKETS);
  }
}
