package io.github.yarnauthzd.enforce;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.github.yarnauthzd.daemon.Decision;
import io.github.yarnauthzd.host.Caller;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.util.ReflectionUtils;
import org.apache.hadoop.yarn.api.records.ReservationDefinition;
import org.apache.hadoop.yarn.api.records.ReservationId;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.security.YarnAuthorizationProvider;
import org.apache.hadoop.yarn.server.resourcemanager.reservation.Plan;
import org.apache.hadoop.yarn.server.resourcemanager.reservation.ReservationAllocation;
import org.apache.hadoop.yarn.server.resourcemanager.reservation.exceptions.PlanningException;
import org.apache.hadoop.yarn.server.resourcemanager.reservation.planning.AlignedPlannerWithGreedy;
import org.apache.hadoop.yarn.server.resourcemanager.reservation.planning.ReservationAgent;

/**
 * The agent of each reservable queue. It has authzd decide, and then hands over to the agent that
 * the queue's configuration names. To hold capacity in a queue, a user must be allowed to submit to
 * it. To change a reservation, they must be allowed to kill its owner's applications there.
 */
public final class Reservations implements ReservationAgent {
  private static final String SCHEDULER = "yarn.scheduler.capacity.";
  private static final String RESERVABLE = ".reservable";
  private static final String AGENT = ".reservation-agent";
  private static final String MOVED = "authzd.";

  private Configuration site;
  private AuthzdAuthorizer authorizer;
  private ReservationAgent configured;

  /** Makes this the agent of each reservable queue, and keeps the name of the former one. */
  static void install(Configuration queues) {
    for (Map.Entry<String, String> entry : queues) { // a copy
      String key = entry.getKey();
      if (key.startsWith(SCHEDULER) && key.endsWith(RESERVABLE)) {
        String agentKey = key.substring(0, key.length() - RESERVABLE.length()) + AGENT;
        String former = queues.get(agentKey, AlignedPlannerWithGreedy.class.getName());
        if (!former.equals(Reservations.class.getName())) {
          queues.set(MOVED + agentKey, former);
          queues.set(agentKey, Reservations.class.getName());
        }
      }
    }
  }

  @Override
  public void init(Configuration conf) {
    site = conf;
    authorizer = (AuthzdAuthorizer) YarnAuthorizationProvider.getInstance(conf);
  }

  @Override
  public boolean createReservation(
      ReservationId id, String user, Plan plan, ReservationDefinition definition)
      throws PlanningException {
    require(decideUse(id, plan), id.toString());
    return configured(plan).createReservation(id, user, plan, definition);
  }

  @Override
  public boolean updateReservation(
      ReservationId id, String user, Plan plan, ReservationDefinition definition)
      throws PlanningException {
    if (!owner(id, plan).equals(user)) {
      require(decideChange(id, plan), "the update of " + id);
    }
    require(decideUse(id, plan), "the update of " + id);
    return configured(plan).updateReservation(id, user, plan, definition);
  }

  @Override
  public boolean deleteReservation(ReservationId id, String user, Plan plan)
      throws PlanningException {
    require(decideChange(id, plan), "the deletion of " + id);
    return configured(plan).deleteReservation(id, user, plan);
  }

  // As for a submission, either of the queue's ACLs will do, unless a deny matches.
  private Decision decideUse(ReservationId id, Plan plan) {
    Decision submit = decideAccess("submit", id, plan);
    if (!submit.has("queue_acl_denied")) {
      return submit;
    }
    Decision administer = decideAccess("administer", id, plan);
    return administer.allowed() || administer.failed() ? administer : submit;
  }

  private Decision decideAccess(String access, ReservationId id, Plan plan) {
    ObjectNode request = Caller.current().request("access");
    request.put("access", access).put("queue", path(plan));
    request.putObject("application").put("id", id.toString());
    return authorizer.authority().decide(request);
  }

  private Decision decideChange(ReservationId id, Plan plan) throws PlanningException {
    Caller caller = Caller.current();
    ObjectNode request = caller.request("kill");
    ObjectNode reservation = request.putObject("application");
    reservation.put("id", id.toString()).put("owner", owner(id, plan)).put("queue", path(plan));
    if (site.getBoolean(YarnConfiguration.YARN_RESERVATION_ACL_ENABLE, false)) {
      String key = SCHEDULER + path(plan) + ".acl_administer_reservations";
      reservation.put("modify_acl", queues().get(key, "*")); // with Hadoop's default
    }
    return authorizer.authority().decideOrBreakGlass(caller, request);
  }

  private static void require(Decision decision, String what) throws PlanningException {
    if (!decision.allowed()) {
      throw new PlanningException(Refusals.of(decision, what).getMessage());
    }
  }

  private static String owner(ReservationId id, Plan plan) throws PlanningException {
    ReservationAllocation reservation = plan.getReservationById(id);
    if (reservation == null) {
      throw new PlanningException(id + " does not exist");
    }
    return reservation.getUser();
  }

  // Hadoop does not tell an agent its queue before the first call.
  private synchronized ReservationAgent configured(Plan plan) {
    if (configured == null) {
      String key = MOVED + SCHEDULER + path(plan) + AGENT;
      Class<? extends ReservationAgent> type =
          queues().getClass(key, AlignedPlannerWithGreedy.class, ReservationAgent.class);
      configured = ReflectionUtils.newInstance(type, null);
      configured.init(site);
    }
    return configured;
  }

  private String path(Plan plan) {
    return authorizer.scheduler().getQueue(plan.getQueueName()).getQueuePath();
  }

  private Configuration queues() {
    return authorizer.scheduler().getConfiguration();
  }
}
