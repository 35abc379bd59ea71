package rankloop.benchmarks;

import static rankloop.benchmarks.Inputs.CANDIDATES;
import static rankloop.benchmarks.Inputs.FEATURES;

import java.io.IOException;
import java.nio.FloatBuffer;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import rankloop.scorer.Batch;
import rankloop.scorer.InvalidModelException;
import rankloop.scorer.Scorer;

/** From a filled batch of raw values to scores, transforms included. */
@State(Scope.Thread)
public class AllLive {
  @Param("network")
  public String model;

  private Batch batch;

  @Setup
  public void fill() throws IOException, InvalidModelException {
    batch = Scorer.load(Inputs.bytes(model + ".pb")).newBatch();
    FloatBuffer raw = Inputs.floats("raw.f32");
    for (int row = 0; row < CANDIDATES; row++) {
      batch.addRow();
      for (int feature = 0; feature < FEATURES; feature++) {
        batch.set(feature, raw.get());
      }
    }
  }

  @Benchmark
  @Fork(jvmArgsAppend = "--add-modules=jdk.incubator.vector")
  public float[] vector() {
    return batch.score();
  }

  @Benchmark
  public float[] plain() {
    return batch.score();
  }
}
