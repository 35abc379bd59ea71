package rankloop.benchmarks;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.Callable;

/**
 * Times ways of scoring by this thread's processor time. They take short turns, so that whatever
 * else the machine does meets each of them alike.
 *
 * <p>It takes the number of rounds, then ways as {@code KIND:MODEL}. For each turn it prints the
 * way, its milliseconds a call and the bytes that a call allocates.
 */
public final class Rounds {
  private static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();
  private static final long TURN_NANOS = 100_000_000;
  private static final int WARMING_ROUNDS = 6;

  // Keeps the compiler from dropping a call.
  private static volatile Object scores;

  private Rounds() {}

  public static void main(String[] arguments) throws Exception {
    Map<String, Callable<?>> ways = new LinkedHashMap<>();
    for (int at = 1; at < arguments.length; at++) {
      String[] parts = arguments[at].split(":");
      ways.put(arguments[at], way(parts[0], parts[1]));
    }
    for (int round = -WARMING_ROUNDS; round < Integer.parseInt(arguments[0]); round++) {
      for (var way : ways.entrySet()) {
        String figures = turn(way.getValue());
        if (round >= 0) {
          System.out.println(way.getKey() + " " + figures);
        }
      }
    }
  }

  private static Callable<?> way(String kind, String model) throws Exception {
    return switch (kind) {
      case "batch" -> new AllLive(model);
      case "catalog" -> new Served(model, false);
      case "catalog_live" -> new Served(model, true);
      case "peer" -> new Peer(model);
      case "peak" -> new Peak();
      default -> throw new IllegalArgumentException("no way of scoring is called " + kind);
    };
  }

  /** The first call brings the way's weights back into the cache, and is not timed. */
  private static String turn(Callable<?> way) throws Exception {
    scores = way.call();
    long bytes = THREADS.getCurrentThreadAllocatedBytes();
    long start = THREADS.getCurrentThreadCpuTime();
    long nanos = 0;
    int calls = 0;
    for (; nanos < TURN_NANOS; calls++) {
      scores = way.call();
      nanos = THREADS.getCurrentThreadCpuTime() - start;
    }
    return nanos / 1e6 / calls + " " + (THREADS.getCurrentThreadAllocatedBytes() - bytes) / calls;
  }
}
