package rankloop.server;

import com.sun.management.GarbageCollectionNotificationInfo;
import com.sun.management.HotSpotDiagnosticMXBean;
import com.sun.management.VMOption;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.Set;
import javax.management.Notification;
import javax.management.NotificationEmitter;
import javax.management.openmbean.CompositeData;
import org.slf4j.LoggerFactory;
import rankloop.server.errors.Failure;

/**
 * Gives back the memory that a swap or a rush made Java take.
 *
 * <p>G1 grows the heap rather than collect, both to place a swap's large arrays and to pause less
 * often. It shrinks it only after a concurrent collection, which a grown heap seldom needs, and
 * {@code System.gc} would stop every search. So when the heap has grown, this turns on G1's
 * periodic collection, which is concurrent, until one has begun. A running JVM can change these
 * options, so a bare {@code java -jar} needs no flag.
 */
final class HeapShrinker {
  private static final String INTERVAL = "G1PeriodicGCInterval";
  private static final String SOON_MILLIS = "100";
  private static final String NEVER = "0";
  // A collection that had to wait for zlib to let go of an array is reported under the second.
  private static final Set<String> PERIODIC =
      Set.of("G1 Periodic Collection", "GCLocker Initiated GC");
  private static final String MOST_FREE = "MaxHeapFreeRatio";
  // Java's own 70 leaves over three times what is in use. With 55 or less, that would fill more
  // than the 45% at which G1 marks the whole heap again, after every collection.
  private static final String MOST_FREE_PERCENT = "60";
  // Squeezing a small host's heap would save little, and make it collect all the time.
  private static final long SMALL_BYTES = 512 << 20;

  private final HotSpotDiagnosticMXBean jvm =
      ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
  private long lastSize;

  private HeapShrinker() {}

  /** Returns what one thread should run now and then. An option that the user gave stands. */
  static Runnable shrinker() {
    try {
      return new HeapShrinker().prepare();
    } catch (RuntimeException | LinkageError e) {
      LoggerFactory.getLogger(HeapShrinker.class).warn(
          "this JVM cannot be asked to shrink its heap: {}. Bound it with -Xmx.",
          Failure.describe(e));
      return () -> { };
    }
  }

  private Runnable prepare() {
    if (isDefault(MOST_FREE)) {
      jvm.setVMOption(MOST_FREE, MOST_FREE_PERCENT);
    }
    if (!isDefault(INTERVAL)) {
      return () -> { };
    }
    for (GarbageCollectorMXBean collector : ManagementFactory.getGarbageCollectorMXBeans()) {
      ((NotificationEmitter) collector).addNotificationListener(
          (collection, handback) -> jvm.setVMOption(INTERVAL, NEVER),
          HeapShrinker::isPeriodic, null);
    }
    return this::collectIfGrown;
  }

  private void collectIfGrown() {
    long size = Runtime.getRuntime().totalMemory();
    if (size > Math.max(lastSize, SMALL_BYTES)) {
      jvm.setVMOption(INTERVAL, SOON_MILLIS);
    }
    lastSize = size;
  }

  private boolean isDefault(String option) {
    return jvm.getVMOption(option).getOrigin() == VMOption.Origin.DEFAULT;
  }

  private static boolean isPeriodic(Notification collection) {
    return PERIODIC.contains(GarbageCollectionNotificationInfo
        .from((CompositeData) collection.getUserData()).getGcCause());
  }
}
