package io.github.yarnauthzd;

import static io.github.yarnauthzd.Checks.refused;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.fasterxml.jackson.databind.JsonNode;
import io.github.yarnauthzd.cluster.Install;
import io.github.yarnauthzd.cluster.Job;
import io.github.yarnauthzd.cluster.User;
import java.util.Set;
import java.util.TreeSet;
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

  @Test
  void theManualListsTheMetricsThatArePublished() throws Exception {
    Set<String> listed = new TreeSet<>();
    for (Manual.Row row : Manual.rows("availability.md", "The RM's metrics")) {
      listed.addAll(Manual.names(row.first()));
    }
    Set<String> published = new TreeSet<>();
    JsonNode bean = cluster.jmx("Hadoop:service=ResourceManager,name=Authzd");
    bean.fieldNames().forEachRemaining(published::add);
    published.removeIf(name -> !bean.get(name).isNumber()); // the bean's name, type and tags
    assertEquals(published, listed);
  }
}
