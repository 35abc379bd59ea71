package rankloop.server.status;

import io.prometheus.metrics.core.metrics.Counter;
import io.prometheus.metrics.core.metrics.Gauge;
import io.prometheus.metrics.core.metrics.Histogram;
import io.prometheus.metrics.core.metrics.Info;
import io.prometheus.metrics.expositionformats.PrometheusTextFormatWriter;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.Collection;
import java.util.Map;
import java.util.Objects;

/** A host's Prometheus metrics. No label takes its value from what a caller sent. */
public final class Metrics {
  public static final String CONTENT_TYPE = PrometheusTextFormatWriter.CONTENT_TYPE;

  private final PrometheusRegistry registry = new PrometheusRegistry();
  private final Counter requests =
      counter("rankloop_requests_total", "Requests answered.", "path", "status");
  private final Counter rows = counter("rankloop_scored_rows_total", "Rows scored.");
  private final Counter absent = counter("rankloop_absent_features_total",
      "Requests in which no row had this feature of the model.", "feature");
  private final Counter unreadable = counter("rankloop_unreadable_features_total",
      "Searches in which this numeric feature had text that is no number.", "feature");
  private final Counter pages =
      counter("rankloop_pages_total", "Pages for guests, by how they were ordered.", "treatment");
  private final Counter pollFailures =
      counter("rankloop_poll_failures_total", "Polls that could not read the pointer.");
  private final Counter loadFailures =
      counter("rankloop_model_load_failures_total", "Failed attempts to load a model.");
  private final Counter snapshotFailures =
      counter("rankloop_snapshot_load_failures_total", "Failed attempts to load the snapshot.");
  private final Counter events =
      counter("rankloop_accepted_events_total", "Events that were acknowledged.");
  private final Counter unlogged =
      counter("rankloop_unlogged_searches_total", "Searches that were answered but not logged.");
  private final Counter spoolFailures =
      counter("rankloop_spool_failures_total", "Writes to the spool that failed or were too slow.");
  private final Counter shipped =
      counter("rankloop_shipped_files_total", "Files of events put in the store.");
  private final Counter shippingFailures = counter(
      "rankloop_shipping_failures_total", "Rounds of shipping that failed or were too slow.");
  private final Counter reportFailures =
      counter("rankloop_report_failures_total", "Reports that could not be written.");
  private final Counter historyFailures = counter(
      "rankloop_history_failures_total", "Reads and writes of a guest's history that were lost.");
  private final Counter priceFallbacks = counter(
      "rankloop_price_fallbacks_total", "Searches for which the price table was missing or stale.");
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
  private final Gauge lastShipping = Gauge.builder()
      .name("rankloop_last_successful_shipping_timestamp_seconds")
      .help("When all that was spooled had last been shipped; 0 if never.")
      .register(registry);
  private final Gauge unknownValues = Gauge.builder()
      .name("rankloop_unknown_values_ratio")
      .help("The share of a categorical feature's recent values that the model does not know.")
      .labelNames("feature")
      .register(registry);
  private final Info snapshot = Info.builder()
      .name("rankloop_snapshot_info")
      .help("The snapshot being served.")
      .labelNames("version")
      .register(registry);
  private final Info model = Info.builder()
      .name("rankloop_model_info")
      .help("The model being served.")
      .labelNames("version")
      .register(registry);

  public void answered(String path, int status, long nanoseconds) {
    requests.labelValues(path, Integer.toString(status)).inc();
    latency.labelValues(path).observe(nanoseconds / 1e9);
  }

  public void scored(int count, Collection<String> absentFeatures) {
    rows.inc(count);
    absentFeatures.forEach(feature -> absent.labelValues(feature).inc());
  }

  public void unreadable(Collection<String> features) {
    features.forEach(feature -> unreadable.labelValues(feature).inc());
  }

  public void showed(String treatment) {
    pages.labelValues(treatment).inc();
  }

  /** Takes the share for each feature that has one, and forgets those of the others. */
  public synchronized void unknownValues(Map<String, Double> shares) {
    unknownValues.clear();
    shares.forEach((feature, share) -> unknownValues.labelValues(feature).set(share));
  }

  public void polled() {
    lastPoll.set(System.currentTimeMillis() / 1e3);
  }

  public void pollFailed() {
    pollFailures.inc();
  }

  public void modelFailed() {
    loadFailures.inc();
  }

  public void snapshotFailed() {
    snapshotFailures.inc();
  }

  public void accepted(int count) {
    events.inc(count);
  }

  public void searchNotLogged() {
    unlogged.inc();
  }

  public void spoolFailed() {
    spoolFailures.inc();
  }

  public void shippedFile() {
    shipped.inc();
  }

  public void shippedAll() {
    lastShipping.set(System.currentTimeMillis() / 1e3);
  }

  public void shippingFailed() {
    shippingFailures.inc();
  }

  public void reportFailed() {
    reportFailures.inc();
  }

  public void historyFailed() {
    historyFailures.inc();
  }

  public void pricesFellBack() {
    priceFallbacks.inc();
  }

  public void serving(ServedVersions versions) {
    model.setLabelValues(Objects.requireNonNullElse(versions.model(), "engine"));
    if (versions.snapshot() != null) {
      snapshot.setLabelValues(versions.snapshot());
    }
  }

  public synchronized byte[] scrape() throws IOException {
    var out = new ByteArrayOutputStream();
    PrometheusTextFormatWriter.create().write(out, registry.scrape());
    return out.toByteArray();
  }

  private Counter counter(String name, String help, String... labels) {
    return Counter.builder()
        .name(name).help(help).labelNames(labels).withoutExemplars().register(registry);
  }
}
