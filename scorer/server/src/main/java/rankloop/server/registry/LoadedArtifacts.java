package rankloop.server.registry;

import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import rankloop.proto.Rate;
import rankloop.scorer.Scorer;
import rankloop.server.coview.ModelSignals;
import rankloop.server.listings.Listings;
import rankloop.server.search.ServingState;

/**
 * The verified files that a host has at hand. Each is null where it has none.
 *
 * @param model null also after a rollback to the engine or the formula
 */
record LoadedArtifacts(Loaded<Scorer> model, Loaded<Listings> snapshot, Loaded<Scorer> challenger) {
  static final LoadedArtifacts NONE = new LoadedArtifacts(null, null, null);

  /** Takes what a poll loaded. Nothing is given up for want of a successor, but in a rollback. */
  LoadedArtifacts updated(DesiredState pointer, LoadedArtifacts fresh) {
    return new LoadedArtifacts(
        pointer.live() == null ? null : fresh.model != null ? fresh.model : model,
        fresh.snapshot != null ? fresh.snapshot : snapshot,
        is(challenger, pointer.challenger()) ? challenger : fresh.challenger);
  }

  /** Returns what to serve. The experiment runs only if both its rankers are the pointer's. */
  ServingState serving(DesiredState pointer, ServingState current) {
    Scorer contender =
        Artifact.FORMULA.equals(pointer.challenger()) ? formula() : content(challenger);
    boolean runs = (contender != null || Artifact.ENGINE.equals(pointer.challenger()))
        && (pointer.live() == null ? model == null : is(model, pointer.live()));
    return current.next(pointer.revision(), content(snapshot), content(model),
        runs ? pointer.experiment() : null, contender, pointer.holdback());
  }

  /** Returns the ids of the rates that these models use. */
  Set<String> rateIds() {
    return Stream.of(model, challenger).filter(Objects::nonNull)
        .flatMap(loaded -> ModelSignals.of(loaded.content()).rates().stream())
        .map(Rate::getId).collect(Collectors.toSet());
  }

  private Scorer formula() {
    return snapshot == null ? null : snapshot.content().formula().orElse(null);
  }

  static boolean is(Loaded<?> loaded, Artifact artifact) {
    return loaded != null && loaded.artifact().equals(artifact);
  }

  private static <T> T content(Loaded<T> loaded) {
    return loaded == null ? null : loaded.content();
  }
}
