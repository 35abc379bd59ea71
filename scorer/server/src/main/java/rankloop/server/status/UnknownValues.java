package rankloop.server.status;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.IntStream;
import rankloop.scorer.Batch;
import rankloop.scorer.Scorer;

/**
 * Watches for a categorical feature most of whose values the live model does not know, which is
 * training-serving skew: callers spell them otherwise than the logs did. Thread-safe.
 *
 * <p>Each of the last {@link #WINDOW} requests counts alike, so that one large one cannot decide.
 */
public final class UnknownValues {
  private static final int WINDOW = 200;
  private static final int MIN_REQUESTS = 30;
  private static final double MOST = 0.5;
  // A report ends only well below the limit, so that a share close to it does not fill the log.
  private static final double HYSTERESIS = 0.1;

  final HealthIndicator health;
  private final Metrics metrics;
  private volatile Window window;

  public UnknownValues(Metrics metrics, Reporter reporter) {
    this.metrics = metrics;
    health = reporter.newIndicator(
        "Compare what callers or the snapshot send with the values in the logs.",
        "the model knows most of the values that it is sent");
  }

  /** Notes one request. Returns the features whose values in it are unusually often unknown. */
  public List<String> add(Scorer model, Batch batch) {
    Window current = window;
    if (current == null) {
      current = new Window(model);
      window = current;
    }
    // A request that began before a swap must not count against the next model.
    return (current != null && current.model == model ? current : new Window(model)).add(batch);
  }

  /** Judges the recent requests, or starts afresh if this model, which may be null, is new. */
  public void report(Scorer model) {
    if (model == null) {
      window = null;
      metrics.unknownValues(Map.of());
      health.set(null);
      return;
    }
    if (window == null || window.model != model) {
      window = new Window(model);
    }
    metrics.unknownValues(window.judge());
    health.set(window.reported.isEmpty() ? null : "most values of "
        + String.join(", ", window.reported) + " are unknown to model " + model.version());
  }

  private static final class Window {
    final Scorer model;
    final Set<String> reported = new TreeSet<>();
    private final int[] features;
    private final double[] limits;
    // For each request, each feature's share of unknown values, or NaN if it sent none.
    private final double[][] requests = new double[WINDOW][];
    private int next;

    Window(Scorer model) {
      this.model = model;
      // Of an id, most values were rare in training too, so there is nothing to tell.
      features = IntStream.range(0, model.features().size())
          .filter(feature -> model.usualUnknownShare(feature) <= MOST).toArray();
      // Halfway from the usual share to all, which is never less than half.
      limits = Arrays.stream(features)
          .mapToDouble(feature -> (model.usualUnknownShare(feature) + 1) / 2).toArray();
    }

    List<String> add(Batch batch) {
      double[] shares = new double[features.length];
      List<String> unknown = new ArrayList<>();
      for (int at = 0; at < features.length; at++) {
        shares[at] = batch.unknownShare(features[at]);
        if (shares[at] > limits[at]) {
          unknown.add(model.features().get(features[at]));
        }
      }
      synchronized (this) {
        requests[next] = shares;
        next = (next + 1) % WINDOW;
      }
      return unknown;
    }

    /** Updates {@link #reported}. Returns the mean share of each feature that came often enough. */
    Map<String, Double> judge() {
      double[][] recent;
      synchronized (this) {
        recent = requests.clone();
      }
      Map<String, Double> means = new TreeMap<>();
      IntStream.range(0, features.length).forEach(at -> {
        var sent = Arrays.stream(recent).filter(shares -> shares != null)
            .mapToDouble(shares -> shares[at]).filter(Double::isFinite).summaryStatistics();
        String name = model.features().get(features[at]);
        double limit = limits[at] - (reported.remove(name) ? HYSTERESIS : 0);
        if (sent.getCount() >= MIN_REQUESTS) {
          means.put(name, sent.getAverage());
          if (sent.getAverage() > limit) {
            reported.add(name);
          }
        }
      });
      return means;
    }
  }
}
