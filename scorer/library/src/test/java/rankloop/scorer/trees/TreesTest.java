package rankloop.scorer.trees;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static rankloop.scorer.ModelParts.among;
import static rankloop.scorer.ModelParts.atMost;
import static rankloop.scorer.ModelParts.base;
import static rankloop.scorer.ModelParts.tree;
import static rankloop.scorer.Models.refuses;

import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import rankloop.proto.Model;
import rankloop.proto.Split;
import rankloop.scorer.ModelParts;
import rankloop.scorer.Models;

class TreesTest {
  @Test
  void aValueThatEqualsTheThresholdOnceRoundedToFloat32GoesLeft() throws Exception {
    // 1/3 is below the float nearest to it, and 0.7 above: only rounding makes each equal.
    for (float[] raw : new float[][] {{1, 3}, {7, 10}}) {
      var model = stump(atMost(2, (float) ((double) raw[0] / raw[1]), false, -1, -2))
          .setNumeric(1, Models.standard(0, raw[1]).setName("y"));
      assertArrayEquals(new float[] {1, 2},
          ModelParts.load(model).score(List.of(Map.of("y", raw[0]), Map.of("y", raw[0] + 1e-5))));
    }
  }

  @Test
  void aFlaggedMissingValueTakesItsOwnBranchAndAnUnflaggedOneIsZero() throws Exception {
    var rows = List.of(Map.of("x", 0, "y", 0), Map.<String, Integer>of());
    assertArrayEquals(new float[] {2, 1}, score(atMost(0, -1, true, -1, -2), rows));
    assertArrayEquals(new float[] {1, 2}, score(atMost(0, 1, false, -1, -2), rows));
    assertArrayEquals(new float[] {2, 2}, score(atMost(2, -1, true, -1, -2), rows));
    assertArrayEquals(new float[] {1, 1}, score(atMost(2, -0f, false, -1, -2), rows));
    assertArrayEquals(
        new float[] {1, 2}, score(atMost(0, Float.POSITIVE_INFINITY, false, -1, -2), rows));
  }

  @Test
  void aCategoryThatOnlyTreesTakeNeedsNoEmbedding() throws Exception {
    Model.Builder model = stump(among(0, List.of(0, 3), -1, -2)).clearNumeric();
    model.setCategorical(0, model.getCategorical(0).toBuilder().clearEmbedding());
    assertArrayEquals(new float[] {1, 2, 2, 1}, ModelParts.load(model).score(
        List.of(Map.of(), Map.of("kind", "new"), Map.of("kind", "a"), Map.of("kind", "b"))));
  }

  @Test
  void aLeafsEmbeddingIsAnInputOfTheNetworks() throws Exception {
    Model.Builder model = base().addTrees(tree().addValues(100))
        .addTrees(tree(atMost(0, 0, false, -2, -1)).setEmbedding(Models.matrix(2, 2, 1, 2, 3, 4)))
        .addNetworks(ModelParts.linear(List.of(4, 5), 10, 1));
    assertArrayEquals(new float[] {112, 134},
        ModelParts.load(model).score(List.of(Map.of("x", 1), Map.of("x", -1))));
  }

  @Test
  void aTreeThatIsNoneOrAsksForWhatIsNotThereIsRefused() {
    refuses("tree 1: split 0 has the child 0", stump(atMost(0, 0, false, 0, -1)));
    refuses("has the child -3", stump(atMost(0, 0, false, -3, -1)));
    refuses("-1 has two parents", stump(atMost(0, 0, false, -1, -1)));
    refuses("input: expected an index below 4", stump(atMost(4, 0, false, -1, -2)));
    refuses("not a number", stump(atMost(0, Float.NaN, false, -1, -2)));
    refuses("feature: expected an index below 1", stump(among(1, List.of(), -1, -2)));
    refuses("rows: expected an index below 4", stump(among(0, List.of(4), -1, -2)));
    refuses("no test", stump(Split.getDefaultInstance()));
    refuses("or else 1 values, found 0", base().addTrees(tree()));
    refuses("could overflow", base().addTrees(tree().addValues(Float.MAX_VALUE)));
    refuses("limit of 100000 trees",
        base().addAllTrees(Collections.nCopies(100_001, tree().addValues(0).build())));
  }

  private static float[] score(Split split, List<? extends Map<String, ?>> rows) throws Exception {
    return ModelParts.load(stump(split)).score(rows);
  }

  private static Model.Builder stump(Split split) {
    return base().addTrees(tree(split).addValues(1).addValues(2));
  }
}
