package rankloop.server.http;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.server.handler.GracefulHandler;
import org.eclipse.jetty.util.Callback;
import org.eclipse.jetty.util.HostPort;
import org.eclipse.jetty.util.component.LifeCycle;
import rankloop.server.errors.Failure;
import rankloop.server.http.AccessCheck.BearerToken;
import rankloop.server.status.Metrics;

/** Jetty, set up for a host: a bounded queue, errors as JSON, and a stop that loses no request. */
public final class WebServer {
  private static final int MAX_ACTIVE = 32;
  private static final int MAX_FLUSHES = 4;
  private static final Duration MAX_WAIT = Duration.ofSeconds(5);
  private static final Duration STOP_TIMEOUT = Duration.ofSeconds(20);
  private static final int ACCEPT_BACKLOG = 1024;
  // Jetty's own 8 KiB would take ten reads for the body of a usual /rank.
  private static final int READ_BYTES = 64 << 10;

  private final Server server = new Server();
  private final GracefulHandler inFlight = new GracefulHandler();
  private final ServerConnector connector;

  /**
   * Binds the address, so that the port is known before anything is served.
   *
   * @param idle how long an unused connection stays open; a load balancer must close it first, or
   *     it may send a request down one that is being closed
   */
  public WebServer(InetSocketAddress address, Duration idle) throws Failure {
    var http = new HttpConfiguration();
    http.setSendServerVersion(false);
    http.setInputBufferSize(READ_BYTES);
    http.setIdleTimeout(Exchange.MAX_BODY_TIME.toMillis());
    // Else a header may be swapped for an earlier one that differs in case, such as a token.
    http.setHeaderCacheCaseSensitive(true);
    connector = new ServerConnector(server, new HttpConnectionFactory(http));
    connector.setHost(address.getAddress().getHostAddress());
    connector.setPort(address.getPort());
    connector.setAcceptQueueSize(ACCEPT_BACKLOG);
    connector.setIdleTimeout(idle.toMillis());
    connector.setShutdownIdleTimeout(STOP_TIMEOUT.toMillis());
    server.addConnector(connector);
    try {
      connector.open();
    } catch (IOException e) {
      throw new Failure(Failure.OTHER, "cannot listen on " + authority(address.getPort()) + ": "
          + Failure.describe(e.getCause() == null ? e : e.getCause())
          + ". Choose another --port or --host.");
    }
  }

  public int port() {
    return connector.getLocalPort();
  }

  public String url() {
    return "http://" + authority(port());
  }

  public void start(Api api, Optional<BearerToken> token, Metrics metrics) {
    inFlight.setHandler(new AccessCheck(token, Api.METHODS, dispatcher(api)));
    server.setHandler(inFlight);
    server.setErrorHandler(WebServer::answerForJetty);
    server.setRequestLog((request, response) -> metrics.answered(
        pathLabel(request), response.getStatus(), System.nanoTime() - request.getBeginNanoTime()));
    LifeCycle.start(server);
  }

  /** Jetty's own graceful stop would also wait for idle connections, which callers keep open. */
  public void stop() {
    connector.shutdown();
    inFlight.shutdown()
        .completeOnTimeout(null, STOP_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS)
        .join();
    LifeCycle.stop(server);
  }

  /** Each job has its own slots, so a slow disk or store takes none from a search or a probe. */
  private Handler dispatcher(Api api) {
    Bulkhead scoring = bulkhead(MAX_ACTIVE);
    Bulkhead probes = bulkhead(Integer.MAX_VALUE);
    Map<String, Bulkhead> others = Map.of(Api.EVENTS, bulkhead(MAX_ACTIVE),
        Api.FLUSH, bulkhead(MAX_FLUSHES), Api.HEALTH, probes, Api.READY, probes,
        Api.METRICS, probes);
    return new Handler.Abstract() {
      @Override
      public boolean handle(Request request, Response response, Callback callback) {
        Bulkhead bulkhead = others.getOrDefault(Request.getPathInContext(request), scoring);
        new Exchange(api, bulkhead, request, response, callback).start();
        return true;
      }
    };
  }

  private Bulkhead bulkhead(int slots) {
    return new Bulkhead(slots, MAX_WAIT, server.getThreadPool(), server.getScheduler());
  }

  /** Words the errors that Jetty raises itself, with nothing of the request or a stack in them. */
  private static boolean answerForJetty(Request request, Response response, Callback callback) {
    int status = response.getStatus();
    Reply.sendError(response, status, HttpStatus.getMessage(status), callback);
    return true;
  }

  private static String pathLabel(Request request) {
    String path = request.getHttpURI().getCanonicalPath();
    return path != null && Api.METHODS.containsKey(Api.route(path)) ? Api.route(path) : "other";
  }

  private String authority(int port) {
    return HostPort.normalizeHost(connector.getHost()) + ":" + port;
  }
}
