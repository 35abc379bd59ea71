package rankloop.scorer;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static rankloop.scorer.ModelParts.step;
import static rankloop.scorer.Models.hotels;
import static rankloop.scorer.Models.refuses;

import java.util.List;
import org.junit.jupiter.api.Test;
import rankloop.proto.Activation;
import rankloop.proto.Layer;
import rankloop.proto.Model;
import rankloop.proto.NumericFeature;
import rankloop.proto.Scale;
import rankloop.proto.Step;

class LoadingTest {
  @Test
  void aModelWithoutItsPartsIsRefused() {
    refuses("expected model format 2 to 4, found 1", hotels().setFormat(1));
    refuses("expected model format 2 to 4, found 5", hotels().setFormat(5));
    refuses("no version", hotels().clearVersion());
    refuses("no network", hotels().clearNetworks());
    refuses("features, found 0", hotels().clearNumeric().clearCategorical());
    refuses("no self-test rows", hotels().clearSelfTest());
  }

  @Test
  void anUnusableFeatureIsRefusedByName() {
    refuses("x: no transform", with(Models.standard(0, 1).clearTransform()));
    refuses("x: expected a finite scale", with(Models.standard(0, 0)));
    refuses("x: the centre", with(Models.logarithmic(Double.NaN, 1)));
    refuses("x: expected a finite limit", with(Models.standard(0, 1).clearLimit()));
    refuses("x: the knots", with(Models.quantile(List.of(1.0, 1.0), List.of(0.0, 1.0))));
    refuses("x: expected as many", with(Models.quantile(List.of(1.0), List.of())));
    refuses("price occurs twice", with(Models.standard(0, 1).setName("price")));
    var country = hotels().getCategorical(0).toBuilder().addVocabulary("BR");
    refuses("embedding of country: expected 4 rows", hotels().setCategorical(0, country));
    country.setEmbedding(Models.matrix(4, 2, new float[8]));
    refuses("repeats a key", hotels().setCategorical(0, country));
  }

  @Test
  void aLayerOfTheWrongShapeOrWithWildValuesIsRefused() {
    refuses("layer 2: expected 2 rows", with(Models.layer(Models.matrix(1, 1, 1), 0)));
    refuses("expected 8 bytes", with(Models.layer(Models.matrix(2, 1, 1), 0)));
    refuses("found 4294967295", with(Models.layer(Models.matrix(2, -1), 0)));
    refuses("expected 1 biases", with(Models.layer(Models.matrix(2, 1, 1, 1))));
    refuses("expected 1 output", with(Models.layer(Models.matrix(2, 2, 1, 1, 1, 1), 0, 0)));
    refuses("value is not finite", with(Models.layer(Models.matrix(2, 1, 1, Float.NaN), 0)));
    refuses("bias is not finite", with(Models.layer(Models.matrix(2, 1, 1, 1), Float.NaN)));
    refuses("could overflow", with(Models.layer(Models.matrix(2, 1, 1, 1e38f), 0)));
  }

  @Test
  void aStepThatDoesNotFitItsSourcesIsRefused() {
    refuses("step 1: an unknown operation", with(step(1)));
    refuses("step 1: a source: expected an index below 2", with(step(2).setStandardise(1)));
    refuses("expected 2 sources, found 1", with(step(1).setMerge(Step.Merge.ADD)));
    refuses("one width, found 2 and 1", with(step(0, 1).setMerge(Step.Merge.MULTIPLY)));
    refuses("an unknown merge", with(step(1, 1).setMergeValue(9)));
    refuses("epsilon must be above 0", with(step(1).setStandardise(0)));
    refuses("an unknown activation",
        with(step(1).setActivation(Activation.newBuilder().setFunctionValue(99))));
    var scale = Scale.newBuilder().addFactors(1e38f);
    refuses("expected 1 factors and offsets", with(step(1).setScale(scale)));
    refuses("step 1: values are so large", with(step(1).setScale(scale.addOffsets(0))));
  }

  @Test
  void theSelfTestAllowsAnErrorOfOneTenThousandthAndNoMore() throws Exception {
    var test = hotels().getSelfTest().toBuilder();
    assertEquals("v1", Models.load(hotels().setSelfTest(test.setScores(1, 6.00009f))).version());
    refuses("row 1 should score", hotels().setSelfTest(test.setScores(1, 6.00011f)));
    refuses("row 1 should score", hotels().setSelfTest(test.setScores(1, Float.NaN)));
    refuses("2 rows but 3 scores", hotels().setSelfTest(test.addScores(0)));
  }

  private static Model.Builder with(NumericFeature.Builder feature) {
    return hotels().setNumeric(1, feature);
  }

  private static Model.Builder with(Step.Builder step) {
    return hotels().setFormat(4).setNetworks(0, hotels().getNetworks(0).toBuilder().addSteps(step));
  }

  private static Model.Builder with(Layer.Builder lastLayer) {
    return hotels()
        .setNetworks(0, hotels().getNetworks(0).toBuilder().setLayers(1, lastLayer));
  }
}
