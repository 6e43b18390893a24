package io.github.yarnauthzd.host;

import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMApp;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;

/**
 * The moves that the scheduler orders itself when a reservation ends. They run on the dispatcher,
 * where there is no caller to judge and no time for the network.
 */
public final class OwnMoves {
  private final Map<RMApp, String> targets = Collections.synchronizedMap(new WeakHashMap<>());

  /** Notes that all of a queue's applications are about to be moved. */
  public void expect(CapacityScheduler scheduler, String source, String target) {
    List<ApplicationAttemptId> attempts = scheduler.getAppsInQueue(source);
    if (attempts != null) {
      for (ApplicationAttemptId attempt : attempts) {
        targets.put(scheduler.getRMContext().getRMApps().get(attempt.getApplicationId()), target);
      }
    }
  }

  /** Reports, once, whether this move was expected. */
  public boolean take(RMApp app, String target) {
    return targets.remove(app, target);
  }
}
