package io.github.yarnauthzd;

import static io.github.yarnauthzd.Checks.refused;

import io.github.yarnauthzd.cluster.Await;
import io.github.yarnauthzd.cluster.Cluster;
import io.github.yarnauthzd.cluster.Install;
import io.github.yarnauthzd.cluster.Job;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Shadow mode foretells the refusals that the adapter makes by itself. */
class ShadowGapsTest {
  @Test
  void aUserWithNoGroupsCountsAsRefused(@TempDir Path dir) throws Exception {
    try (Cluster cluster = new Cluster(dir, Install.SHADOW)) {
      cluster.queues.set("root.default.acl_submit_applications=*");
      cluster.start().as("nobody-known").submit(Job.in("default"));
      cluster.as("dr.who").submit(Job.in("default")); // who is listed as having none
      Await.equal("the records", 2, () -> cluster.authzd.records("--action=submit").size());

      // The command's exit status is 1, as for any difference.
      String[] words = {"1 of 2 requests differ", "groups of nobody-known", "does not see"};
      refused(() -> cluster.authzd.onState("shadow"), words);
      refused(() -> cluster.authzd.onState("shadow", "--policy=" + cluster.conf), words);
    }
  }
}
