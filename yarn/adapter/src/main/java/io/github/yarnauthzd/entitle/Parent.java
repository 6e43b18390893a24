package io.github.yarnauthzd.entitle;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.github.yarnauthzd.daemon.Json;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.AutoCreatedLeafQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CSQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.ManagedParentQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.QueueCapacities;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.QueueManagementChange;

/** A parent whose leaves authzd entitles, as it stood at one moment. */
final class Parent {
  private final ManagedParentQueue queue;
  private final Map<String, AutoCreatedLeafQueue> leaves = new TreeMap<>();

  private Parent(ManagedParentQueue queue) {
    this.queue = queue;
    for (CSQueue child : queue.getChildQueues()) {
      if (child instanceof AutoCreatedLeafQueue) {
        leaves.put(child.getQueuePath(), (AutoCreatedLeafQueue) child);
      }
    }
  }

  /** Those at or below a queue that have leaves. */
  static List<Parent> under(CSQueue queue) {
    List<Parent> found = new ArrayList<>();
    if (queue instanceof ManagedParentQueue) {
      Parent parent = new Parent((ManagedParentQueue) queue);
      if (parent.queue.getAutoCreatedQueueManagementPolicy() instanceof ZeroAtFirstPolicy
          && !parent.leaves.isEmpty()) {
        found.add(parent);
      }
    } else if (queue.getChildQueues() != null) {
      queue.getChildQueues().forEach(child -> found.addAll(under(child)));
    }
    return found;
  }

  String path() {
    return queue.getQueuePath();
  }

  Set<String> leaves() {
    return leaves.keySet();
  }

  /** What the daemon needs to know. */
  ObjectNode snapshot(long version, Ledger ledger, Map<String, Work> work) {
    ObjectNode snapshot = Json.object().put("parent", path()).put("version", version);
    ArrayNode states = snapshot.putArray("leaves");
    for (String leaf : leaves()) {
      ObjectNode state = states.addObject().put("queue", leaf).put("applications", 0);
      if (work.containsKey(leaf)) {
        state.put("applications", work.get(leaf).applications);
        state.put("oldest_submitted_at", Json.time(work.get(leaf).oldestSubmittedAt));
      }
      ObjectNode capacity = state.putObject("capacity");
      ledger.of(leaf).forEach((label, share) -> capacity.put(label, share.capacity));
    }
    return snapshot;
  }

  /**
   * What the leaves held before a restart, which the ResourceManager does not store: the template's
   * share for the oldest work, while there is room.
   */
  Ledger reconstruct(Map<String, Work> work) {
    List<Work> waiting = new ArrayList<>(work.values());
    waiting.removeIf(each -> !leaves.containsKey(each.leaf));
    waiting.sort(Comparator.comparingLong(each -> each.oldestSubmittedAt));
    QueueCapacities template = queue.getLeafQueueTemplate().getQueueCapacities();
    List<JsonNode> grants = new ArrayList<>();
    for (String label : template.getExistingNodeLabels()) {
      double share = Template.percent(queue, label);
      double limit = 100.0 * template.getMaximumCapacity(label);
      double maximum = limit > 0 ? Math.min(100, Math.max(share, limit)) : 100;
      for (int i = 0; i < waiting.size() && Ledger.EMPTY.hasRoom(label, (i + 1) * share); i++) {
        ObjectNode grant = Json.object().put("queue", waiting.get(i).leaf).put("label", label);
        grants.add(grant.put("capacity", share).put("maximum_capacity", maximum));
      }
    }
    return Ledger.EMPTY.with(grants, leaves());
  }

  /** Gives every leaf what the ledger says. */
  void apply(Ledger ledger) throws IOException, YarnException {
    List<QueueManagementChange> changes = new ArrayList<>();
    leaves.forEach(
        (path, leaf) ->
            changes.add(
                new QueueManagementChange.UpdateQueue(
                    leaf, Leaves.configure(leaf, ledger.of(path)))));
    queue.validateAndApplyQueueManagementChanges(changes);
    leaves.forEach((path, leaf) -> Leaves.complete(leaf, ledger.of(path)));
  }
}
