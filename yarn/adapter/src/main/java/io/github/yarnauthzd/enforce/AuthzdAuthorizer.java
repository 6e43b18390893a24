package io.github.yarnauthzd.enforce;

import io.github.yarnauthzd.daemon.Daemon;
import io.github.yarnauthzd.daemon.Decision;
import io.github.yarnauthzd.host.Caller;
import io.github.yarnauthzd.host.Compatibility;
import io.github.yarnauthzd.host.Question;
import io.github.yarnauthzd.host.SchedulerSettings;
import io.github.yarnauthzd.web.WebCall;
import java.lang.invoke.MethodHandles;
import java.util.List;
import java.util.Optional;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.ipc.Server;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.security.authorize.AccessControlList;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.security.AccessRequest;
import org.apache.hadoop.yarn.security.AccessType;
import org.apache.hadoop.yarn.security.Permission;
import org.apache.hadoop.yarn.security.YarnAuthorizationProvider;
import org.apache.hadoop.yarn.server.resourcemanager.RMAuditLogger;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMApp;

/** The value of yarn.authorization-provider. It has authzd decide queue and admin checks. */
public final class AuthzdAuthorizer extends YarnAuthorizationProvider {
  private Daemon daemon;
  private SchedulerSettings settings;
  private Authority authority;
  private Answers answers;
  private volatile AuthzdScheduler scheduler;

  @Override
  public void init(Configuration conf) {
    Compatibility.checkOverrides(
        MethodHandles.lookup(), YarnAuthorizationProvider.class, "checkPermission", "isAdmin");
    Preconditions.checkSite(conf);
    daemon = new Daemon(conf);
    settings = new SchedulerSettings(daemon, conf);
    authority = new Authority(daemon, conf);
    answers = new Answers(daemon, authority, conf);
  }

  @Override
  public boolean checkPermission(AccessRequest request) {
    // Only a submission or a move asks this, and the scheduler has each decided as a whole.
    if (request.getAccessType() == AccessType.SUBMIT_APP && request.getAppId() != null) {
      return scheduler.isDecidedAsAWhole(ApplicationId.fromString(request.getAppId()));
    }
    Question question = Question.access(request);
    if (request.getAppId() == null) {
      return answers.allows(question);
    }
    return answers.allows(
        question, () -> scheduler.askOfAll(app -> administers(question.caller(), app)));
  }

  @Override
  public boolean isAdmin(UserGroupInformation ugi) {
    Optional<Boolean> verdict = WebCall.verdict();
    if (verdict.isPresent()) {
      return verdict.get();
    }
    Caller caller = Caller.of(ugi);
    Decision decision = decideAdmin(caller);
    if (decision.allowed() || !Server.isRpcInvocation()) {
      return decision.allowed();
    }
    // Returning false would log the same, and tell the client no reason.
    RMAuditLogger.logFailure(caller.user(), "admin", "", "AdminService", "Unauthorized user");
    throw Refusals.smuggle(Refusals.forAdmin(decision));
  }

  @Override
  public void setAdmins(AccessControlList admins, UserGroupInformation ugi) {
    settings.setAdmins(admins);
  }

  @Override
  public void setPermission(List<Permission> permissions, UserGroupInformation ugi) {
    // The daemon reads the queues' ACLs from the scheduler's configuration.
  }

  Decision decideAdmin(Caller caller) {
    if (caller.isResourceManager()) { // as in Hadoop; it could not become active otherwise
      return Decision.of(true, "admin_granted", caller.user() + " runs the ResourceManager");
    }
    return authority.decideOrBreakGlass(caller, caller.request("admin"));
  }

  /** Each failover brings a new scheduler. */
  void serve(AuthzdScheduler current) {
    scheduler = current;
  }

  AuthzdScheduler scheduler() {
    return scheduler;
  }

  Daemon daemon() {
    return daemon;
  }

  SchedulerSettings settings() {
    return settings;
  }

  Authority authority() {
    return authority;
  }

  Answers answers() {
    return answers;
  }

  private Question administers(Caller caller, RMApp app) {
    String id = app.getApplicationId().toString();
    return Question.access(caller, AccessType.ADMINISTER_QUEUE, scheduler.queues().pathOf(app), id);
  }
}
