package io.github.yarnauthzd.oracle;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.github.yarnauthzd.cluster.Job;
import io.github.yarnauthzd.cluster.Terms;
import io.github.yarnauthzd.cluster.User;
import java.io.IOException;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.records.ApplicationAccessType;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationReport;
import org.apache.hadoop.yarn.api.records.ApplicationTimeoutType;
import org.apache.hadoop.yarn.api.records.QueueACL;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.server.api.protocolrecords.RefreshNodesRequest;
import org.apache.hadoop.yarn.server.resourcemanager.recovery.records.ApplicationStateData;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CSQueue;

/** Acts out requests with Hadoop's own clients, and says what came of each. */
final class Actor {
  private final StockManager manager;
  private final Map<String, User> users = new HashMap<>();

  Actor(StockManager manager) {
    this.manager = manager;
  }

  ObjectNode answer(JsonNode request) throws Exception {
    GivenGroups.take(request);
    ObjectNode answer = attempt(request);
    // What a template gives a queue settles only at a refresh, so the request is made again then.
    boolean submission = request.path("action").asText().equals("submit");
    if (submission && !manager.createdQueues().isEmpty()) {
      manager.refreshQueues();
      answer.set("settled", attempt(request));
    }
    manager.forgetCreatedQueues();
    return answer;
  }

  void close() {
    users.values().forEach(User::close);
  }

  private ObjectNode attempt(JsonNode request) throws Exception {
    User user = user(request);
    try {
      return switch (request.get("action").asText()) {
        case "submit" -> granted(user.submit(job(request)));
        case "access" -> access(user, request);
        case "admin" -> {
          user.admin().refreshNodes(RefreshNodesRequest.newInstance());
          yield verdict(true);
        }
        default -> onApplication(user, request);
      };
    } catch (YarnException | IOException | RuntimeException e) {
      String why = String.valueOf(e.getMessage()).lines().findFirst().orElse("");
      if (why.matches(".* already has \\d+ applications.*")) {
        return skipped("the queue is full");
      }
      // Ids and times differ from run to run, and a recording must not.
      why = why.replaceAll("application_\\d+_\\d+", "APP").replaceAll("-time=\\S+", "-time");
      return verdict(false).put("error", why);
    }
  }

  private static Job job(JsonNode request) {
    Job job = Job.in(request.path("queue").asText("default"));
    job.name(request.at("/application/name").asText(""));
    if (request.has("priority")) {
      job.priority(request.get("priority").asInt());
    }
    if (request.has("lifetime_seconds")) {
      job.lifetime(request.get("lifetime_seconds").asLong());
    }
    if (request.has("place_for")) {
      job.tags("userid=" + request.at("/place_for/user").asText());
    }
    return job;
  }

  private ObjectNode access(User user, JsonNode request) throws YarnException, IOException {
    CSQueue queue = manager.queues().getQueue(request.path("queue").asText("default"));
    if (queue == null) {
      return skipped("Hadoop lists the ACLs only of queues that exist");
    }
    boolean submit = request.get("access").asText().equals("submit");
    QueueACL acl = submit ? QueueACL.SUBMIT_APPLICATIONS : QueueACL.ADMINISTER_QUEUE;
    return verdict(
        user.client.getQueueAclsInfo().stream()
            .filter(info -> info.getQueueName().equals(queue.getQueuePath()))
            .anyMatch(info -> info.getUserAcls().contains(acl)));
  }

  private ObjectNode onApplication(User user, JsonNode request) throws Exception {
    // The request's times are moved so that its own is now.
    long shift = request.has("time") ? System.currentTimeMillis() - millis(request.get("time")) : 0;
    ApplicationId id = user.newId();
    if (!manager.plant(stored(id, request.get("application"), shift))) {
      return skipped("no application can be in that queue");
    }
    switch (request.get("action").asText()) {
      case "view" -> {
        return verdict(user.canView(id));
      }
      case "kill" -> {
        user.client.killApplication(id);
        return verdict(true);
      }
      case "update-priority" -> user.setPriority(id, request.get("priority").asInt());
      case "update-lifetime" -> user.setExpiry(id, millis(request.get("expires_at")) + shift);
      case "move" -> user.move(id, request.get("queue").asText());
      default -> throw new AssertionError(request);
    }
    return granted(id);
  }

  private static ApplicationStateData stored(ApplicationId id, JsonNode app, long shift) {
    Job job = Job.in(app.get("queue").asText()).priority(app.path("priority").asInt()).name("");
    job.acl(ApplicationAccessType.VIEW_APP, app.path("view_acl").asText(" "));
    job.acl(ApplicationAccessType.MODIFY_APP, app.path("modify_acl").asText(" "));
    JsonNode at = app.get("submitted_at");
    long submitted = at == null ? System.currentTimeMillis() : millis(at) + shift;
    ApplicationStateData state =
        ApplicationStateData.newInstance(
            submitted, submitted, job.context(id), app.get("owner").asText());
    if (app.has("expires_at")) {
      long expiry = millis(app.get("expires_at")) + shift;
      state.setApplicationTimeouts(new HashMap<>(Map.of(ApplicationTimeoutType.LIFETIME, expiry)));
    }
    return state;
  }

  private ObjectNode granted(ApplicationId id) throws Exception {
    ApplicationReport report = user(StockManager.OWN_USER, "").report(id);
    long expiry = Terms.expiry(report);
    // A report may have a short name, and lacks the time of submission.
    CSQueue queue = (CSQueue) manager.queues().getSchedulerApplications().get(id).getQueue();
    long submitted = manager.app(id).getSubmitTime();
    return verdict(true)
        .put("queue", queue.getQueuePath())
        .put("priority", report.getPriority().getPriority())
        .put("lifetime_seconds", expiry == 0 ? 0 : (expiry - submitted) / 1000);
  }

  private User user(JsonNode request) {
    return user(request.get("user").asText(), request.path("real_user").asText());
  }

  private User user(String name, String service) {
    UserGroupInformation ugi =
        service.isEmpty()
            ? UserGroupInformation.createRemoteUser(name)
            : UserGroupInformation.createProxyUser(
                name, UserGroupInformation.createRemoteUser(service));
    return users.computeIfAbsent(name + "\n" + service, key -> new User(ugi, manager.site()));
  }

  private static long millis(JsonNode time) {
    return Instant.parse(time.asText()).toEpochMilli();
  }

  private static ObjectNode verdict(boolean allowed) {
    return Oracle.JSON.createObjectNode().put("allowed", allowed);
  }

  private static ObjectNode skipped(String why) {
    return verdict(false).put("skipped", why);
  }
}
