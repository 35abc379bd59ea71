package rankloop.server;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import rankloop.proto.Snapshot;
import rankloop.server.errors.Failure;
import rankloop.server.listings.SearchSettings;

/** Starts hosts named "h1", in this JVM or their own, and stops them after the test. */
public final class Hosts implements AutoCloseable {
  private static final Pattern LISTENING = Pattern.compile("(?m)^listening on (\\S+)\n");

  private final Path folder;
  private final List<Host> hosts = new ArrayList<>();
  private final List<Process> processes = new ArrayList<>();
  private List<String> launcher = List.of();

  public Hosts(Path folder) {
    this.folder = folder;
  }

  public static SearchSettings defaults() {
    return ConfigFile.defaults().search();
  }

  /** Returns a host that is ready for /rank, with this config. */
  public Client configured(Registry registry, String toml, String... more) throws Exception {
    Path config = Files.writeString(folder.resolve("rankloop.toml"), toml);
    Client client = start(registry, Map.of(),
        Stream.concat(Stream.of("--config=" + config), Stream.of(more)).toArray(String[]::new));
    Client.await(() -> client.get("/ready").statusCode() == 200);
    return client;
  }

  public Path cache() {
    return folder.resolve("cache");
  }

  public Path spool() {
    return folder.resolve("spool");
  }

  public Client start(Registry registry, Map<String, String> environment, String... more)
      throws Failure {
    var flags = ServeCommand.parse(flags(registry.root().toString(), more));
    Host host = Host.start(Settings.resolve(flags, environment), () -> { });
    hosts.add(host);
    return new Client(host.url());
  }

  public Client start(Registry registry) throws Failure {
    return start(registry, Map.of());
  }

  /** Publishes the snapshot, and returns a host that serves it. */
  public Client serve(Registry registry, Snapshot.Builder snapshot, String... more)
      throws Exception {
    registry.publish(snapshot);
    Client client = start(registry, Map.of(), more);
    client.awaitHealth("snapshot", snapshot.getVersion());
    return client;
  }

  /** Puts a command before that of each later process. */
  public void launchWith(String... command) {
    launcher = List.of(command);
  }

  /** Runs a command of the jar, with no environment but the one given. */
  public Process run(Map<String, String> environment, List<String> arguments) throws IOException {
    var command = new ArrayList<>(List.of(
        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
        "-XX:TieredStopAtLevel=1", "-cp", System.getProperty("java.class.path"),
        Main.class.getName()));
    command.addAll(0, launcher);
    command.addAll(arguments);
    var builder = new ProcessBuilder(command)
        .directory(folder.toFile()).redirectError(folder.resolve("log").toFile());
    builder.environment().clear();
    builder.environment().put("HOME", folder.toString());
    builder.environment().putAll(environment);
    processes.add(builder.start());
    return last();
  }

  public Client spawn(String store, Map<String, String> environment, String... more)
      throws Exception {
    var arguments = new ArrayList<>(List.of("serve"));
    arguments.addAll(flags(store, more));
    run(environment, arguments);
    Client.await(() -> !last().isAlive() || LISTENING.matcher(log()).find());
    Matcher line = LISTENING.matcher(log());
    if (!line.find()) {
      throw new AssertionError(log());
    }
    return new Client(line.group(1));
  }

  public Process last() {
    return processes.get(processes.size() - 1);
  }

  /** Returns what the last process wrote to standard error. */
  public String log() throws IOException {
    return Files.readString(folder.resolve("log"));
  }

  @Override
  public void close() {
    hosts.forEach(Host::close);
    hosts.clear();
    processes.forEach(process -> process.destroyForcibly().onExit().join());
  }

  private List<String> flags(String store, String... more) {
    return Stream.concat(Stream.of("--store", store, "--port", "0", "--poll-seconds", "0.02",
        "--cache", cache().toString(), "--spool", spool().toString(), "--id", "h1"),
        Stream.of(more)).toList();
  }
}
