package io.github.yarnauthzd;

import static io.github.yarnauthzd.Checks.refused;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.github.yarnauthzd.cluster.Cluster;
import io.github.yarnauthzd.cluster.Install;
import io.github.yarnauthzd.cluster.Job;
import io.github.yarnauthzd.cluster.Terms;
import io.github.yarnauthzd.cluster.User;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** This jar works with the daemon of the first release, and follows its upgrade. */
class ReleasedDaemonTest {
  @Test
  void theJarWorksWithItAndCountsOnceItIsUpgraded(@TempDir Path dir) throws Exception {
    String released = System.getProperty("released-daemon", "");
    assumeTrue(!released.isEmpty(), "yarn/test builds that daemon where it has the git history");
    try (Cluster cluster = new Cluster(dir, Install.LAUNCHER)) {
      String present = cluster.authzd.binary;
      cluster.authzd.binary = released;
      cluster.yarn.set("authzd.grace-period=60s");
      User maria = cluster.start().as("maria");
      ApplicationId id = maria.submit(Job.in("default").type("SPARK").priority(10));
      assertEquals(new Terms("root.default", 4, 36_000), maria.terms(id));
      assertEquals(3, maria.setPriority(id, 3));
      assertEquals(600, maria.setLifetime(id, 600));
      refused(() -> cluster.as("mallory").submit(Job.in("etl")), "may not submit");

      cluster.queues.set("priority-acls=[user=maria max-priorty=1]");
      refused(cluster.as("admin")::refreshQueues, "max-priorty");
      cluster.queues.set("priority-acls=[user=maria max-priority=9]");
      cluster.as("admin").refreshQueues();
      assertEquals(9, maria.setPriority(id, 9));

      cluster.authzd.stop();
      Files.writeString(
          cluster.conf.resolve("authzd.yaml"),
          "version: 1\nquotas: [{name: urgent, everyone: true, from-priority: 8, applications: 2}]");
      cluster.authzd.binary = present;
      cluster.authzd.start();
      assertEquals(9, maria.terms(maria.submit(Job.in("default").priority(9))).priority());
      assertEquals(7, maria.terms(maria.submit(Job.in("default").priority(9))).priority());
    }
  }
}
