package rankloop.server;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.UnknownHostException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import rankloop.scorer.Sha256;
import rankloop.server.errors.Failure;
import rankloop.server.guesthistory.ErasurePoller;
import rankloop.server.http.AccessCheck.BearerToken;
import rankloop.server.http.HostClock;
import rankloop.server.listings.SearchSettings;
import rankloop.server.store.Layout;

/**
 * All that a host is told, checked and merged from flags, the config and the environment.
 *
 * @param store an absolute path, or an {@code s3://} URL with no final slash
 */
record Settings(
    String store,
    InetSocketAddress address,
    Duration poll,
    Path cache,
    Path spool,
    Duration ship,
    HostClock clock,
    Optional<String> id,
    Optional<BearerToken> token,
    Optional<String> defaultRegion,
    Optional<URI> redis,
    Duration redisTimeout,
    String erasureSecret,
    Duration idle,
    SearchSettings search) {

  private static final double MIN_SECONDS = 0.001;

  static Settings resolve(ServeCommand flags, Map<String, String> environment) throws Failure {
    ConfigFile config = config(flags, environment);
    String store = location(flags.store != null ? flags.store : config.store());

    int port = requireNonNullElse(flags.port, config.port());
    check(port >= 0 && port <= 65_535, "port: expected 0 to 65535, found " + port);
    check(flags.id == null || Layout.isSafeName(flags.id),
        "--id: expected " + Layout.SAFE_NAME_RULE);

    String host = requireNonNullElse(flags.host, config.host());
    InetAddress address = address(host);
    Optional<BearerToken> token = variable(environment, "RANKLOOP_TOKEN").map(BearerToken::new);
    check(address.isLoopbackAddress() || token.isPresent(), host + " is not a loopback address, so"
        + " the host needs a token. Set RANKLOOP_TOKEN to a long random secret.");

    return new Settings(
        store,
        new InetSocketAddress(address, port),
        interval("poll", requireNonNullElse(flags.pollSeconds, config.pollSeconds())),
        requireNonNullElse(flags.cache, folder(store, environment, "XDG_CACHE_HOME", ".cache")),
        requireNonNullElse(
            flags.spool, folder(store, environment, "XDG_STATE_HOME", ".local/state")),
        interval("ship", requireNonNullElse(flags.shipSeconds, config.shipSeconds())),
        new HostClock(flags.simulatedClock),
        Optional.ofNullable(flags.id),
        token,
        variable(environment, "AWS_DEFAULT_REGION"),
        redis(variable(environment, "RANKLOOP_REDIS")),
        interval("Redis timeout",
            requireNonNullElse(flags.redisTimeoutSeconds, config.redisTimeoutSeconds())),
        environment.getOrDefault(ErasurePoller.SECRET, ""),
        interval("idle", requireNonNullElse(flags.idleSeconds, config.idleSeconds())),
        config.search());
  }

  /** Returns a short name for the store, which is the same on all its hosts. */
  static String site(String store) {
    return Sha256.hex(store.getBytes(UTF_8)).substring(0, 16);
  }

  /** The address may hold a password, so no message repeats it. */
  private static Optional<URI> redis(Optional<String> address) throws Failure {
    String expected = "RANKLOOP_REDIS: expected redis://[[USER]:PASSWORD@]HOST:PORT[/DATABASE], or"
        + " the same with rediss://";
    try {
      Optional<URI> uri = address.map(String::strip).map(URI::create);
      check(uri.isEmpty() || uri.get().getPort() != -1
          && uri.get().toString().matches("rediss?://([^:@/]*:[^@/]+@)?[^@/]+(/\\d{0,5})?"),
          expected);
      return uri;
    } catch (IllegalArgumentException e) {
      throw new Failure(Failure.WRONG_CALL, expected);
    }
  }

  private static ConfigFile config(ServeCommand flags, Map<String, String> environment)
      throws Failure {
    if (flags.config != null) {
      return ConfigFile.read(flags.config);
    }
    if (flags.store != null) {
      return ConfigFile.defaults();
    }
    return ConfigFile.read(
        Path.of(variable(environment, "RANKLOOP_CONFIG").orElse("rankloop.toml")));
  }

  private static String location(String store) throws Failure {
    check(store != null && !store.isEmpty(), "no store: set `store` in the config or give --store");
    if (!store.contains("://")) {
      return Path.of(store).toAbsolutePath().normalize().toString();
    }
    check(store.matches("s3://[\\w.-]+(/.*)?"), "store: expected a folder or s3://bucket/prefix");
    return store.replaceAll("/+$", "");
  }

  private static InetAddress address(String host) throws Failure {
    try {
      return InetAddress.getByName(host);
    } catch (UnknownHostException e) {
      throw new Failure(Failure.WRONG_CALL, "host: " + host + " is not a known name or address");
    }
  }

  private static Duration interval(String name, double seconds) throws Failure {
    check(Double.isFinite(seconds) && seconds >= MIN_SECONDS,
        name + " seconds: expected at least " + MIN_SECONDS + ", found " + seconds);
    return Duration.ofNanos((long) (seconds * 1e9));
  }

  /** Returns this store's own folder in one of the user's base directories. */
  private static Path folder(
      String store, Map<String, String> environment, String variable, String inHome) {
    String home = variable(environment, "HOME").orElse(System.getProperty("user.home"));
    Path base = variable(environment, variable).map(Path::of).orElse(Path.of(home, inHome));
    return base.resolve("rankloop").resolve(site(store));
  }

  private static Optional<String> variable(Map<String, String> environment, String name) {
    return Optional.ofNullable(environment.get(name)).filter(value -> !value.isBlank());
  }

  private static void check(boolean holds, String message) throws Failure {
    if (!holds) {
      throw new Failure(Failure.WRONG_CALL, message);
    }
  }
}
