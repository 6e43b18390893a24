package io.github.yarnauthzd.ranger;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Date;
import java.util.List;

/**
 * Ranger's side of the benchmark. The first line of its input has the policies, the roles and the
 * callers. Each further line is a round of checks, which it answers with a line: the nanoseconds
 * that they took, and a 1 or a 0 for each.
 */
public final class Benchmark {
  private Benchmark() {}

  public static void main(String[] args) throws Exception {
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    JsonNode setup = Engine.JSON.readTree(input.readLine());
    Engine engine = new Engine(setup);
    List<Engine.Question> callers = new ArrayList<>();
    setup.get("callers").forEach(caller -> callers.add(Engine.Question.of(caller)));

    for (String line = input.readLine(); line != null; line = input.readLine()) {
      List<Engine.Question> round = new ArrayList<>();
      Date now = new Date();
      for (JsonNode check : Engine.JSON.readTree(line)) {
        Engine.Question caller = callers.get(check.get("caller").asInt());
        round.add(new Engine.Question(check.get("user").asText(), caller.groups(), check.get("queue").asText(), null, now));
      }
      StringBuilder verdicts = new StringBuilder(round.size());
      long start = System.nanoTime();
      for (Engine.Question question : round) {
        verdicts.append(engine.verdict(question, "submit-app").equals("allow") ? '1' : '0');
      }
      long took = System.nanoTime() - start;
      System.out.println(took + " " + verdicts);
    }
    System.exit(0); // Ranger leaves threads running
  }
}
