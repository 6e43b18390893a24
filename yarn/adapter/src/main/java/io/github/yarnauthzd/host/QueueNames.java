package io.github.yarnauthzd.host;

import java.util.Arrays;
import org.apache.hadoop.yarn.server.resourcemanager.placement.ApplicationPlacementContext;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMApp;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CSQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;

/**
 * Translates between authzd's full paths and the names by which the scheduler knows its queues.
 * Before Hadoop 3.3 those are short names, such as "etl" for root.etl.
 */
public final class QueueNames {
  // Vendors have added full paths to older releases, so the release's number does not tell.
  private static final boolean KNOWS_PATHS =
      Arrays.stream(CSQueue.class.getMethods())
          .anyMatch(method -> method.getName().equals("getQueueShortName"));

  private final CapacityScheduler scheduler;

  QueueNames(CapacityScheduler scheduler) {
    this.scheduler = scheduler;
  }

  public static boolean isPath(String name) {
    return name.startsWith("root.");
  }

  public static String shortName(String path) {
    return path.substring(path.lastIndexOf('.') + 1);
  }

  /** The name by which the scheduler finds the queue at a path. */
  public static String nameOf(String path) {
    return KNOWS_PATHS ? path : shortName(path);
  }

  /** The placement that has the scheduler create a leaf if it is missing. */
  public static ApplicationPlacementContext creating(String path) {
    return new ApplicationPlacementContext(shortName(path), nameOf(parentOf(path)));
  }

  /** The full path of an application's queue, or its stored name if the queue is gone. */
  public String pathOf(RMApp app) {
    String name = app.getQueue();
    CSQueue queue = isPath(name) ? null : scheduler.getQueue(name);
    return queue == null ? name : queue.getQueuePath();
  }

  /** The path of another queue that the scheduler would take for this one, or null. */
  public String mistakenFor(String path) {
    if (KNOWS_PATHS) {
      return null;
    }
    CSQueue found = scheduler.getQueue(shortName(path));
    if (found == null) { // the leaf would be created under whichever parent has that short name
      return path.contains(".") ? mistakenFor(parentOf(path)) : null;
    }
    return found.getQueuePath().equals(path) ? null : found.getQueuePath();
  }

  private static String parentOf(String path) {
    return path.substring(0, path.lastIndexOf('.'));
  }
}
