package rankloop.server;

/**
 * Gives a bare {@code java -jar} the Vector API, for which a jar's manifest has no setting.
 *
 * <p>It calls the method by which the JDK itself adds a module to a running JVM, for an agent. The
 * manifest's {@code Add-Exports} allows that. Should a later JDK drop the method, the scorer runs
 * on plain loops, and says so, until java is given {@code --add-modules jdk.incubator.vector}.
 */
final class VectorModule {
  private static final String NAME = "jdk.incubator.vector";

  private VectorModule() {}

  /** Returns whether models that are loaded from now on can use it. */
  static boolean load() {
    if (ModuleLayer.boot().findModule(NAME).isPresent()) {
      return true;
    }
    try {
      Class.forName("jdk.internal.module.Modules").getMethod("loadModule", String.class)
          .invoke(null, NAME);
      return true;
    } catch (ReflectiveOperationException e) {
      return false;
    }
  }
}
