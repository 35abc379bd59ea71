package rankloop.scorer;

import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;

/** Runs a model until the JIT compiler has compiled the code that it needs. */
final class Warming {
  private static final int PASSES = 32;
  private static final int ROWS = 512;
  // Compiled code serves every model with the same kinds of parts. Warming it again at each swap
  // would only take time from searches.
  private static final Set<List<Object>> WARMED = ConcurrentHashMap.newKeySet();

  private Warming() {}

  static void warm(Plan plan, Columns examples) {
    Parts parts = plan.parts;
    if (!WARMED.add(List.of(parts.kernel.getClass(), parts.networks.isEmpty(), parts.hasTowers,
        parts.forest.mostNodes() == 0, parts.machine == null, parts.variety == null))) {
      return;
    }
    Columns rows = examples.repeatedTo(ROWS);
    var origins = new Origin[parts.features.inputs.size()];
    Arrays.setAll(origins, feature -> feature == 0 ? Origin.ROW : Origin.LISTING);
    var catalog = new Catalog(parts, origins, ROWS, first -> rows);
    int[] all = IntStream.range(0, ROWS).toArray();
    for (int pass = 0; pass < PASSES; pass++) {
      plan.score(rows, new int[] {ROWS});
      catalog.score(all, examples.repeatedTo(1), rows);
    }
  }
}
