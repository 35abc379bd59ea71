package rankloop.server.events;

import com.google.common.util.concurrent.ThreadFactoryBuilder;
import com.google.common.util.concurrent.Uninterruptibles;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.ReentrantLock;
import rankloop.server.errors.Failure;
import rankloop.server.status.HealthIndicator;
import rankloop.server.status.Metrics;
import rankloop.server.status.Reporter;

/**
 * Events on the host's own disk. A search is written before it is answered, so it outlives a killed
 * process. It writes itself if nothing is in its way. All else queues for one thread, so a disk
 * that hangs holds one caller at most. Another thread syncs, so that many events share one fsync,
 * which no search waits for.
 */
public final class Spool {
  public static final int MAX_QUEUED_BYTES = 32 << 20;

  // For a longer line, extract would refuse the whole file.
  private static final int MAX_SEARCH_BYTES = 16 << 20;
  private static final long SEGMENT_BYTES = 64 << 20;
  private static final Duration PATIENCE = Duration.ofSeconds(5);
  private static final Duration SEARCH_PATIENCE = Duration.ofSeconds(1);
  // A disk that fails on and off is one fault, not one for each search.
  private static final Duration CALM = Duration.ofSeconds(2);
  private static final String TOO_SLOW = "the disk is too slow";

  private final Path folder;
  private final Metrics metrics;
  private final HealthIndicator health;
  private final BlockingQueue<Entry> queue = new LinkedBlockingQueue<>();
  // Each has its own room in the queue, so that a flood of events costs no search its log line.
  private final Semaphore searchRoom = new Semaphore(MAX_QUEUED_BYTES);
  private final Semaphore eventRoom = new Semaphore(MAX_QUEUED_BYTES / 2);
  private final Queue<Segment> finished = new ConcurrentLinkedQueue<>();
  private final ThreadPoolExecutor syncs =
      new ThreadPoolExecutor(0, 1, 1, TimeUnit.MINUTES, new LinkedBlockingQueue<>(),
          new ThreadFactoryBuilder().setDaemon(true).setNameFormat("spool-sync").build());
  private volatile long lastFailure;
  // While a write is known to hang, no further search waits for it.
  private volatile boolean stalled;
  private final ReentrantLock writing = new ReentrantLock();
  // Guarded by writing.
  private Segment current;
  private Runnable wakeShipper;

  private enum Task { SEARCH, EVENTS, FINISH, STOP }

  private record Entry(Task task, byte[] lines, CompletableFuture<Void> done) {
    Entry(Task task, byte[] lines) {
      this(task, lines, new CompletableFuture<>());
    }
  }

  public Spool(Path folder, Metrics metrics, Reporter reporter) {
    this.folder = folder;
    this.metrics = metrics;
    health = reporter.newIndicator("Searches go on, unlogged, and /events answers 503. Free that"
        + " disk or give another --spool.", "the spool takes events again");
  }

  /** Logs a search, and tells whether it is surely written. It never fails. */
  public boolean offerSearch(byte[] line) {
    if (line.length > MAX_SEARCH_BYTES) {
      metrics.searchNotLogged();
      return false;
    }
    if (!searchRoom.tryAcquire(line.length)) {
      metrics.searchNotLogged();
      fail(TOO_SLOW);
      return false;
    }
    var entry = new Entry(Task.SEARCH, line);
    if (!writesAtOnce(entry)) {
      queue.add(entry);
    }
    try {
      Uninterruptibles.getUninterruptibly(entry.done(), stalled ? Duration.ZERO : SEARCH_PATIENCE);
      return true;
    } catch (TimeoutException e) {
      stalled = !entry.done().isDone();
      return false;
    } catch (ExecutionException e) {
      return false;
    }
  }

  /** Returns once the lines are on the disk. */
  public void commit(byte[] lines) throws IOException {
    if (!eventRoom.tryAcquire(lines.length)) {
      fail(TOO_SLOW);
      throw new IOException(TOO_SLOW);
    }
    await(new Entry(Task.EVENTS, lines));
  }

  void start(Runnable whenWorthShipping) {
    wakeShipper = whenWorthShipping;
    var thread = new Thread(this::run, "spool");
    thread.setDaemon(true);
    thread.start();
  }

  public Path folder() {
    return folder;
  }

  /** Returns the segments that wait to be shipped, oldest first. The shipper takes them out. */
  Queue<Segment> finished() {
    return finished;
  }

  /** Writes what is queued, and finishes the segment. */
  void finish() throws IOException {
    await(new Entry(Task.FINISH, new byte[0]));
  }

  /** Like {@link #finish}, and ends the thread. */
  void stop() throws IOException {
    await(new Entry(Task.STOP, new byte[0]));
  }

  /** Waking the writing thread and waiting for it would cost more than the write. */
  private boolean writesAtOnce(Entry search) {
    if (health.problem() != null || !writing.tryLock()) {
      return false;
    }
    try {
      boolean open = current != null && queue.isEmpty();
      if (open) {
        handle(List.of(search));
      }
      return open;
    } finally {
      writing.unlock();
    }
  }

  private void await(Entry entry) throws IOException {
    queue.add(entry);
    try {
      entry.done().get(PATIENCE.toNanos(), TimeUnit.NANOSECONDS);
    } catch (ExecutionException e) {
      throw new IOException(Failure.describe(e.getCause()), e);
    } catch (TimeoutException e) {
      fail(TOO_SLOW);
      throw new IOException(TOO_SLOW, e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IOException("the host is stopping", e);
    }
  }

  private void run() {
    List<Entry> group = new ArrayList<>();
    while (!has(group, Task.STOP)) {
      group.clear();
      try {
        group.add(queue.take());
      } catch (InterruptedException e) {
        return;
      }
      queue.drainTo(group);
      writing.lock();
      try {
        handle(List.copyOf(group));
      } finally {
        writing.unlock();
      }
    }
  }

  private void handle(List<Entry> group) {
    write(group.stream().filter(entry -> entry.lines().length > 0).toList());
    stalled = false;
    Segment segment = current;
    long end = segment == null ? 0 : segment.length();
    boolean last = end >= SEGMENT_BYTES || has(group, Task.FINISH) || has(group, Task.STOP);
    if (last || has(group, Task.EVENTS)) {
      syncs.execute(() -> settle(segment, end, group, last));
      current = last ? null : segment;
    }
    group.stream().filter(entry -> entry.task() == Task.SEARCH)
        .forEach(entry -> entry.done().complete(null));
  }

  /** Answers those who wait for more than a write. The segment is null if none is begun. */
  private void settle(Segment segment, long end, List<Entry> group, boolean last) {
    try {
      if (segment != null && has(group, Task.EVENTS)) {
        segment.sync(end);
      }
    } catch (IOException e) {
      fail(Failure.describe(e));
      group.stream().filter(entry -> entry.task() == Task.EVENTS)
          .forEach(entry -> entry.done().completeExceptionally(e));
    }
    if (segment != null && last) {
      finished.add(segment);
    }
    group.forEach(entry -> entry.done().complete(null));
    if (end >= SEGMENT_BYTES) {
      wakeShipper.run();
    }
  }

  private void write(List<Entry> group) {
    if (group.isEmpty()) {
      return;
    }
    try {
      if (current == null) {
        current = Segment.create(folder);
      }
      current.append(group.stream().map(Entry::lines).toList());
      if (health.problem() != null && System.nanoTime() - lastFailure > CALM.toNanos()
          && syncs.getActiveCount() == 0) {
        health.set(null);
      }
    } catch (IOException | RuntimeException | OutOfMemoryError e) {
      if (health.problem() == null) {
        // Shipping frees the disk.
        wakeShipper.run();
      }
      fail(Failure.describe(e));
      group.stream().filter(entry -> entry.task() == Task.SEARCH)
          .forEach(entry -> metrics.searchNotLogged());
      group.forEach(entry -> entry.done().completeExceptionally(e));
    } finally {
      group.forEach(entry ->
          (entry.task() == Task.SEARCH ? searchRoom : eventRoom).release(entry.lines().length));
    }
  }

  private void fail(String cause) {
    lastFailure = System.nanoTime();
    metrics.spoolFailed();
    health.begin("cannot write events to " + folder + ": " + cause);
  }

  private static boolean has(List<Entry> group, Task task) {
    return group.stream().anyMatch(entry -> entry.task() == task);
  }
}
