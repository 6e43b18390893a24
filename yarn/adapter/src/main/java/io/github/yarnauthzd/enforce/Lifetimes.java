package io.github.yarnauthzd.enforce;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.github.yarnauthzd.daemon.Decision;
import io.github.yarnauthzd.daemon.Events;
import io.github.yarnauthzd.daemon.Json;
import io.github.yarnauthzd.daemon.Threads;
import io.github.yarnauthzd.daemon.UnavailableException;
import io.github.yarnauthzd.host.Caller;
import io.github.yarnauthzd.host.Owner;
import io.github.yarnauthzd.host.Requests;
import io.github.yarnauthzd.host.StoredState;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import org.apache.hadoop.yarn.api.records.ApplicationTimeoutType;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.server.resourcemanager.RMAppManager;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMApp;
import org.apache.hadoop.yarn.util.Times;

/** Decides changes to a running application's expiry. */
final class Lifetimes {
  private static final long UNLIMITED = -1;
  private static final long FOR_EVER = TimeUnit.DAYS.toMillis(150 * 365);
  private static final Pattern ASKED_EXPIRY = Pattern.compile(" and not \\d{4}-\\S+$");
  private static final Executor WITNESS = Threads.named("lifetimes");

  private final AuthzdScheduler scheduler;
  private final Authority authority;
  private final ThreadLocal<Boolean> decided = ThreadLocal.withInitial(() -> false);

  /** A step that sets an expiry. */
  interface Update<T> {
    T apply(Map<ApplicationTimeoutType, String> timeouts) throws YarnException, IOException;
  }

  Lifetimes(AuthzdScheduler scheduler, Authority authority) {
    this.scheduler = scheduler;
    this.authority = authority;
  }

  /** Sets an expiry that authzd has granted, which no limit may cut again. */
  <T> T grant(long expiry, Update<T> update) throws YarnException, IOException {
    Map<ApplicationTimeoutType, String> timeouts = new HashMap<>();
    timeouts.put(ApplicationTimeoutType.LIFETIME, Times.formatISO8601(expiry));
    decided.set(true);
    try {
      return update.apply(timeouts);
    } finally {
      decided.remove();
    }
  }

  /** Sets an expiry that no client asked for, and stores it so that a restart keeps it. */
  void set(RMApp app, long expiry) throws YarnException, IOException {
    RMAppManager manager = StoredState.manager(scheduler.getRMContext());
    grant(expiry, timeouts -> manager.updateApplicationTimeout(app, timeouts));
  }

  /**
   * The seconds from submission to which the ResourceManager is to cut the update that this thread
   * is making. The hook tells neither the application nor the expiry, so the daemon is asked how
   * long the application could live at most, and is told the outcome afterwards.
   */
  long limit(String queue) throws YarnException {
    if (decided.get()) {
      return UNLIMITED;
    }
    RMApp app = beingUpdated(queue);
    long forEver = app.getSubmitTime() + FOR_EVER;
    ObjectNode request = Requests.about(Caller.current(), "update-lifetime", app, scheduler);
    Owner.of(app).addTo(request);
    Decision decision = authority.tryOut(request.put("expires_at", Json.time(forEver)));
    if (!decision.allowed() && !decision.failed()) {
      authority.report(Events.APPLIED, request, decision.toJson());
    }
    try {
      long latest = Refusals.require(decision, what(app)).expiresAt();
      WITNESS.execute(() -> witness(app, request, decision, latest));
      return latest == forEver ? UNLIMITED : Math.max(1, (latest - app.getSubmitTime()) / 1000);
    } catch (UnavailableException e) {
      throw Refusals.of(e, what(app));
    }
  }

  static String what(RMApp app) {
    return "the new lifetime of " + app.getApplicationId();
  }

  // RMAppManager holds the monitor of the application's id throughout an update.
  private RMApp beingUpdated(String queue) throws YarnException {
    for (RMApp app : scheduler.getRMContext().getRMApps().values()) {
      if (Thread.holdsLock(app.getApplicationId())) {
        return app;
      }
    }
    throw new YarnException("authzd cannot tell which application in " + queue + " is updated");
  }

  private void witness(RMApp app, ObjectNode request, Decision limit, long latest) {
    long expiry;
    synchronized (app.getApplicationId()) { // waits for the update to end
      expiry = Requests.expiry(app);
    }
    if (expiry == 0) { // the update failed
      return;
    }
    ObjectNode outcome = limit.toJson().put("expires_at", Json.time(expiry));
    outcome.put("lifetime_seconds", (expiry - app.getSubmitTime()) / 1000);
    if (expiry <= latest - 1000) { // it was not cut, whatever for ever would have been
      outcome.set("reasons", withoutAdjustments(outcome));
    }
    for (JsonNode reason : outcome.path("reasons")) { // the user has not asked for 150 years
      String message = reason.path("message").asText();
      ((ObjectNode) reason).put("message", ASKED_EXPIRY.matcher(message).replaceFirst(""));
    }
    authority.report(Events.APPLIED, request.put("expires_at", Json.time(expiry)), outcome);
    scheduler.notices().add(app, Notices.Occasion.LIFETIME, outcome);
  }

  private static ArrayNode withoutAdjustments(ObjectNode decision) {
    ArrayNode kept = decision.arrayNode();
    for (JsonNode reason : decision.path("reasons")) {
      if (!Notices.ADJUSTING.matcher(reason.path("code").asText()).matches()) {
        kept.add(reason);
      }
    }
    return kept;
  }
}
