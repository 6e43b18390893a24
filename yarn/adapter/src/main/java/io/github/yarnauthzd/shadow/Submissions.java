package io.github.yarnauthzd.shadow;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.github.yarnauthzd.host.Caller;
import io.github.yarnauthzd.host.ReportingScheduler;
import io.github.yarnauthzd.host.Requests;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.server.resourcemanager.RMContext;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMApp;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CSQueue;

/** Follows each submission from what the client asked for to what the scheduler made of it. */
final class Submissions {
  // A refusal that is thrown to the client ends well within the one; any submission, the other.
  private static final long REFUSAL_MILLIS = 1_000;
  private static final long GIVE_UP_MILLIS = 600_000;
  // A full queue is no matter of policy, and nor is a token that could not be renewed.
  private static final Pattern ABOUT_A_QUEUE = Pattern.compile("(?i)\\bqueue\\b");
  private static final Pattern NO_ROOM =
      Pattern.compile("already has \\d+ applications|Maximum system application limit");

  private final Observations observations;
  private final Map<String, Pending> pending = new ConcurrentHashMap<>();

  Submissions(Observations observations) {
    this.observations = observations;
  }

  /** Notes a submission before Hadoop's rules edit it. Tag-based placement comes here twice. */
  void begin(ApplicationSubmissionContext context, String placeFor, ReportingScheduler scheduler) {
    String id = context.getApplicationId().toString();
    Pending known = pending.get(id);
    if (known == null || known.context != context) {
      Caller caller = Caller.current();
      ObjectNode request = Requests.submit(caller, context, scheduler);
      if (!placeFor.equals(caller.user())) {
        Requests.placeFor(request, placeFor);
      }
      pending.put(id, new Pending(context, request));
    }
  }

  /** Notes that a check has failed, which a later one may yet make up for. */
  void refused(Object id, String why) {
    Pending submission = pending.get(id.toString());
    if (submission != null) {
      submission.refusedAt = System.currentTimeMillis();
      submission.refusal = why;
    }
  }

  boolean isPending(String id) {
    return id != null && pending.containsKey(id);
  }

  /** Hears that the scheduler has taken an application into a queue. */
  void scheduled(RMApp app, CSQueue queue) {
    Pending submission = pending.remove(app.getApplicationId().toString());
    if (submission == null) {
      return;
    }
    long expiry = Requests.expiry(app);
    ObjectNode outcome = Observations.outcome(true).put("queue", queue.getQueuePath());
    outcome.put("priority", app.getApplicationPriority().getPriority());
    outcome.put("lifetime_seconds", expiry == 0 ? 0 : (expiry - app.getSubmitTime()) / 1000);
    observations.add(submission.at, submission.request, outcome);
  }

  /** Reports the submissions that were refused, and forgets those that failed otherwise. */
  void sweep(RMContext context) {
    long now = System.currentTimeMillis();
    pending.values().removeIf(each -> settle(each, context, now) || now - each.at > GIVE_UP_MILLIS);
  }

  private boolean settle(Pending submission, RMContext context, long now) {
    RMApp app = context.getRMApps().get(submission.context.getApplicationId());
    String why;
    if (app == null && submission.refusal != null && now - submission.refusedAt > REFUSAL_MILLIS) {
      why = submission.refusal;
    } else if (app != null && app.isAppFinalStateStored()) {
      why = app.getDiagnostics().toString();
      if (!ABOUT_A_QUEUE.matcher(why).find()) {
        return true;
      }
    } else {
      return false;
    }
    if (!NO_ROOM.matcher(why).find()) {
      observations.add(submission.at, submission.request, Observations.refusal(why));
    }
    return true;
  }

  private static final class Pending {
    final long at = System.currentTimeMillis();
    final ApplicationSubmissionContext context;
    final ObjectNode request;
    volatile long refusedAt;
    volatile String refusal;

    Pending(ApplicationSubmissionContext context, ObjectNode request) {
      this.context = context;
      this.request = request;
    }
  }
}
