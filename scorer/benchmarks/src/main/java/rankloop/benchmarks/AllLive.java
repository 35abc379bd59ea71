package rankloop.benchmarks;

import static rankloop.benchmarks.Inputs.CANDIDATES;
import static rankloop.benchmarks.Inputs.FEATURES;

import java.io.IOException;
import java.nio.FloatBuffer;
import java.util.concurrent.Callable;
import rankloop.scorer.Batch;
import rankloop.scorer.InvalidModelException;
import rankloop.scorer.Scorer;

/** As {@code /rank} scores: from a filled batch of raw values to scores, transforms included. */
final class AllLive implements Callable<float[]> {
  private final Batch batch;

  AllLive(String model) throws IOException, InvalidModelException {
    batch = Scorer.load(Inputs.bytes(model + ".pb")).newBatch();
    FloatBuffer raw = Inputs.floats(model + ".raw.f32");
    for (int row = 0; row < CANDIDATES; row++) {
      batch.addRow();
      for (int feature = 0; feature < FEATURES; feature++) {
        batch.set(feature, raw.get());
      }
    }
  }

  @Override
  public float[] call() {
    return batch.score();
  }
}
