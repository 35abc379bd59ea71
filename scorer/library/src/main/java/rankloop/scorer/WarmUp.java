package rankloop.scorer;

import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import rankloop.scorer.features.Columns;
import rankloop.scorer.features.Scope;
import rankloop.scorer.inference.ExecutionPlan;
import rankloop.scorer.inference.LoadedModel;

/** Runs a model until the JIT compiler has compiled the code that it needs. */
final class WarmUp {
  private static final int PASSES = 32;
  private static final int ROWS = 512;
  // Compiled code serves every model with the same kinds of parts and features. Warming it again
  // at each swap would only take time from searches.
  private static final Set<List<Object>> WARMED = ConcurrentHashMap.newKeySet();

  private WarmUp() {}

  static void warm(ExecutionPlan plan, Columns examples) {
    LoadedModel model = plan.model;
    List<Object> parts = List.of(model.kernel.getClass(), model.networks.isEmpty(), model.hasTowers,
        model.forest.splits() == 0, model.factorisationMachine == null, model.diversity == null);
    var kinds = model.features.numeric.stream().map(each -> each.kind).collect(Collectors.toSet());
    if (!WARMED.add(List.of(parts, kinds))) {
      return;
    }
    Columns rows = examples.repeatedTo(ROWS);
    var scopes = new Scope[model.features.inputs.size()];
    Arrays.setAll(scopes, feature ->
        feature == 0 ? Scope.ROW : feature % 4 == 1 ? Scope.SEARCH : Scope.LISTING);
    var catalog = new Catalog(model, scopes, ROWS, first -> rows);
    int[] all = IntStream.range(0, ROWS).toArray();
    for (int pass = 0; pass < PASSES; pass++) {
      plan.score(rows, new int[] {ROWS});
      catalog.score(all, examples.repeatedTo(1), rows);
    }
  }
}
