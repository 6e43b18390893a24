package io.github.yarnauthzd;

import static io.github.yarnauthzd.Checks.refused;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.github.yarnauthzd.cluster.Await;
import io.github.yarnauthzd.cluster.Cluster;
import io.github.yarnauthzd.cluster.Install;
import io.github.yarnauthzd.cluster.Job;
import io.github.yarnauthzd.cluster.Release;
import io.github.yarnauthzd.cluster.User;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.Resource;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Auto-created leaves, whose parent has room for two. */
class EntitlementTest {
  private static final String TEMPLATE = "root.users.leaf-queue-template.capacity";
  private static final String INTERVAL =
      "yarn.resourcemanager.monitor.capacity.queue-entitlement.monitoring_interval";

  @Test
  void leavesGetCapacityInOrderOfSubmissionAndLoseItWhenIdle(@TempDir Path dir) throws Exception {
    try (Cluster cluster = new Cluster(dir, Install.JAR)) {
      // Hadoop's own monitor, where a cluster has it on, must not interfere.
      cluster.yarn.set(
          """
          yarn.resourcemanager.scheduler.monitor.enable=true
          yarn.resourcemanager.scheduler.monitor.policies=org.apache.hadoop.yarn.server.\
          resourcemanager.scheduler.capacity.QueueManagementDynamicEditPolicy
          yarn.resourcemanager.monitor.capacity.queue-management.monitoring-interval=50
          """);
      cluster.start();
      ApplicationId cys = cluster.as("cy").submit(Job.in("default"));
      cluster.as("bob").submit(Job.in("default"));
      ApplicationId anns = cluster.as("ann").submit(Job.in("default"));
      Await.equal("ann, bob and cy", List.of(0, 50, 50), () -> capacities(cluster));

      cluster.as("admin").refreshQueues();
      assertEquals(List.of(0, 50, 50), capacities(cluster));

      cluster.as("cy").kill(cys);
      Await.equal("ann, bob and cy", List.of(50, 50, 0), () -> capacities(cluster));
      cluster.as("ann").kill(anns);
      Await.equal("ann, bob and cy", List.of(0, 50, 0), () -> capacities(cluster));
    }
  }

  @Test
  void aLeafStartsAtZeroAndMayShareItsShortName(@TempDir Path dir) throws Exception {
    try (Cluster cluster = new Cluster(dir, Install.JAR)) {
      cluster.yarn.set(INTERVAL + "=3600000");
      cluster.queues.set("queue-mappings=u:ann:root.users.etl");
      User ann = cluster.start().as("ann");
      if (Release.hasShortQueueNames()) { // Hadoop would run it in root.etl, which ann may not use
        refused(() -> ann.submit(Job.in("default")), "would confuse root.users.etl with root.etl");
        return;
      }
      assertEquals("root.users.etl", ann.terms(ann.submit(Job.in("default"))).queue());
      assertEquals("root.users.etl", ann.terms(ann.submit(Job.in("default"))).queue());
      assertEquals(0, ann.capacity("root.users.etl"));
    }
  }

  @ParameterizedTest
  @CsvSource({"false, true", "true, true", "true, false"})
  void aShareIsRealMemoryOnceANodeHasJoined(boolean absolute, boolean legacy, @TempDir Path dir)
      throws Exception {
    Assumptions.assumeFalse(
        absolute && Release.isBefore("3.4.0"), "Hadoop 3.4 added templates in absolute resources");
    try (Cluster cluster = new Cluster(dir, Install.JAR)) {
      cluster.queues.set("legacy-queue-mode.enabled=" + legacy);
      if (absolute) {
        for (String queue : List.of("default", "etl", "short", "brief")) {
          cluster.queues.set("root." + queue + ".capacity=[memory=10240,vcores=10]");
        }
        cluster.queues.set("root.users.capacity=[memory=40960,vcores=40]");
        cluster.queues.set("root.users.leaf-queue-template.capacity=[memory=20480,vcores=20]");
      }
      cluster.start().addNode(Resource.newInstance(102_400, 100));
      ApplicationId cys = cluster.as("cy").submit(Job.in("default"));
      cluster.as("bob").submit(Job.in("default"));
      cluster.as("ann").submit(Job.in("default"));
      Await.equal("their memory", List.of(0L, 20_480L, 20_480L), () -> memory(cluster));
      cluster.as("admin").refreshQueues();
      assertEquals(List.of(0L, 20_480L, 20_480L), memory(cluster));
      cluster.as("cy").kill(cys);
      Await.equal("their memory", List.of(20_480L, 20_480L, 0L), () -> memory(cluster));
    }
  }

  @Test
  void sharesAreRealWithoutTheLegacyQueueMode(@TempDir Path dir) throws Exception {
    Assumptions.assumeFalse(Release.isBefore("3.4.0"), "Hadoop 3.4 brought the other mode");
    try (Cluster cluster = new Cluster(dir, Install.JAR)) {
      cluster.queues.set("legacy-queue-mode.enabled=false");
      cluster.start().addNode(Resource.newInstance(102_400, 100));
      ApplicationId cys = cluster.as("cy").submit(Job.in("default"));
      cluster.as("bob").submit(Job.in("default"));
      cluster.as("ann").submit(Job.in("default"));
      Await.equal("their memory", List.of(0L, 20_480L, 20_480L), () -> memory(cluster));

      cluster.queues.set(TEMPLATE + "=[memory=50%,vcores=50%]");
      cluster.as("admin").refreshQueues();
      assertEquals(List.of(0L, 20_480L, 20_480L), memory(cluster));
      cluster.as("cy").kill(cys);
      Await.equal("their memory", List.of(20_480L, 20_480L, 0L), () -> memory(cluster));
      assertEquals(List.of(50, 50, 0), capacities(cluster));

      // A weight is no fixed share, so Hadoop divides the parent among all the leaves.
      cluster.queues.set(TEMPLATE + "=1w");
      cluster.as("admin").refreshQueues();
      Await.equal("their memory", List.of(13_312L, 13_312L, 13_312L), () -> memory(cluster));
    }
  }

  static List<Integer> capacities(Cluster cluster) throws Exception {
    List<Integer> percent = new ArrayList<>();
    for (String leaf : List.of("ann", "bob", "cy")) {
      percent.add(cluster.as("admin").capacity("root.users." + leaf));
    }
    return percent;
  }

  // Over RPC, Hadoop 3.1.1 and 3.3.4 report 0 for every queue.
  private static List<Long> memory(Cluster cluster) throws Exception {
    String json = cluster.rest("admin", "GET", "scheduler", "").body();
    Map<String, JsonNode> queues = new HashMap<>();
    for (JsonNode queue : new ObjectMapper().readTree(json).findParents("queueName")) {
      queues.put(queue.get("queueName").asText(), queue);
    }
    List<Long> guaranteed = new ArrayList<>();
    for (String leaf : List.of("ann", "bob", "cy")) {
      long megabytes = queues.get(leaf).findValue("effectiveMinResource").get("memory").asLong();
      guaranteed.add(1024 * Math.round(megabytes / 1024.0));
    }
    return guaranteed;
  }
}
