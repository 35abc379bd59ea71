package rankloop.server.registry;

import java.io.IOException;
import java.util.List;
import java.util.Objects;
import rankloop.records.Challenger;
import rankloop.records.Experiment.Kind;
import rankloop.records.Holdback;
import rankloop.records.Pointer;
import rankloop.server.search.Experiment;
import rankloop.server.store.Layout;
import rankloop.server.store.Records;

/** What the registry's pointer tells a host to serve. Each part is null where there is none. */
record DesiredState(long revision, Artifact live, Artifact snapshot, Experiment experiment,
    Artifact challenger, Experiment holdback) {
  static final DesiredState EMPTY = new DesiredState(0, null, null, null, null, null);

  /** Reads a pointer, and checks the values that a host relies on. */
  static DesiredState parse(byte[] file) throws IOException {
    Pointer pointer = Records.read(file, new Pointer(), "the pointer");
    var live = pointer.getLive();
    var snapshot = pointer.getSnapshot();
    var experiment = pointer.getExperiment();
    return new DesiredState(
        Objects.requireNonNullElse(pointer.getRevision(), 0L),
        live == null ? null : artifact("live", live.getVersion(), live.getSha256()),
        snapshot == null ? null : artifact("snapshot", snapshot.getVersion(), snapshot.getSha256()),
        experiment == null ? null : split(experiment),
        experiment == null ? null : challenger(experiment.getChallenger()),
        pointer.getHoldback() == null ? null : split(pointer.getHoldback()));
  }

  /** Returns the artifact of this type that guests get outside an experiment. */
  Artifact served(ArtifactType<?> type) {
    return type == ArtifactType.MODEL ? live : snapshot;
  }

  private static Artifact artifact(String place, String version, String sha256) throws IOException {
    expect(Layout.isSafeName(version), place + ".version", Layout.SAFE_NAME_RULE);
    expect(sha256 != null, place + ".sha256", "a digest");
    return new Artifact(version, sha256);
  }

  private static Artifact challenger(Challenger model) throws IOException {
    expect(model != null, "experiment.challenger", "a model");
    for (Artifact fileless : List.of(Artifact.FORMULA, Artifact.ENGINE)) {
      if (fileless.version().equals(model.getVersion())) {
        return fileless;
      }
    }
    return artifact("experiment.challenger", model.getVersion(), model.getSha256());
  }

  private static Experiment split(rankloop.records.Experiment stored) throws IOException {
    expect(stored.getId() != null && stored.getKind() != null && stored.getSalt() != null,
        "experiment", "an id, a kind and a salt");
    return new Experiment(stored.getId(), stored.getKind() == Kind.INTERLEAVE, stored.getSalt(),
        share(stored.getShare(), "experiment"));
  }

  private static Experiment split(Holdback stored) throws IOException {
    expect(stored.getId() != null, "holdback", "an id");
    return new Experiment(
        stored.getId(), false, stored.getId(), share(stored.getShare(), "holdback"));
  }

  private static double share(Double share, String place) throws IOException {
    expect(share != null && share >= 0 && share <= 1, place + ".share", "a number from 0 to 1");
    return share;
  }

  private static void expect(boolean holds, String place, String expected) throws IOException {
    if (!holds) {
      throw new IOException("the pointer's " + place + ": expected " + expected);
    }
  }
}
