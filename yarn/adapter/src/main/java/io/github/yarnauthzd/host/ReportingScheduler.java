package io.github.yarnauthzd.host;

import java.io.IOException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.security.YarnAuthorizationProvider;
import org.apache.hadoop.yarn.server.resourcemanager.RMContext;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;

/** A CapacityScheduler that tells the daemon of each configuration that it accepts. */
public abstract class ReportingScheduler extends CapacityScheduler {
  private SchedulerSettings settings;

  /** Finds the adapter's other half, the authorizer, before the scheduler loads its queues. */
  protected abstract SchedulerSettings connect(Configuration conf);

  /** The authorizer, which outlives every failover's scheduler. */
  protected static <T> T authorizer(Configuration conf, Class<T> type) {
    YarnAuthorizationProvider authorizer = YarnAuthorizationProvider.getInstance(conf);
    if (!type.isInstance(authorizer)) {
      throw new IllegalArgumentException(
          YarnConfiguration.YARN_AUTHORIZATION_PROVIDER + " must be " + type.getName());
    }
    return type.cast(authorizer);
  }

  @Override
  public void serviceInit(Configuration conf) throws Exception {
    settings = connect(conf);
    super.serviceInit(conf);
    settings.setMaxPriority(getMaxClusterLevelAppPriority().getPriority());
    settings.setQueues(SchedulerSettings.read(getConfiguration()));
  }

  // Refreshes, changes through the REST API and failovers all come here.
  @Override
  public void reinitialize(Configuration conf, RMContext context) throws IOException {
    writeLock.lock(); // so that two refreshes are told in the order in which they took effect
    try {
      super.reinitialize(conf, context);
      settings.setQueues(SchedulerSettings.read(getConfiguration()));
    } finally {
      writeLock.unlock();
    }
  }

  @Override
  public void setClusterMaxPriority(Configuration conf) throws YarnException {
    super.setClusterMaxPriority(conf);
    settings.setMaxPriority(getMaxClusterLevelAppPriority().getPriority());
  }
}
