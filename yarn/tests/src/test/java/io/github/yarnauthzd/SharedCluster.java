package io.github.yarnauthzd;

import com.fasterxml.jackson.databind.JsonNode;
import io.github.yarnauthzd.cluster.Cluster;
import io.github.yarnauthzd.cluster.Install;
import io.github.yarnauthzd.cluster.Job;
import io.github.yarnauthzd.cluster.Terms;
import io.github.yarnauthzd.cluster.User;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;

/** Starts one cluster for all the tests of a class. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class SharedCluster {
  Cluster cluster;

  abstract Install install();

  void configure() throws Exception {}

  void started() throws Exception {}

  @BeforeAll
  void start(@TempDir Path dir) throws Exception {
    cluster = new Cluster(dir, install());
    configure();
    cluster.start();
    started();
  }

  @AfterAll
  void stop() {
    cluster.close();
  }

  User as(String name) {
    return cluster.as(name);
  }

  /** Submits as a user, and returns what the report then shows. */
  Terms terms(String user, Job job) throws Exception {
    return as(user).terms(as(user).submit(job));
  }

  List<JsonNode> recordsOf(ApplicationId id, String... filters) throws Exception {
    List<String> all = new ArrayList<>(List.of(filters));
    all.add("--application=" + id);
    return cluster.authzd.records(all.toArray(String[]::new));
  }
}
