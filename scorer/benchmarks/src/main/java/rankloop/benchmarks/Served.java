package rankloop.benchmarks;

import static rankloop.benchmarks.Inputs.CANDIDATES;
import static rankloop.benchmarks.Inputs.FEATURES;
import static rankloop.benchmarks.Inputs.LISTINGS;
import static rankloop.benchmarks.Inputs.STATIC;

import java.io.IOException;
import java.nio.FloatBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import rankloop.scorer.Batch;
import rankloop.scorer.Catalog;
import rankloop.scorer.InvalidModelException;
import rankloop.scorer.Scorer;

/** As {@code /search} scores: from a search's raw values and its candidates' numbers to scores. */
final class Served implements Callable<float[]> {
  private final Inputs inputs = new Inputs();
  private final SplittableRandom random = new SplittableRandom(0);
  private final Scorer scorer;
  private final FloatBuffer raw;
  private final Catalog catalog;
  // The features that are not static, and that the model does not derive.
  private final int[] others;
  private final Batch live;

  /** The inputs that are not static come for each candidate, or else once for the search. */
  Served(String model, boolean othersLive) throws IOException, InvalidModelException {
    scorer = Scorer.load(Inputs.bytes(model + ".pb"));
    raw = Inputs.floats(model + ".raw.f32");
    others = IntStream.range(STATIC, FEATURES).filter(i -> scorer.indexOf("x" + i) == i).toArray();
    live = scorer.newBatch();
    IntStream.range(0, CANDIDATES).forEach(row -> addOthers(live, row));
    List<String> own = new ArrayList<>(scorer.features().subList(0, STATIC));
    own.addAll(List.of("latitude", "longitude"));
    catalog = scorer.newCatalog(LISTINGS, own,
        othersLive ? scorer.features().subList(STATIC, FEATURES) : List.of(),
        (listings, first) -> draw(listings));
  }

  @Override
  public float[] call() {
    Batch search = addOthers(scorer.newBatch(), random.nextInt(CANDIDATES))
        .set(scorer.indexOf("map_latitude"), 38.7).set(scorer.indexOf("map_longitude"), -9.1);
    return catalog.score(inputs.nextCandidates(), search, live);
  }

  private void draw(Batch listings) {
    listings.setNumbers(scorer.indexOf("latitude"), row -> random.nextGaussian(38.7, 0.05))
        .setNumbers(scorer.indexOf("longitude"), row -> random.nextGaussian(-9.1, 0.05));
    IntStream.range(0, STATIC).forEach(feature -> listings.setNumbers(
        feature, row -> raw.get(random.nextInt(CANDIDATES) * FEATURES + feature)));
  }

  private Batch addOthers(Batch batch, int row) {
    batch.addRow();
    for (int feature : others) {
      batch.set(feature, raw.get(row * FEATURES + feature));
    }
    return batch;
  }
}
