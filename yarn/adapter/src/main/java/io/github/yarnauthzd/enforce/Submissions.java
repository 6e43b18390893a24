package io.github.yarnauthzd.enforce;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.github.yarnauthzd.daemon.Decision;
import io.github.yarnauthzd.daemon.UnavailableException;
import io.github.yarnauthzd.host.Caller;
import io.github.yarnauthzd.host.Requests;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.hadoop.service.Service;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.ApplicationTimeoutType;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.server.resourcemanager.placement.ApplicationPlacementContext;
import org.apache.hadoop.yarn.server.resourcemanager.placement.PlacementManager;
import org.apache.hadoop.yarn.server.resourcemanager.placement.PlacementRule;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;

/**
 * Has each submission decided once, and writes what was granted into it. It stands in for the whole
 * PlacementManager: a mere rule would wait for the daemon under a lock that a refresh needs, and
 * would be dropped whenever someone validates a configuration through the REST API.
 */
final class Submissions extends PlacementManager {
  private final CapacityScheduler scheduler;
  private final Authority authority;
  private final ThreadLocal<Grant> inProgress = new ThreadLocal<>();

  Submissions(CapacityScheduler scheduler, Authority authority) {
    this.scheduler = scheduler;
    this.authority = authority;
  }

  // Hadoop 3.3 lacks this one, and later lines pass false while they recover a tagged application.
  @Override
  public ApplicationPlacementContext placeApplication(
      ApplicationSubmissionContext context, String user, boolean recovery) throws YarnException {
    return placeApplication(context, user);
  }

  @Override
  public ApplicationPlacementContext placeApplication(
      ApplicationSubmissionContext context, String user) throws YarnException {
    if (!scheduler.isInState(Service.STATE.STARTED)) { // recovery comes before any client
      return recover(context, user);
    }
    // With tag-based placement, a call for the end user comes before the one for the caller.
    Caller caller = Caller.current();
    Grant grant = inProgress.get();
    if (grant == null || grant.context != context) {
      grant = admit(caller, context, user);
      inProgress.set(grant);
    }
    return user.equals(caller.user()) ? grant.placement : null;
  }

  /** Ends this thread's submission, if it has one, after the ResourceManager's own edits. */
  void finish() {
    Grant grant = inProgress.get();
    if (grant != null) {
      grant.context.setQueue(grant.queue); // Hadoop 3.3 leaves a short name, which may be ambiguous
      inProgress.remove();
    }
  }

  private Grant admit(Caller caller, ApplicationSubmissionContext context, String placeFor)
      throws YarnException {
    ObjectNode request = Requests.submit(caller, context);
    if (!placeFor.equals(caller.user())) {
      Requests.placeFor(request, placeFor);
    }
    String what = "the submission of " + context.getApplicationId();
    if (isTooLong(context)) {
      String limit = "its name and each ACL may have " + Requests.MAX_TEXT + " characters";
      throw Refusals.of(Decision.of(false, "invalid_request", limit), what);
    }
    Decision decision = Refusals.require(authority.decide(request), what);
    try {
      String queue = decision.queue();
      Map<ApplicationTimeoutType, Long> timeouts = new HashMap<>();
      if (decision.lifetimeSeconds() > 0) { // no entry means no limit, and 0 is an error
        timeouts.put(ApplicationTimeoutType.LIFETIME, decision.lifetimeSeconds());
      }
      context.setQueue(queue);
      context.setPriority(Priority.newInstance(decision.priority()));
      context.setApplicationTimeouts(timeouts);
      return new Grant(context, queue, decision.created() ? creating(queue) : null);
    } catch (UnavailableException e) {
      throw Refusals.of(e, what);
    }
  }

  private static boolean isTooLong(ApplicationSubmissionContext context) {
    Collection<String> acls = context.getAMContainerSpec().getApplicationACLs().values();
    return Stream.concat(Stream.of(context.getApplicationName()), acls.stream())
        .anyMatch(text -> text.length() > Requests.MAX_TEXT);
  }

  // The application was admitted before, so nobody is asked. Its leaf may have to be made again.
  private ApplicationPlacementContext recover(ApplicationSubmissionContext context, String user)
      throws YarnException {
    String queue = context.getQueue();
    if (queue.startsWith("root.")) {
      return creating(queue);
    }
    // It is older than the adapter, and only Hadoop's rules know the parent of its short name.
    for (PlacementRule rule : getPlacementRules()) {
      ApplicationPlacementContext placement = rule.getPlacementForApp(context, user);
      if (placement != null && placement.getQueue().equals(queue)) {
        return placement;
      }
    }
    return null;
  }

  private static ApplicationPlacementContext creating(String path) {
    int dot = path.lastIndexOf('.');
    return new ApplicationPlacementContext(path.substring(dot + 1), path.substring(0, dot));
  }

  private static final class Grant {
    final ApplicationSubmissionContext context;
    final String queue;
    final ApplicationPlacementContext placement;

    Grant(
        ApplicationSubmissionContext context, String queue, ApplicationPlacementContext placement) {
      this.context = context;
      this.queue = queue;
      this.placement = placement;
    }
  }
}
