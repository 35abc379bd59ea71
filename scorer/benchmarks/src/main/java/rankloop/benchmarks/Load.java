package rankloop.benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;
import java.util.stream.LongStream;

/**
 * Sends searches to a host on loopback at a fixed rate. A request's latency runs from when it was
 * due, so a stall counts against every request that it holds up.
 *
 * <p>It takes the port and a file of bodies, one a line. Each line of input is a new rate, which
 * ends the last run: that is answered with its latencies in microseconds, where -1 is a failure.
 */
public final class Load {
  private static final int CONNECTIONS = 64;
  private static final long LONGEST_RUN_NANOS = 900_000_000_000L;

  private final List<Thread> threads = new ArrayList<>();
  private final List<LongStream.Builder> latencies = new ArrayList<>();
  private final AtomicLong tickets = new AtomicLong();
  private final long start = System.nanoTime();
  private volatile boolean stopped;

  private Load(List<Connection> connections, List<byte[]> requests, double rate) {
    for (Connection connection : rate > 0 ? connections : List.<Connection>of()) {
      LongStream.Builder own = LongStream.builder();
      latencies.add(own);
      threads.add(new Thread(() -> send(connection, requests, rate, own)));
    }
    threads.forEach(Thread::start);
  }

  public static void main(String[] arguments) throws IOException, InterruptedException {
    List<byte[]> requests =
        Files.readAllLines(Path.of(arguments[1])).stream().map(Connection::search).toList();
    List<Connection> connections = new ArrayList<>();
    while (connections.size() < CONNECTIONS) {
      connections.add(new Connection(Integer.parseInt(arguments[0])));
    }
    var commands = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    var run = new Load(connections, requests, 0);
    for (String rate = commands.readLine(); rate != null; rate = commands.readLine()) {
      System.out.println(run.stop());
      run = new Load(connections, requests, Double.parseDouble(rate));
    }
    run.stop();
  }

  private void send(
      Connection connection, List<byte[]> requests, double rate, LongStream.Builder micros) {
    while (!stopped && System.nanoTime() - start < LONGEST_RUN_NANOS) {
      long ticket = tickets.getAndIncrement();
      long due = start + (long) (ticket * 1e9 / rate);
      while (System.nanoTime() < due) {
        LockSupport.parkNanos(due - System.nanoTime());
      }
      boolean answered = connection.exchange(requests.get((int) (ticket % requests.size())));
      micros.add(answered ? (System.nanoTime() - due) / 1000 : -1);
    }
  }

  private String stop() throws InterruptedException {
    stopped = true;
    for (Thread thread : threads) {
      thread.join();
    }
    return latencies.stream().flatMapToLong(LongStream.Builder::build).mapToObj(Long::toString)
        .collect(Collectors.joining(" "));
  }
}
