package rankloop.server.registry;

import rankloop.server.search.Ranker;

/** A model or a snapshot as the registry's pointer names it: a version, and its file's digest. */
public record Artifact(String version, String sha256) {
  /** The challenger that is the snapshot's formula, and has no file of its own. */
  static final Artifact FORMULA = new Artifact("formula", null);
  /** The challenger that is the base ranker: the caller's order, or for a search the formula. */
  static final Artifact ENGINE = new Artifact(Ranker.ENGINE, null);
}
