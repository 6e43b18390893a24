package io.github.yarnauthzd.host;

import java.util.Arrays;
import org.apache.hadoop.service.Service;
import org.apache.hadoop.yarn.server.resourcemanager.RMAppManager;

/**
 * Tells the recovery of a stored application from a new submission. Both reach the placement hook
 * before the scheduler has started, because Hadoop starts its web server first. Hadoop's own flag
 * is missing before 3.4, and is false for an application that is placed by its tag.
 */
public final class Recovery {
  private static final String METHOD = "recoverApplication";

  private Recovery() {}

  /** Whether this thread is recovering an application from the ResourceManager's state store. */
  public static boolean isOnThisThread(Service scheduler) {
    if (scheduler.isInState(Service.STATE.STARTED)) {
      return false;
    }
    return Arrays.stream(Thread.currentThread().getStackTrace()).anyMatch(Recovery::recovers);
  }

  static void checkRecognizable() {
    Compatibility.methods(RMAppManager.class, METHOD);
  }

  private static boolean recovers(StackTraceElement frame) {
    return frame.getClassName().equals(RMAppManager.class.getName())
        && frame.getMethodName().equals(METHOD);
  }
}
