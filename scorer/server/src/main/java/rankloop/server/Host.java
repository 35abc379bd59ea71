package rankloop.server;

import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.file.Path;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import rankloop.server.errors.Failure;
import rankloop.server.events.Shipper;
import rankloop.server.events.Spool;
import rankloop.server.guesthistory.ErasurePoller;
import rankloop.server.guesthistory.GuestHistories;
import rankloop.server.http.Api;
import rankloop.server.http.WebServer;
import rankloop.server.prices.PricePoller;
import rankloop.server.registry.OwnCopy;
import rankloop.server.registry.RegistryPoller;
import rankloop.server.status.Metrics;
import rankloop.server.status.Reporter;
import rankloop.server.status.UnknownValues;
import rankloop.server.store.FolderStore;
import rankloop.server.store.S3Store;
import rankloop.server.store.Store;

/** A running host: it serves, polls the registry, ships events and reports. */
final class Host implements AutoCloseable {
  // How long a starting host waits for a file before it serves its own copy meanwhile.
  private static final Executor AFTER_PATIENCE =
      CompletableFuture.delayedExecutor(5, TimeUnit.SECONDS);
  private static final int MAX_HOSTNAME = 100;

  private final WebServer web;
  private final Shipper shipper;
  private final Reporter reporter;
  private final GuestHistories histories;
  private final ScheduledExecutorService polling = Executors.newSingleThreadScheduledExecutor();

  private Host(WebServer web, Shipper shipper, Reporter reporter, GuestHistories histories) {
    this.web = web;
    this.shipper = shipper;
    this.reporter = reporter;
    this.histories = histories;
  }

  static Host start(Settings settings, Runnable afterPoll) throws Failure {
    var ownCopy = new OwnCopy(settings.cache());
    Store store = settings.store().startsWith(S3Store.SCHEME)
        ? new S3Store(settings.store(), settings.defaultRegion())
        : folder(Path.of(settings.store()), ownCopy);
    var metrics = new Metrics();
    var web = new WebServer(settings.address(), settings.idle());
    String id = settings.id().orElseGet(() -> hostname() + "-" + web.port());
    var reporter = new Reporter(store, id, Reporter.HEARTBEAT, metrics);
    var poller =
        new RegistryPoller(store, settings.search(), ownCopy, AFTER_PATIENCE, metrics, reporter);
    var spool = new Spool(settings.spool(), metrics, reporter);
    var shipper =
        new Shipper(spool, store, poller::requireStore, Shipper.PATIENCE, metrics, reporter);

    var histories = new GuestHistories(settings.redis(), settings.redisTimeout(),
        Settings.site(settings.store()), metrics, reporter);
    var erasures = new ErasurePoller(store, () -> poller.serving().history() != null,
        settings.erasureSecret(), histories, reporter);
    var prices = new PricePoller(store, () -> poller.serving().takesPrices(), reporter);
    var unknown = new UnknownValues(metrics, reporter);

    var host = new Host(web, shipper, reporter, histories);
    shipper.start(settings.ship());
    var api = new Api(poller::serving, prices::table, histories, spool, shipper, settings.clock(),
        metrics, unknown);
    web.start(api, settings.token(), metrics);
    reporter.start();
    host.polling.scheduleWithFixedDelay(() -> {
      poller.poll();
      prices.poll();
      erasures.poll();
      unknown.report(poller.serving().model());
      afterPoll.run();
    }, 0, settings.poll().toNanos(), TimeUnit.NANOSECONDS);
    return host;
  }

  String url() {
    return web.url();
  }

  /** Stops accepting, finishes the requests in flight, ships, and deletes the report. */
  @Override
  public void close() {
    polling.shutdown();
    web.stop();
    histories.close();
    shipper.stop();
    try {
      reporter.stop();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  /** On a site's first day the host is the first to write. Later, an absent folder is a fault. */
  private static Store folder(Path root, OwnCopy ownCopy) {
    if (!ownCopy.exists()) {
      // If this fails, each poll says that the folder does not exist.
      root.toFile().mkdirs();
    }
    return new FolderStore(root);
  }

  private static String hostname() {
    try {
      String name = InetAddress.getLocalHost().getHostName().replaceAll("^\\.|[^\\w.-]", "-");
      return name.substring(0, Math.min(name.length(), MAX_HOSTNAME));
    } catch (UnknownHostException e) {
      // Java tells a machine's name only if that name resolves, and ids must not collide.
      return UUID.randomUUID().toString();
    }
  }
}
