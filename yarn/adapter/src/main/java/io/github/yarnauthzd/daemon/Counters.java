package io.github.yarnauthzd.daemon;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The quotas' counters in which an application counts, under one revision of the policy. */
public final class Counters {
  /** What is known before a daemon has answered. No policy has this revision. */
  public static final Counters UNKNOWN = new Counters("unknown", true, Collections.emptyMap());

  private final String revision;
  private final boolean policyHasQuotas;
  private final Map<String, Integer> lowestPriorities;

  private Counters(String revision, boolean policyHasQuotas, Map<String, Integer> lowest) {
    this.revision = revision;
    this.policyHasQuotas = policyHasQuotas;
    lowestPriorities = lowest;
  }

  static List<Counters> parse(JsonNode answer) {
    List<Counters> all = new ArrayList<>();
    for (JsonNode counters : answer.path("counters")) {
      Map<String, Integer> lowest = new HashMap<>();
      for (JsonNode counter : counters) {
        int from = counter.path("from_priority").asInt(Integer.MIN_VALUE);
        lowest.put(counter.path("name").asText(), from);
      }
      boolean hasQuotas = answer.path("has_quotas").asBoolean(true);
      all.add(new Counters(answer.path("revision").asText(), hasQuotas, lowest));
    }
    return all;
  }

  public String revision() {
    return revision;
  }

  /** Whether any application at all can have counters under this revision. */
  public boolean policyHasQuotas() {
    return policyHasQuotas;
  }

  public Set<String> names() {
    return lowestPriorities.keySet();
  }

  /** Whether one of these counters includes an application of this priority. */
  public boolean counts(String name, int priority) {
    return priority >= lowestPriorities.get(name);
  }
}
