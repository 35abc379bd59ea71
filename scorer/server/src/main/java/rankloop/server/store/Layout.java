package rankloop.server.store;

/**
 * The store's keys that a host uses. A test holds them to {@code rankloop_core/store/layout.py}.
 * Each method throws IllegalArgumentException for a name that could lead out of its folder.
 */
public final class Layout {
  public static final String POINTER = "registry/pointer.json";
  public static final String CURRENT_PRICES = "signals/prices/current.json";
  public static final String CURRENT_RATES = "signals/rates/current.json";
  public static final String ERASED = "registry/erased.json";
  public static final String SAFE_NAME_RULE =
      "up to 128 letters, digits, dots, dashes and underscores, the first not a dot";

  private Layout() {}

  public static String model(String version) {
    return "models/" + safe(version) + "/model.pb";
  }

  public static String snapshot(String version) {
    return "snapshots/" + safe(version) + "/snapshot.pb";
  }

  public static String priceTable(String day, String version) {
    return "signals/prices/day=" + safe(day) + "/" + safe(version) + ".pb";
  }

  public static String rateTable(String day, String version) {
    return "signals/rates/day=" + safe(day) + "/" + safe(version) + ".pb";
  }

  public static String hostReport(String host) {
    return "hosts/" + safe(host) + ".json";
  }

  public static String events(String day, String name) {
    return "events/day=" + safe(day) + "/" + safe(name) + ".gz";
  }

  /** Tells whether a name can be one segment of a key without leading anywhere else. */
  public static boolean isSafeName(String name) {
    return name != null && name.matches("[\\w-][\\w.-]{0,127}");
  }

  private static String safe(String name) {
    if (!isSafeName(name)) {
      throw new IllegalArgumentException("expected " + SAFE_NAME_RULE + ", found " + name);
    }
    return name;
  }
}
