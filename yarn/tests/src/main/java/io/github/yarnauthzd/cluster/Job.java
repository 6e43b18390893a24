package io.github.yarnauthzd.cluster;

import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.apache.hadoop.yarn.api.records.ApplicationAccessType;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.ApplicationTimeoutType;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.ReservationId;
import org.apache.hadoop.yarn.util.Records;

/** What a user submits. Its master is unmanaged, so it needs no NodeManager and stays accepted. */
public final class Job {
  private final ApplicationSubmissionContext context =
      Records.newRecord(ApplicationSubmissionContext.class);
  private final Map<ApplicationAccessType, String> acls = new HashMap<>();

  public static Job in(String queue) {
    Job job = new Job();
    job.context.setQueue(queue);
    job.context.setUnmanagedAM(true);
    return job;
  }

  public Job priority(int priority) {
    context.setPriority(Priority.newInstance(priority));
    return this;
  }

  public Job lifetime(long seconds) {
    context.setApplicationTimeouts(new HashMap<>(Map.of(ApplicationTimeoutType.LIFETIME, seconds)));
    return this;
  }

  public Job name(String name) {
    context.setApplicationName(name);
    return this;
  }

  public Job tags(String... tags) {
    context.setApplicationTags(Set.of(tags));
    return this;
  }

  public Job reservation(ReservationId id) {
    context.setReservationID(id);
    return this;
  }

  public Job acl(ApplicationAccessType type, String acl) {
    acls.put(type, acl);
    return this;
  }

  public ApplicationSubmissionContext context(ApplicationId id) {
    context.setApplicationId(id);
    context.setAMContainerSpec(
        ContainerLaunchContext.newInstance(null, null, null, null, null, acls));
    return context;
  }
}
