package rankloop.scorer;

import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.protobuf.InvalidProtocolBufferException;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import rankloop.proto.Model;
import rankloop.scorer.features.InputColumn;
import rankloop.scorer.inference.ExecutionPlan;
import rankloop.scorer.inference.LoadedModel;
import rankloop.scorer.kernels.PlainKernel;
import rankloop.testing.Fuzz;

/** Damaged input gives the library's own exception or finite scores, and nothing else. */
class FuzzTest {
  private static final int TRIALS = 1500;
  private static final double[] WILD = {1e300, -1e300, 0, 1e-40, Double.NaN, 2};
  private static final byte[] TELLING = {0, 1, 2, 0x7f, (byte) 0x80, (byte) 0xff};

  @Test
  void aFileCutAtAnyByteIsRefused() {
    byte[] file = Models.hotels().build().toByteArray();
    for (int length = 0; length < file.length; length++) {
      byte[] cut = Arrays.copyOf(file, length);
      assertThrows(InvalidModelException.class, () -> Scorer.load(cut));
    }
  }

  @Fuzz
  void aMutatedFileIsRefusedOrGivesFiniteScores(Random random) throws Exception {
    // Small weights leave most of the file to its structure, where a fault can do the most harm.
    var parts = ModelParts.everything(random).clearNetworks()
        .addNetworks(ModelParts.network(random, List.of(), 38, 1))
        .addNetworks(ModelParts.graph(random, List.of(0, 2)));
    for (var model : List.of(ModelParts.tested(parts), Models.hotels(), Models.located(1, 2, 3, 0)
        .clearCategorical().setNetworks(0, ModelParts.linear(List.of(), 1, 2, 3)))) {
      byte[] file = model.build().toByteArray();
      int refused = 0;
      for (int trial = 0; trial < TRIALS; trial++) {
        try {
          scoreWildValues(mutated(file, random), random);
        } catch (InvalidModelException e) {
          refused++;
        }
      }
      assertTrue(refused > TRIALS / 10 && refused < TRIALS, "both outcomes must occur: " + refused);
    }
  }

  @Fuzz
  void aMutatedMessageIsRefusedOrGivesFiniteScores(Random random) throws Exception {
    Scorer scorer = Models.load(Models.hotels());
    byte[] message = Models.hotelRows().build().toByteArray();
    int refused = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
      try {
        assertFinite(scorer.scoreMessage(mutated(message, random)));
      } catch (InvalidRowsException e) {
        refused++;
      }
    }
    assertTrue(refused > TRIALS / 10 && refused < TRIALS, "both outcomes must occur: " + refused);
  }

  /** A self-test that fits a damaged model can be made, so the parts must hold without one. */
  private static void scoreWildValues(byte[] file, Random random) throws InvalidModelException {
    ExecutionPlan plan;
    try {
      plan = new ExecutionPlan(new LoadedModel(Model.parseFrom(file), new PlainKernel()));
    } catch (InvalidProtocolBufferException e) {
      Scorer.load(file);
      throw new AssertionError("a file that is no message was loaded", e);
    }
    Batch batch = new Batch(plan);
    List<InputColumn> inputs = plan.model.features.inputs;
    for (int row = 0; row < 3; row++) {
      batch.addRow();
      for (int feature = 0; feature < inputs.size(); feature++) {
        if (inputs.get(feature).numeric()) {
          batch.set(feature, WILD[random.nextInt(WILD.length)]);
        } else {
          batch.set(feature, "a");
        }
      }
    }
    assertFinite(batch.score());
    assertFinite(batch.toCatalog().score(new int[] {2, 0}, new Batch(plan).addRow()));
    Models.loadPlain(file);
  }

  private static byte[] mutated(byte[] bytes, Random random) {
    byte[] mutant = bytes.clone();
    for (int changes = 1 + random.nextInt(3); changes > 0; changes--) {
      int at = random.nextInt(mutant.length);
      switch (random.nextInt(4)) {
        case 0 -> mutant[at] = (byte) random.nextInt(256);
        case 1 -> mutant[at] = TELLING[random.nextInt(TELLING.length)];
        case 2 -> mutant[at] += random.nextBoolean() ? (byte) 1 : (byte) -1;
        default -> {
          int from = random.nextInt(mutant.length);
          System.arraycopy(
              bytes, from, mutant, at, Math.min(8, mutant.length - Math.max(at, from)));
        }
      }
    }
    return mutant;
  }

  private static void assertFinite(float[] scores) {
    for (float score : scores) {
      assertTrue(Float.isFinite(score), Arrays.toString(scores));
    }
  }
}
