package io.github.yarnauthzd;

import static io.github.yarnauthzd.Checks.refused;

import io.github.yarnauthzd.cluster.Install;
import io.github.yarnauthzd.cluster.Job;
import io.github.yarnauthzd.cluster.User;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.junit.jupiter.api.Test;

/** The install that a managed cluster can do: a jar and properties. */
class JarTest extends EitherInstall {
  @Override
  Install install() {
    return Install.JAR;
  }

  @Override
  Job forceable(Job job) {
    return job.tags("authzd:allow-forced-move");
  }

  @Override
  void force(User user, ApplicationId id, String queue) throws Exception {
    user.move(id, queue);
  }

  @Test
  void aRefusedMoveNamesTheTag() throws Exception {
    ApplicationId id = as("maria").submit(Job.in("default"));
    refused(() -> as("maria").move(id, "short"), "the tag authzd:allow-forced-move");
  }
}
