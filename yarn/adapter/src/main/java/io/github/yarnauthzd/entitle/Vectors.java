package io.github.yarnauthzd.entitle;

import java.util.Map;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.AutoCreatedLeafQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacitySchedulerConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.ManagedParentQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.QueueCapacityVector;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.QueueCapacityVector.ResourceUnitCapacityType;

/**
 * Writes shares into capacity vectors, from which the scheduler works out everything else when
 * legacy-queue-mode is off. Only Hadoop 3.4 and later can load this class.
 */
final class Vectors {
  private Vectors() {}

  /** Call it after Hadoop has given the leaf its template's vector, as it does at each change. */
  static void write(AutoCreatedLeafQueue leaf, Map<String, Share> shares) {
    ManagedParentQueue parent = (ManagedParentQueue) leaf.getParent();
    CapacitySchedulerConfiguration conf = parent.getQueueContext().getConfiguration();
    // A template that is no fixed share stays on every leaf, and Hadoop divides the parent by it.
    if (conf.isLegacyQueueMode() || !Template.isShare(conf, parent)) {
      return;
    }
    for (String label : leaf.getConfiguredNodeLabels()) {
      double capacity = shares.containsKey(label) ? shares.get(label).capacity : 0;
      // A leaf with a share keeps a list as it is, so each resource gets its own amount.
      if (capacity == 0 || !Template.isList(parent, label)) {
        leaf.setConfiguredMinCapacityVector(
            label, QueueCapacityVector.of((float) capacity, ResourceUnitCapacityType.PERCENTAGE));
      }
    }
  }
}
