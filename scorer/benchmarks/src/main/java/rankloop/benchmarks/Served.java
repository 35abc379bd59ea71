package rankloop.benchmarks;

import static rankloop.benchmarks.Inputs.CANDIDATES;
import static rankloop.benchmarks.Inputs.FEATURES;
import static rankloop.benchmarks.Inputs.LISTINGS;
import static rankloop.benchmarks.Inputs.STATIC;

import java.io.IOException;
import java.nio.FloatBuffer;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import rankloop.scorer.Batch;
import rankloop.scorer.Catalog;
import rankloop.scorer.InvalidModelException;
import rankloop.scorer.Scorer;

/** As {@code /search} scores: from a search's raw values and its candidates' numbers to scores. */
@State(Scope.Thread)
@Fork(jvmArgsAppend = "--add-modules=jdk.incubator.vector")
public class Served {
  @Param("network")
  public String model;
  /** Whether the inputs that are not static come for each candidate, or once for the search. */
  @Param("false")
  public boolean allOthersLive;

  private final Inputs inputs = new Inputs();
  private Scorer scorer;
  private FloatBuffer raw;
  private Catalog catalog;
  // The features that are not static, and that the model does not derive.
  private int[] others;
  private Batch live;

  @Setup
  public void prepare() throws IOException, InvalidModelException {
    scorer = Scorer.load(Inputs.bytes(model + ".pb"));
    raw = Inputs.floats("raw.f32");
    others = IntStream.range(STATIC, FEATURES).filter(i -> scorer.indexOf("x" + i) == i).toArray();
    var random = new Random(0);
    Batch listings = scorer.newBatch();
    for (int row = 0; row < LISTINGS; row++) {
      listings.addRow().set(scorer.indexOf("latitude"), 38.7 + random.nextGaussian() / 20)
          .set(scorer.indexOf("longitude"), -9.1 + random.nextGaussian() / 20);
      for (int feature = 0; feature < STATIC; feature++) {
        listings.set(feature, raw.get(random.nextInt(CANDIDATES) * FEATURES + feature));
      }
    }
    live = scorer.newBatch();
    IntStream.range(0, CANDIDATES).forEach(row -> addOthers(live, row));
    catalog = listings.toCatalog(
        allOthersLive ? scorer.features().subList(STATIC, FEATURES) : List.of());
  }

  @Benchmark
  public float[] vector() {
    Batch search = addOthers(scorer.newBatch(), 0)
        .set(scorer.indexOf("map_latitude"), 38.7).set(scorer.indexOf("map_longitude"), -9.1);
    return catalog.score(inputs.nextCandidates(), search, live);
  }

  private Batch addOthers(Batch batch, int row) {
    batch.addRow();
    for (int feature : others) {
      batch.set(feature, raw.get(row * FEATURES + feature));
    }
    return batch;
  }
}
