package rankloop.scorer.networks;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.nio.FloatBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import rankloop.proto.Layer;
import rankloop.proto.Model;
import rankloop.proto.Network;
import rankloop.proto.NumericFeature;
import rankloop.scorer.Batch;
import rankloop.scorer.ModelParts;
import rankloop.scorer.Models;
import rankloop.scorer.Scorer;
import rankloop.scorer.features.Scope;
import rankloop.scorer.features.Scopes;
import rankloop.scorer.inference.ExecutionPlan;
import rankloop.scorer.inference.LoadedModel;
import rankloop.scorer.kernels.Kernel;
import rankloop.scorer.modelfile.Matrices;

/** Holds ensembles on piecewise-linear encodings to model.proto's formulas, in float64. */
class PartialLayerTest {
  private static final int FEATURES = 27;
  private static final int ROWS = 67;
  // Usual ones, some at and beyond the limit of 6, and some with no float between them.
  private static final List<List<Float>> EDGES = List.of(List.of(), List.of(-2f, -1f, -0f, 1f, 2f),
      List.of(-9f, -6f, 0.5f, 5f, 7f), List.of(0f, Float.MIN_VALUE, 1f, Math.nextUp(1f), 3f),
      IntStream.range(-8, 9).mapToObj(edge -> edge / 2f).toList());
  private static final float[] VALUES = {Float.NaN, 0, -0f, Float.MIN_VALUE, 1, Math.nextUp(1f),
      -2, 0.5f, -6, 6, Float.NEGATIVE_INFINITY, Float.POSITIVE_INFINITY};

  private final Random random = new Random(0);

  @ParameterizedTest
  @CsvSource({"5, 32, 1", "1, 127, 0.8", "3, 57, 0.4", "2, 5, 1"})
  void anEnsembleScoresAsItsMembersDoWhereverEachColumnComesFrom(
      int members, int units, double shareOfPlaces) throws Exception {
    Model.Builder model = ensemble(members, units, shareOfPlaces);
    Scorer scorer = ModelParts.load(model);
    Batch whole = scorer.newBatch();
    // A feature is the listing's, the search's or live, by its number.
    List<Batch> thirds = List.of(scorer.newBatch(), scorer.newBatch().addRow(), scorer.newBatch());
    float[] expected = new float[ROWS];
    float[][] rows = draw();
    for (int row = 0; row < ROWS; row++) {
      List.of(whole, thirds.get(0), thirds.get(2)).forEach(Batch::addRow);
      for (int feature = 0; feature < FEATURES; feature++) {
        whole.set(feature, rows[row][feature]);
        thirds.get(feature % 3).set(feature, rows[row][feature]);
      }
      List<Double> inputs = encode(model, rows[row]);
      expected[row] = (float) model.getNetworksList().stream()
          .mapToDouble(network -> forward(network, inputs)).sum();
    }
    var live = scorer.features().stream().filter(name -> scorer.indexOf(name) % 3 == 2).toList();
    for (float[] scores : List.of(whole.score(), thirds.get(0).toCatalog(live)
        .score(IntStream.range(0, ROWS).toArray(), thirds.get(1), thirds.get(2)))) {
      assertArrayEquals(expected, scores, 3e-6f);
      assertEquals(scores[0], scores[ROWS - 1]);
    }
  }

  @ParameterizedTest
  @CsvSource({"40, 40", "4000, 40"})
  void aCatalogsPlanTakesMemoryInProportionToTheWeights(int edges, int taken) throws Exception {
    List<Integer> places = IntStream.range(0, taken).boxed().toList();
    var model = new LoadedModel(Models.model()
        .addNumeric(Models.standard(0, 1).setLimit(6)
            .addAllEdges(IntStream.range(0, edges).mapToObj(edge -> edge / 1000f).toList()))
        .addNetworks(ModelParts.network(random, places, taken, 160, 1)).build(), Kernel.best());
    var scopes = new Scopes(model.features, feature -> Scope.LISTING);
    var threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    new ExecutionPlan(model, scopes, 1);
    long before = threads.getCurrentThreadAllocatedBytes();
    new ExecutionPlan(model, scopes, 1);
    long bytes = threads.getCurrentThreadAllocatedBytes() - before;
    assertTrue(bytes < 15 * Float.BYTES * model.networks.get(0).weights(), bytes + " bytes");
  }

  private Model.Builder ensemble(int members, int units, double shareOfPlaces) {
    Model.Builder model = Models.model().clearMissingSpellings();
    for (int feature = 0; feature < FEATURES; feature++) {
      model.addNumeric(Models.standard(0, 1).setName("x" + feature).setLimit(feature == 6 ? 9 : 6)
          .setFlagMissing(feature % 2 == 0).addAllEdges(EDGES.get(feature % EDGES.size())));
    }
    for (int member = 0; member < members; member++) {
      List<Integer> places = IntStream.range(0, encode(model, new float[FEATURES]).size())
          .filter(place -> random.nextDouble() < shareOfPlaces).boxed().toList();
      model.addNetworks(ModelParts.network(random, places, places.size(), units, 3 + member, 1));
    }
    return model.addNetworks(ModelParts.linear(List.of(0, 2), 0.5f, -0.25f));
  }

  /** The search's values are the same in every row, and the last row is the first again. */
  private float[][] draw() {
    float[][] rows = new float[ROWS][FEATURES];
    for (int row = 0; row < ROWS; row++) {
      for (int feature = 0; feature < FEATURES; feature++) {
        float drawn =
            random.nextBoolean() ? random.nextFloat(-7, 7) : VALUES[random.nextInt(VALUES.length)];
        boolean repeats = row > 0 && feature % 3 == 1 || row == ROWS - 1;
        rows[row][feature] = repeats ? rows[0][feature] : drawn;
      }
    }
    return rows;
  }

  private static List<Double> encode(Model.Builder model, float[] raw) {
    List<Double> inputs = new ArrayList<>();
    for (int at = 0; at < FEATURES; at++) {
      NumericFeature feature = model.getNumeric(at);
      boolean missing = Float.isNaN(raw[at]);
      double x = missing ? 0 : Math.max(-feature.getLimit(), Math.min(feature.getLimit(), raw[at]));
      inputs.addAll(feature.getFlagMissing() ? List.of(x, missing ? 1.0 : 0.0) : List.of(x));
      for (int bin = 1; bin < feature.getEdgesCount(); bin++) {
        double low = feature.getEdges(bin - 1);
        inputs.add(Math.max(0, Math.min(1, (x - low) / (feature.getEdges(bin) - low))));
      }
    }
    return inputs;
  }

  private static double forward(Network network, List<Double> inputs) {
    double[] values = network.getInputsList().stream().mapToDouble(inputs::get).toArray();
    double floor = Double.NEGATIVE_INFINITY;
    for (Layer layer : network.getLayersList()) {
      FloatBuffer weights = Matrices.littleEndian(layer.getWeights().getValues()).asFloatBuffer();
      double[] sums = layer.getBiasList().stream().mapToDouble(bias -> bias).toArray();
      for (double value : values) {
        for (int output = 0; output < sums.length; output++) {
          sums[output] += Math.max(floor, value) * weights.get();
        }
      }
      values = sums;
      floor = 0;
    }
    return values[0];
  }
}
