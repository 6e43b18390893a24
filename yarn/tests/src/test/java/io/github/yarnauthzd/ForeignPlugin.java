package io.github.yarnauthzd;

import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.server.resourcemanager.RMContext;
import org.apache.hadoop.yarn.server.resourcemanager.monitor.SchedulingEditPolicy;
import org.apache.hadoop.yarn.server.resourcemanager.placement.PlacementManager;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.ResourceScheduler;

/** Someone else's plug-in, which happens to displace the adapter's first hook. */
public final class ForeignPlugin implements SchedulingEditPolicy {
  @Override
  public void init(Configuration conf, RMContext context, ResourceScheduler scheduler) {
    context.setQueuePlacementManager(new PlacementManager());
  }

  @Override
  public void editSchedule() {
    // It has done all that it does.
  }

  @Override
  public long getMonitoringInterval() {
    return 60_000;
  }

  @Override
  public String getPolicyName() {
    return "foreign";
  }
}
