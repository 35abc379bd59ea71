package rankloop.benchmarks;

import static rankloop.benchmarks.Inputs.CANDIDATES;

import ai.onnxruntime.NodeInfo;
import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import ai.onnxruntime.TensorInfo;
import java.io.IOException;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Callable;

/**
 * ONNX Runtime on one thread, with every graph optimisation and fixed shapes. Its inputs and its
 * output are aligned native memory that is made once, so a call copies and allocates neither.
 */
final class Peer implements Callable<FloatBuffer> {
  private static final String ROWS = "rows";
  private static final double TOLERANCE = 1e-4;

  private final Inputs inputs = new Inputs();
  private final IntBuffer rows = Inputs.direct(CANDIDATES * Integer.BYTES).asIntBuffer();
  private final FloatBuffer scores = Inputs.direct(CANDIDATES * Float.BYTES).asFloatBuffer();
  private final Map<String, OnnxTensor> tensors = new HashMap<>();
  private final Map<String, OnnxTensor> output;
  private final OrtSession session;

  Peer(String model) throws IOException, OrtException {
    OrtEnvironment runtime = OrtEnvironment.getEnvironment();
    runtime.setTelemetry(false);
    var options = new OrtSession.SessionOptions();
    options.setIntraOpNumThreads(1);
    options.setInterOpNumThreads(1);
    options.setExecutionMode(OrtSession.SessionOptions.ExecutionMode.SEQUENTIAL);
    options.setOptimizationLevel(OrtSession.SessionOptions.OptLevel.ALL_OPT);
    session = runtime.createSession(Inputs.bytes(model + ".onnx"), options);
    for (NodeInfo input : session.getInputInfo().values()) {
      String name = input.getName();
      long[] shape = ((TensorInfo) input.getInfo()).getShape();
      tensors.put(name, name.equals(ROWS) ? OnnxTensor.createTensor(runtime, rows, shape)
          : OnnxTensor.createTensor(runtime, Inputs.floats(name + ".f32"), shape));
    }
    output = Map.of("scores", OnnxTensor.createTensor(runtime, scores, new long[] {CANDIDATES, 1}));
    check(model);
  }

  @Override
  public FloatBuffer call() throws OrtException {
    rows.put(0, inputs.nextCandidates());
    session.run(tensors, output).close();
    return scores;
  }

  /** Our model file holds the same expected scores, as its self-test. */
  private void check(String model) throws IOException, OrtException {
    for (int row = 0; row < CANDIDATES; row++) {
      rows.put(row, row);
    }
    session.run(tensors, output).close();
    FloatBuffer expected = Inputs.floats(model + ".scores.f32");
    for (int row = 0; row < CANDIDATES; row++) {
      if (!(Math.abs(scores.get(row) - expected.get(row)) <= TOLERANCE)) {
        throw new IllegalStateException(
            "row " + row + " should score " + expected.get(row) + ", found " + scores.get(row));
      }
    }
  }
}
