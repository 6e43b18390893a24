package io.github.yarnauthzd;

import static io.github.yarnauthzd.Checks.refused;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.github.yarnauthzd.cluster.Cluster;
import io.github.yarnauthzd.cluster.Install;
import io.github.yarnauthzd.cluster.Job;
import io.github.yarnauthzd.cluster.Release;
import io.github.yarnauthzd.cluster.User;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A real ResourceManager enforces the export of Ranger's policies that the manual uses. */
class RangerTest {
  @Test
  void anExportIsEnforcedAsItIs(@TempDir Path dir) throws Exception {
    try (Cluster cluster = new Cluster(dir, Install.JAR)) {
      for (String file : new String[] {"ranger-policies.json", "ranger-roles.json"}) {
        Path example = Path.of(System.getProperty("examples"), "ranger", file);
        Files.copy(example, cluster.conf.resolve(file));
      }
      String groups = "hadoop.user.group.static.mapping.overrides";
      cluster.core.set(groups + "=" + cluster.core.get(groups) + ";carl=analysts,contractors");
      cluster.queues.set(
          """
          root.queues=default,etl,short,brief,users,dept_ads,prod
          root.default.capacity=10
          root.dept_ads.capacity=10
          root.prod.capacity=10
          """);
      User maria = cluster.start().as("maria");

      ApplicationId id = maria.submit(Job.in("dept_ads"));
      String queue = maria.report(id).getQueue();
      assertEquals(Release.queueName("root.dept_ads"), queue, "by a role, and a pattern");
      refused(() -> cluster.as("carl").submit(Job.in("dept_ads")), "\"departments\"", ".json:4");
      refused(() -> cluster.as("erin").submit(Job.in("dept_ads")), "may not submit");
      refused(() -> cluster.as("jacob").kill(id), "jacob");

      User erin = cluster.as("erin");
      assertEquals("root.etl", erin.terms(erin.submit(Job.in("etl"))).queue(), "by YARN's own ACL");
      cluster.as("quinn").move(id, "prod");
      cluster.as("jacob").kill(id);
    }
  }
}
