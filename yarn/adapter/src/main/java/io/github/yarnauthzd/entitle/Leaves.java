package io.github.yarnauthzd.entitle;

import java.util.Arrays;
import java.util.Map;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.AutoCreatedLeafQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.AutoCreatedLeafQueueConfig;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CSQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.ManagedParentQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.QueueCapacities;
import org.apache.hadoop.yarn.util.resource.Resources;

/** Writes shares into the scheduler's queues. */
final class Leaves {
  private static final boolean HAS_QUOTAS = // Hadoop 3.3 has no templates in absolute resources
      Arrays.stream(AutoCreatedLeafQueueConfig.class.getMethods())
          .anyMatch(method -> method.getName().equals("getResourceQuotas"));

  private static final boolean HAS_VECTORS =
      Arrays.stream(AutoCreatedLeafQueue.class.getMethods())
          .anyMatch(method -> method.getName().equals("setConfiguredMinCapacityVector"));

  private Leaves() {}

  /** Sets what Hadoop resets whenever it applies a configuration from {@link #configure}. */
  static void complete(AutoCreatedLeafQueue leaf, Map<String, Share> shares) {
    if (HAS_VECTORS) {
      Vectors.write(leaf, shares);
    }
  }

  /** The configuration that gives a leaf these shares by label, and nothing for other labels. */
  static AutoCreatedLeafQueueConfig configure(
      AutoCreatedLeafQueue leaf, Map<String, Share> shares) {
    CSQueue parent = leaf.getParent();
    AutoCreatedLeafQueueConfig template = ((ManagedParentQueue) parent).getLeafQueueTemplate();
    QueueCapacities whole = parent.getQueueCapacities();
    QueueCapacities capacities = new QueueCapacities(false);
    for (String label : template.getQueueCapacities().getExistingNodeLabels()) {
      Share none = new Share(0, 100.0 * template.getQueueCapacities().getMaximumCapacity(label));
      Share share = shares.getOrDefault(label, none);
      float capacity = (float) (share.capacity / 100);
      float maximum = (float) (share.maximum / 100);
      capacities.setCapacity(label, capacity);
      capacities.setMaximumCapacity(label, maximum);
      capacities.setAbsoluteCapacity(label, capacity * whole.getAbsoluteCapacity(label));
      capacities.setAbsoluteMaximumCapacity(
          label, maximum * whole.getAbsoluteMaximumCapacity(label));
      if (HAS_QUOTAS) { // in absolute resources, the scheduler derives the rest from this
        Resource minimum = template.getResourceQuotas().getConfiguredMinResource(label);
        leaf.getQueueResourceQuotas()
            .setConfiguredMinResource(label, Resources.multiply(minimum, capacity > 0 ? 1 : 0));
      }
    }
    AutoCreatedLeafQueueConfig.Builder builder = new AutoCreatedLeafQueueConfig.Builder();
    if (HAS_QUOTAS) {
      builder.resourceQuotas(template.getResourceQuotas());
    }
    return builder.capacities(capacities).build();
  }
}
