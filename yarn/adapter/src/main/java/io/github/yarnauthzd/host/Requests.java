package io.github.yarnauthzd.host;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.github.yarnauthzd.daemon.Json;
import io.github.yarnauthzd.daemon.UnavailableException;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.security.Groups;
import org.apache.hadoop.yarn.api.records.ApplicationAccessType;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.ApplicationTimeoutType;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMApp;

/** Writes the requests that concern an application. */
public final class Requests {
  /**
   * The most characters of an application's name, and of each of its ACLs and facts. More could
   * make the request to kill it too large to be decided.
   */
  public static final int MAX_TEXT = 32_768;

  private Requests() {}

  /** A submission, as the client sent it. */
  public static ObjectNode submit(
      Caller caller, ApplicationSubmissionContext context, ReportingScheduler scheduler) {
    ObjectNode request = caller.request("submit").put("queue", context.getQueue());
    if (context.getPriority() != null) {
      request.put("priority", context.getPriority().getPriority());
    }
    Long lifetime = context.getApplicationTimeouts().get(ApplicationTimeoutType.LIFETIME);
    if (lifetime != null) {
      request.put("lifetime_seconds", lifetime);
    }
    ObjectNode application = request.putObject("application");
    application.put("id", context.getApplicationId().toString());
    application.put("name", context.getApplicationName());
    Json.putAll(application, "tags", context.getApplicationTags());
    scheduler.facts().addTo(application, context);
    return request;
  }

  /** Names the end user in whose queue a trusted service wants its submission. */
  public static void placeFor(ObjectNode submission, String endUser) {
    submission.putObject("place_for").put("user", endUser);
  }

  /** An action on an application that the ResourceManager has. */
  public static ObjectNode about(
      Caller caller, String action, RMApp app, ReportingScheduler scheduler) {
    ObjectNode request = caller.request(action);
    ObjectNode application = request.putObject("application");
    application.put("id", app.getApplicationId().toString()).put("name", fit(app.getName()));
    Json.putAll(application, "tags", app.getApplicationTags());
    scheduler.facts().addTo(application, app.getApplicationSubmissionContext());
    application.put("owner", app.getUser()).put("queue", scheduler.queues().pathOf(app));
    application.put("priority", app.getApplicationPriority().getPriority());
    application.put("submitted_at", Json.time(app.getSubmitTime()));
    if (expiry(app) > 0) {
      application.put("expires_at", Json.time(expiry(app)));
    }
    // The ResourceManager forgets this once the application has finished.
    ContainerLaunchContext master = app.getApplicationSubmissionContext().getAMContainerSpec();
    if (master != null) {
      setAcls(request, master.getApplicationACLs());
    }
    return request;
  }

  /** Puts an application's own ACLs in a request about it. */
  public static void setAcls(ObjectNode request, Map<ApplicationAccessType, String> acls) {
    ObjectNode application = (ObjectNode) request.get("application");
    application.put("view_acl", fit(acls.get(ApplicationAccessType.VIEW_APP)));
    application.put("modify_acl", fit(acls.get(ApplicationAccessType.MODIFY_APP)));
  }

  /** When an application's life ends, in milliseconds since 1970, or 0 if never. */
  public static long expiry(RMApp app) {
    return app.getApplicationTimeouts().getOrDefault(ApplicationTimeoutType.LIFETIME, 0L);
  }

  /** Looks up the groups of those whom a request names. It may take long. */
  public static ObjectNode addGroups(ObjectNode request) throws UnavailableException {
    Json.putAll(request, "groups", groupsOf(request.get("user").asText()));
    if (request.has("place_for")) {
      addGroups((ObjectNode) request.get("place_for"));
    }
    return request;
  }

  /** Leaves out a text that is too long, which only an application from before authzd can have. */
  static String fit(String text) {
    return text == null || text.length() > MAX_TEXT ? "" : text;
  }

  // UserGroupInformation would turn a failure into no groups, which slips past a deny on a group.
  // Hadoop's mappings answer "none" when LDAP is down, so that counts as a failure here too.
  @SuppressWarnings("deprecation") // Hadoop 3.3 has no getGroupsSet
  static List<String> groupsOf(String user) throws UnavailableException {
    try {
      return Groups.getUserToGroupsMappingService().getGroups(user);
    } catch (IOException | RuntimeException e) {
      throw new UnavailableException("the ResourceManager cannot find the groups of " + user, e);
    }
  }
}
