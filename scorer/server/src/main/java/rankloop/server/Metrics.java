package rankloop.server;

import io.prometheus.metrics.core.metrics.Counter;
import io.prometheus.metrics.core.metrics.Gauge;
import io.prometheus.metrics.core.metrics.Histogram;
import io.prometheus.metrics.core.metrics.Info;
import io.prometheus.metrics.expositionformats.PrometheusTextFormatWriter;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.List;

/** A host's Prometheus metrics. No label takes its value from what a caller sent. */
final class Metrics {
  static final String CONTENT_TYPE = PrometheusTextFormatWriter.CONTENT_TYPE;

  private final PrometheusRegistry registry = new PrometheusRegistry();
  private final Counter requests =
      counter("rankloop_requests_total", "Requests answered.", "path", "status");
  private final Counter rows = counter("rankloop_scored_rows_total", "Rows scored.");
  private final Counter absent = counter("rankloop_absent_features_total",
      "Requests in which no row had this feature of the model.", "feature");
  private final Counter pollFailures =
      counter("rankloop_poll_failures_total", "Polls that could not read the pointer.");
  private final Counter loadFailures =
      counter("rankloop_model_load_failures_total", "Failed attempts to load the live model.");
  private final Counter reportFailures =
      counter("rankloop_report_failures_total", "Reports that could not be written.");
  private final Histogram latency = Histogram.builder()
      .name("rankloop_request_duration_seconds")
      .help("Time from a request's first byte to its answer's last.")
      .labelNames("path")
      .classicOnly()
      .classicUpperBounds(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)
      .withoutExemplars()
      .register(registry);
  private final Gauge lastPoll = Gauge.builder()
      .name("rankloop_last_successful_poll_timestamp_seconds")
      .help("When the pointer was last read; 0 if never.")
      .register(registry);
  private final Info model = Info.builder()
      .name("rankloop_model_info")
      .help("The model being served.")
      .labelNames("version")
      .register(registry);

  void answered(String path, int status, long nanoseconds) {
    requests.labelValues(path, Integer.toString(status)).inc();
    latency.labelValues(path).observe(nanoseconds / 1e9);
  }

  void scored(int count, List<String> absentFeatures) {
    rows.inc(count);
    absentFeatures.forEach(feature -> absent.labelValues(feature).inc());
  }

  void polled() {
    lastPoll.set(System.currentTimeMillis() / 1e3);
  }

  void pollFailed() {
    pollFailures.inc();
  }

  void loadFailed() {
    loadFailures.inc();
  }

  void reportFailed() {
    reportFailures.inc();
  }

  void serving(String version) {
    model.setLabelValues(version);
  }

  byte[] scrape() throws IOException {
    var out = new ByteArrayOutputStream();
    PrometheusTextFormatWriter.create().write(out, registry.scrape());
    return out.toByteArray();
  }

  private Counter counter(String name, String help, String... labels) {
    return Counter.builder()
        .name(name).help(help).labelNames(labels).withoutExemplars().register(registry);
  }
}
