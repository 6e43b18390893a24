package io.github.yarnauthzd.entitle;

import java.util.HashMap;
import java.util.Map;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMApp;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.AutoCreatedLeafQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CSQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;

/** The applications that are pending or running in one leaf. */
final class Work {
  final String leaf;
  int applications;
  long oldestSubmittedAt = Long.MAX_VALUE;

  private Work(String leaf) {
    this.leaf = leaf;
  }

  /** The work in each auto-created leaf that has any, by full path. It takes no scheduler lock. */
  static Map<String, Work> survey(CapacityScheduler scheduler) {
    Map<String, Work> byLeaf = new HashMap<>();
    scheduler
        .getSchedulerApplications()
        .forEach(
            (id, scheduled) -> {
              Object queue = scheduled.getQueue();
              RMApp app = scheduler.getRMContext().getRMApps().get(id);
              if (app != null && queue instanceof AutoCreatedLeafQueue) {
                Work work = byLeaf.computeIfAbsent(((CSQueue) queue).getQueuePath(), Work::new);
                work.applications++;
                work.oldestSubmittedAt = Math.min(work.oldestSubmittedAt, app.getSubmitTime());
              }
            });
    return byLeaf;
  }
}
