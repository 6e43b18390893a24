package io.github.yarnauthzd;

import io.github.yarnauthzd.cluster.Await;
import io.github.yarnauthzd.cluster.Cluster;
import io.github.yarnauthzd.cluster.Job;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.exceptions.YarnException;

/**
 * Clients that keep submitting over RPC and REST, whatever state the ResourceManager is in. Maria
 * asks for too high a priority, and Mallory is in no ACL.
 */
final class Crowd {
  private static final int PAUSE_MILLIS = 40;

  private final Cluster cluster;
  private final List<Thread> clients = new ArrayList<>();
  private final AtomicInteger lastId = new AtomicInteger();
  private final Map<String, Set<String>> outcomes = new ConcurrentHashMap<>();
  private volatile boolean stopped;

  Crowd(Cluster cluster) {
    this.cluster = cluster;
    for (String user : List.of("maria", "mallory")) {
      start(user + " REST", () -> submitOverRest(user));
      start(user + " RPC", () -> submitOverRpc(user));
    }
  }

  /** Waits until a client, such as "maria REST", has an outcome anew. */
  void await(String client, String outcome) throws Exception {
    outcomes.get(client).remove(outcome);
    Await.until(client + ": " + outcome, () -> outcomes.get(client).contains(outcome));
  }

  /** Waits until each client gets the answer of a ResourceManager that is up. */
  void awaitService() throws Exception {
    await("maria REST", "202");
    await("mallory REST", "403");
    await("maria RPC", "accepted");
    await("mallory RPC", "refused");
  }

  /** Lets the calls that are under way end. */
  void stop() throws InterruptedException {
    stopped = true;
    for (Thread client : clients) {
      client.join();
    }
  }

  private void start(String name, Callable<String> submission) {
    outcomes.put(name, ConcurrentHashMap.newKeySet());
    Thread client = new Thread(() -> repeat(name, submission), name);
    client.setDaemon(true);
    client.start();
    clients.add(client);
  }

  private void repeat(String name, Callable<String> submission) {
    while (!stopped) {
      try {
        Thread.sleep(PAUSE_MILLIS);
        outcomes.get(name).add(submission.call());
      } catch (Exception e) { // the ResourceManager is down, or on its way there
        outcomes.get(name).add("failed");
      }
    }
  }

  // A client need not ask the ResourceManager for an id.
  private String submitOverRest(String user) throws IOException, InterruptedException {
    ApplicationId id = ApplicationId.newInstance(1, lastId.incrementAndGet());
    String body = Job.json(id, "default", 99);
    return String.valueOf(cluster.rest(user, "POST", "apps", body).statusCode());
  }

  private String submitOverRpc(String user) throws IOException {
    try {
      cluster.as(user).submitAndGo(Job.in("default").priority(99).managed());
      return "accepted";
    } catch (YarnException e) {
      return e.getMessage().contains("authzd refused") ? "refused" : "failed";
    }
  }
}
