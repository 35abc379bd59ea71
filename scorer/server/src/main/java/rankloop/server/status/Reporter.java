package rankloop.server.status;

import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import rankloop.records.HostReport;
import rankloop.server.errors.Failure;
import rankloop.server.store.Layout;
import rankloop.server.store.Records;
import rankloop.server.store.Store;

/** Keeps the host's report in the store, on a thread of its own so that nothing waits for it. */
public final class Reporter {
  public static final Duration HEARTBEAT = Duration.ofSeconds(60);

  private static final Logger LOG = LoggerFactory.getLogger(Reporter.class);
  private static final int HEARTBEATS_TO_EXPIRY = 3;
  private static final Duration STOP_TIMEOUT = Duration.ofSeconds(5);

  private final Store store;
  private final String id;
  private final String key;
  private final Duration heartbeat;
  private final Metrics metrics;
  private final Thread thread = new Thread(this::run, "report");
  private final Semaphore news = new Semaphore(0);
  private final List<HealthIndicator> indicators = new CopyOnWriteArrayList<>();
  private volatile ServedVersions state = new ServedVersions(null, null, null);
  private volatile String redisPrefix;
  private volatile boolean stopping;
  private boolean failing;

  public Reporter(Store store, String id, Duration heartbeat, Metrics metrics) {
    this.store = store;
    this.id = id;
    this.key = Layout.hostReport(id);
    this.heartbeat = heartbeat;
    this.metrics = metrics;
  }

  public void start() {
    thread.setDaemon(true);
    thread.start();
  }

  /**
   * Returns a place for one part's problem in the report's error.
   *
   * @param advice the next step, which is logged with the problem
   * @param recovery what is logged when the problem ends
   */
  public HealthIndicator newIndicator(String advice, String recovery) {
    var health = new HealthIndicator(advice, recovery, news::release);
    indicators.add(health);
    return health;
  }

  /** Tells {@code erase} that there is a Redis to clear, and how this host's keys begin. */
  public void usesRedis(String prefix) {
    redisPrefix = prefix;
  }

  /** Has the state written at once if it is new. */
  public synchronized void update(ServedVersions next) {
    if (!next.equals(state)) {
      state = next;
      news.release();
    }
  }

  /** Deletes the report. If the store hangs it gives up, and the report expires instead. */
  public void stop() throws InterruptedException {
    stopping = true;
    news.release();
    thread.join(STOP_TIMEOUT.toMillis());
  }

  private void run() {
    try {
      while (!stopping) {
        write();
        news.tryAcquire(heartbeat.toNanos(), TimeUnit.NANOSECONDS);
        news.drainPermits();
      }
      // Deleting on this thread means that no late write can bring the report back.
      store.delete(key);
    } catch (IOException | InterruptedException e) {
      LOG.warn("cannot delete the report, which will expire: {}", Failure.describe(e));
    }
  }

  private void write() {
    ServedVersions current = state;
    String error = indicators.stream()
        .map(HealthIndicator::problem).filter(Objects::nonNull).collect(Collectors.joining("; "));
    Instant now = Instant.now().truncatedTo(ChronoUnit.SECONDS);
    HostReport report = new HostReport()
        .withHost(id)
        .withModel(current.model())
        .withError(error.isEmpty() ? null : error)
        .withSnapshot(current.snapshot())
        .withExperiment(current.experiment())
        .withRedisPrefix(redisPrefix)
        .withReportedAt(now.toString())
        .withExpiresAt(now.plus(heartbeat.multipliedBy(HEARTBEATS_TO_EXPIRY)).toString());
    try {
      store.write(key, Records.toBytes(report));
      failing = false;
    } catch (IOException | RuntimeException e) {
      metrics.reportFailed();
      if (!failing) {
        LOG.warn("cannot report to the store: {}. Serving goes on.", Failure.describe(e));
      }
      failing = true;
    }
  }
}
