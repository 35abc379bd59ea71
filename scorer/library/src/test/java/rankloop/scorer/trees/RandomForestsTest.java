package rankloop.scorer.trees;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static rankloop.scorer.ModelParts.among;
import static rankloop.scorer.ModelParts.atMost;

import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import rankloop.proto.CategoricalFeature;
import rankloop.proto.Model;
import rankloop.proto.Split;
import rankloop.proto.Tree;
import rankloop.scorer.Batch;
import rankloop.scorer.ModelParts;
import rankloop.scorer.Models;
import rankloop.scorer.Scorer;
import rankloop.scorer.features.Scope;

/** Holds random forests to the bits that walking each tree gives, as model.proto says to. */
class RandomForestsTest {
  // x has the places 0 to 2: its value, its flag and one bin. y, which has no flag, has place 3.
  private static final List<String> NAMES = List.of("x", "y", "first", "second");
  private static final List<String> KEYS = List.of("", "new", "a", "b", "c", "d", "e", "f");

  private final Random random = new Random(0);

  @Test
  void aForestScoresAsWalkingEachTreeDoesWhereverEachColumnComesFrom() throws Exception {
    Model.Builder model = Models.model().clearMissingSpellings()
        .addNumeric(Models.standard(0, 3).setFlagMissing(true).addEdges(-1).addEdges(1))
        .addNumeric(Models.standard(0, 3).setName("y"));
    NAMES.subList(2, 4).forEach(name -> model.addCategorical(
        CategoricalFeature.newBuilder().setName(name).addAllVocabulary(KEYS.subList(2, 8))));
    for (int splits : new int[] {0, 1, 2, 7, 15, 16, 30, 31, 32, 33, 63, 130, 3, 4, 5, 6, 8}) {
      var tree = Tree.newBuilder();
      grow(tree, splits, splits % 3);
      model.addTrees(tree);
    }
    Scorer scorer = ModelParts.load(model);
    for (int way = 0; way < 81; way++) {
      int[] digits = {way % 3, way / 3 % 3, way / 9 % 3, way / 27};
      compare(model, scorer, IntStream.of(digits).mapToObj(at -> Scope.values()[at]).toList());
    }
  }

  private void compare(Model.Builder model, Scorer scorer, List<Scope> scopes) {
    List<Batch> byScope = List.of(scorer.newBatch(), scorer.newBatch(), scorer.newBatch());
    Batch whole = scorer.newBatch();
    float[] shared = draw();
    float[] expected = new float[random.nextInt(1, 80)];
    add(byScope.get(Scope.SEARCH.ordinal()), shared, scopes, Scope.SEARCH);
    for (int row = 0; row < expected.length; row++) {
      float[] values = draw();
      for (int at = 0; at < values.length; at++) {
        values[at] = scopes.get(at) == Scope.SEARCH ? shared[at] : values[at];
      }
      add(byScope.get(Scope.LISTING.ordinal()), values, scopes, Scope.LISTING);
      add(byScope.get(Scope.ROW.ordinal()), values, scopes, Scope.ROW);
      add(whole, values, scopes, null);
      for (Tree tree : model.getTreesList()) {
        expected[row] += walk(tree, values);
      }
    }
    var live = NAMES.stream().filter(x -> scopes.get(NAMES.indexOf(x)) == Scope.ROW).toList();
    assertArrayEquals(expected, whole.score());
    assertArrayEquals(expected, byScope.get(Scope.LISTING.ordinal()).toCatalog(live).score(
        IntStream.range(0, expected.length).toArray(), byScope.get(Scope.SEARCH.ordinal()),
        byScope.get(Scope.ROW.ordinal())), scopes.toString());
  }

  /** Adds a row with the values of one scope, or if that is null, with all. */
  private static void add(Batch batch, float[] values, List<Scope> scopes, Scope scope) {
    batch.addRow();
    for (int at = 0; at < values.length; at++) {
      batch.set(scope == null || scopes.get(at) == scope ? at : -1,
          at < 2 ? Float.toString(values[at]) : KEYS.get((int) values[at]));
    }
  }

  /** Returns x, y, and the two categories' rows. */
  private float[] draw() {
    return new float[] {number(), number(), random.nextInt(8), random.nextInt(8)};
  }

  private float number() {
    return random.nextInt(5) == 0 ? Float.NaN : random.nextInt(-6, 7);
  }

  private static float walk(Tree tree, float[] values) {
    boolean missing = Float.isNaN(values[0]);
    float x = missing ? 0 : (float) (values[0] / 3.0);
    float[] inputs = {x, missing ? 1 : 0, Math.max(0, Math.min(1, (x + 1) / 2)),
        Float.isNaN(values[1]) ? 0 : (float) (values[1] / 3.0)};
    int node = tree.getSplitsCount() == 0 ? -1 : 0;
    while (node >= 0) {
      Split split = tree.getSplits(node);
      var test = split.getThreshold();
      var among = split.getMembership();
      boolean left = split.hasMembership()
          ? among.getRowsList().contains((int) values[2 + among.getFeature()])
          : missing && test.getInput() < 3 ? test.getMissingLeft()
          : inputs[test.getInput()] <= test.getValue();
      node = left ? split.getLeft() : split.getRight();
    }
    return tree.getValues(-1 - node);
  }

  /** Returns the new node. The shapes are 0 for any, 1 for a chain to the left, 2 for even. */
  private int grow(Tree.Builder tree, int splits, int shape) {
    if (splits == 0) {
      return -tree.addValues(random.nextFloat()).getValuesCount();
    }
    int node = tree.addSplits(Split.getDefaultInstance()).getSplitsCount() - 1;
    int onLeft = new int[] {random.nextInt(splits), splits - 1, splits / 2}[shape];
    int left = grow(tree, onLeft, shape);
    int right = grow(tree, splits - 1 - onLeft, shape);
    tree.setSplits(node, random.nextInt(3) == 0
        ? among(random.nextInt(2), random.ints(5, 0, 8).distinct().sorted().boxed().toList(),
            left, right)
        : atMost(random.nextInt(4), threshold(), random.nextBoolean(), left, right));
    return node;
  }

  /** Thirds are no floats, so an input equals one only once both are rounded. */
  private float threshold() {
    float third = (float) (random.nextInt(-6, 7) / 3.0);
    float[] choices = {third, third, third, Math.nextDown(third), -0f, 0.5f,
        Float.POSITIVE_INFINITY, -Float.MAX_VALUE};
    return choices[random.nextInt(choices.length)];
  }
}
