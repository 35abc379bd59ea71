package rankloop.scorer;

import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import rankloop.proto.Activation;
import rankloop.proto.CategoricalFeature;
import rankloop.proto.ColdStart;
import rankloop.proto.Machine;
import rankloop.proto.Matrix;
import rankloop.proto.Membership;
import rankloop.proto.Model;
import rankloop.proto.Neighbours;
import rankloop.proto.Network;
import rankloop.proto.Rows;
import rankloop.proto.Scale;
import rankloop.proto.SelfTest;
import rankloop.proto.Split;
import rankloop.proto.Step;
import rankloop.proto.Threshold;
import rankloop.proto.Towers;
import rankloop.proto.Tree;
import rankloop.proto.Variety;
import rankloop.scorer.inference.ExecutionPlan;
import rankloop.scorer.inference.LoadedModel;
import rankloop.scorer.kernels.PlainKernel;

/** Trees, towers and the other parts of a model, and models that combine them. */
public final class ModelParts {
  private ModelParts() {}

  /** Places: x, its flag, y, then the embedding of kind, which is its row: a is 2 and b is 3. */
  public static Model.Builder base() {
    return Models.model().clearMissingSpellings().addMissingSpellings("-999")
        .addNumeric(Models.standard(0, 1).setName("x").setFlagMissing(true))
        .addNumeric(Models.standard(0, 1).setName("y"))
        .addCategorical(CategoricalFeature.newBuilder().setName("kind")
            .addAllVocabulary(List.of("a", "b")).setEmbedding(Models.matrix(4, 1, 0, 1, 2, 3)));
  }

  /** Has every part that the format has, with random weights. */
  public static Model.Builder everything(Random random) throws InvalidModelException {
    Model.Builder model = base()
        .addNumeric(Models.logarithmic(1, 2).setName("z").setRelative(true).setFlagMissing(true)
            .addAllEdges(List.of(-1f, 0f, 0.5f)))
        .addNumeric(Models.quantile(List.of(-1.0, 0.0, 2.0), List.of(-1.0, 0.5, 1.0)).setName("q"))
        .addNumeric(Models.standard(0, 1).setName("cut")
            .addAllEdges(IntStream.range(-12, 13).mapToObj(edge -> edge / 4f).toList()))
        .setMachine(Machine.newBuilder().addAllInputs(List.of(0, 5, 34)).setBias(1)
            .addAllLinear(List.of(1f, -1f, 0.5f)).setFactors(gaussians(random, 3, 2)))
        .addTrees(tree(atMost(5, 0, true, -1, 1), among(0, List.of(1, 3), -2, -3))
            .addAllValues(List.of(1f, -2f, 0.5f)))
        .addTrees(tree(atMost(2, 0.5f, false, -1, -2)).setEmbedding(gaussians(random, 2, 2)))
        .addNetworks(network(random, List.of(), 38, 41, 19, 1))
        .addNetworks(network(random, List.of(2, 8), 2, 9, 1))
        .addNetworks(graph(random, List.of(0, 2, 3, 8)))
        .setTowers(Towers.newBuilder().setSearch(network(random, List.of(2), 1, 7, 11))
            .setListing(network(random, List.of(0, 1, 3, 34), 4, 11)))
        .setColdStart(ColdStart.newBuilder().setCount(0).setNear(0).addFeatures(0).addFeatures(3)
            .addGroups(Neighbours.newBuilder().setNear(2).addValues(1).addValues(-0.5f)))
        .setVariety(Variety.newBuilder().setFeature(0).setPenalty(0.25f));
    return tested(model);
  }

  /** Adds a self-test that the model passes, so that a test can hold it to its own values. */
  public static Model.Builder tested(Model.Builder model) throws InvalidModelException {
    Rows.Builder rows = Models.rows(1);
    model.getNumericList().forEach(x -> rows.addColumns(Models.numbers(x.getName(), Float.NaN)));
    model.getCategoricalList()
        .forEach(x -> rows.addColumns(Models.categories(x.getName(), List.of(), -1)));
    var plan = new ExecutionPlan(new LoadedModel(model.build(), new PlainKernel()));
    float score = new Batch(plan).addRow().score()[0];
    return model.setSelfTest(SelfTest.newBuilder().setRows(rows).addScores(score));
  }

  public static Scorer load(Model.Builder model) throws InvalidModelException {
    return Models.load(tested(model));
  }

  /** Returns a network of one layer and no bias, which takes the places given. */
  public static Network.Builder linear(List<Integer> places, float... weights) {
    return Network.newBuilder().addAllInputs(places)
        .addLayers(Models.layer(Models.matrix(weights.length, 1, weights), 0));
  }

  public static Tree.Builder tree(Split... splits) {
    return Tree.newBuilder().addAllSplits(Arrays.asList(splits));
  }

  public static Split atMost(int place, float value, boolean missingLeft, int left, int right) {
    return Split.newBuilder().setLeft(left).setRight(right).setThreshold(
        Threshold.newBuilder().setInput(place).setValue(value).setMissingLeft(missingLeft)).build();
  }

  public static Split among(int feature, List<Integer> rows, int left, int right) {
    return Split.newBuilder().setLeft(left).setRight(right)
        .setMembership(Membership.newBuilder().setFeature(feature).addAllRows(rows)).build();
  }

  public static Network.Builder network(Random random, List<Integer> places, int... widths) {
    Network.Builder network = Network.newBuilder().addAllInputs(places);
    for (int i = 1; i < widths.length; i++) {
      var layer = Models.layer(gaussians(random, widths[i - 1], widths[i]));
      IntStream.range(0, widths[i]).forEach(unit -> layer.addBias(random.nextFloat()));
      network.addLayers(layer);
    }
    return network;
  }

  /** Returns a network with every kind of step, some of whose values are used long after. */
  public static Network.Builder graph(Random random, List<Integer> places) {
    var gelu = Activation.newBuilder().setFunction(Activation.Function.GELU);
    var scale = Scale.newBuilder().addAllFactors(List.of(1f, -2f)).addAllOffsets(List.of(0f, 1f));
    return network(random, places, places.size(), 2)
        .addSteps(step(0).setActivation(gelu))
        .addSteps(step(1).setScale(scale))
        .addSteps(step(0, 2).setMerge(Step.Merge.MULTIPLY))
        .addSteps(step(3, 1).setMerge(Step.Merge.ADD))
        .addSteps(step(4, 0).setMerge(Step.Merge.CONCATENATE))
        .addSteps(step(5).setStandardise(0.01f))
        .addSteps(step(6).setDense(network(random, List.of(), 4, 1).getLayers(0)));
  }

  public static Step.Builder step(Integer... sources) {
    return Step.newBuilder().addAllSources(Arrays.asList(sources));
  }

  private static Matrix gaussians(Random random, int rows, int columns) {
    float[] values = new float[rows * columns];
    for (int i = 0; i < values.length; i++) {
      values[i] = (float) (random.nextGaussian() / Math.sqrt(rows) / 2);
    }
    return Models.matrix(rows, columns, values);
  }
}
