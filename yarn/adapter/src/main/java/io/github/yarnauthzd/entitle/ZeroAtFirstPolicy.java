package io.github.yarnauthzd.entitle;

import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.AbstractAutoCreatedLeafQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.AutoCreatedLeafQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.AutoCreatedLeafQueueConfig;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.QueueManagementChange;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.queuemanagement.GuaranteedOrZeroCapacityOverTimePolicy;

/**
 * Starts each leaf at capacity 0, and leaves the rest to {@link Entitlements}. It extends Hadoop's
 * policy only because ManagedParentQueue casts to that.
 */
public final class ZeroAtFirstPolicy extends GuaranteedOrZeroCapacityOverTimePolicy {
  private static final String AUTO_CREATE = ".auto-create-child-queue.";

  /**
   * Makes this the policy of each parent that creates leaves. One that names its own keeps it, and
   * so does one that promises every leaf its capacity at creation.
   */
  public static void install(Configuration conf) {
    for (Map.Entry<String, String> entry : conf) { // a copy
      String key = entry.getKey();
      if (key.endsWith(AUTO_CREATE + "enabled")) {
        String prefix = key.substring(0, key.length() - "enabled".length());
        if (!conf.getBoolean(prefix + "fail-on-exceeding-parent-capacity", false)) {
          conf.setIfUnset(prefix + "management-policy", ZeroAtFirstPolicy.class.getName());
        }
      }
    }
  }

  @Override
  public AutoCreatedLeafQueueConfig getInitialLeafQueueConfiguration(
      AbstractAutoCreatedLeafQueue leaf) {
    Leaves.complete((AutoCreatedLeafQueue) leaf, Collections.emptyMap());
    return Leaves.configure((AutoCreatedLeafQueue) leaf, Collections.emptyMap());
  }

  @Override
  public List<QueueManagementChange> computeQueueManagementChanges() {
    return Collections.emptyList();
  }

  @Override
  public void commitQueueManagementChanges(List<QueueManagementChange> changes) {
    // Entitlements keeps the books.
  }
}
