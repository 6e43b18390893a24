package io.github.yarnauthzd.ranger;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.List;

/**
 * Ranger's side of the differential test. It reads a list of clusters, each with its policies, roles
 * and requests, and writes for each request the verdicts on submit-app and on admin-queue.
 */
public final class Oracle {
  private Oracle() {}

  public static void main(String[] args) throws Exception {
    List<List<List<String>>> all = new ArrayList<>();
    for (JsonNode cluster : Engine.JSON.readTree(System.in)) {
      Engine engine = new Engine(cluster);
      List<List<String>> verdicts = new ArrayList<>();
      for (JsonNode request : cluster.get("requests")) {
        Engine.Question question = Engine.Question.of(request);
        verdicts.add(List.of(engine.verdict(question, "submit-app"), engine.verdict(question, "admin-queue")));
      }
      all.add(verdicts);
    }
    Engine.JSON.writeValue(System.out, all);
    System.exit(0); // Ranger leaves threads running
  }
}
