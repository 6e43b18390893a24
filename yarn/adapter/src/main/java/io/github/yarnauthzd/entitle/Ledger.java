package io.github.yarnauthzd.entitle;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/**
 * Who holds what of one parent, by leaf and node label. It is immutable, and is where changes are
 * checked: the scheduler itself would take any sum, and NaN.
 */
final class Ledger {
  static final Ledger EMPTY = new Ledger(Collections.emptyMap());
  // Lets six shares of 16.6667 fit.
  private static final double WHOLE = 100.001;

  private final Map<String, Map<String, Share>> shares;

  private Ledger(Map<String, Map<String, Share>> shares) {
    this.shares = shares;
  }

  Map<String, Share> of(String leaf) {
    return shares.getOrDefault(leaf, Collections.emptyMap());
  }

  boolean hasRoom(String label, double capacity) {
    double sum = capacity;
    for (Map<String, Share> byLabel : shares.values()) {
      sum += byLabel.containsKey(label) ? byLabel.get(label).capacity : 0;
    }
    return sum <= WHOLE;
  }

  /** The ledger of just these leaves. */
  Ledger retain(Set<String> leaves) {
    Map<String, Map<String, Share>> kept = new HashMap<>(shares);
    kept.keySet().retainAll(leaves);
    return new Ledger(kept);
  }

  /**
   * The ledger after all of the daemon's changes.
   *
   * @throws IllegalArgumentException if any is not sound
   */
  Ledger with(Iterable<JsonNode> changes, Set<String> leaves) {
    Map<String, Map<String, Share>> next = new HashMap<>(shares);
    Set<String> labels = new HashSet<>();
    for (JsonNode change : changes) {
      String leaf = change.path("queue").asText();
      String label = change.path("label").asText();
      double capacity = percent(change, "capacity");
      double maximum = percent(change, "maximum_capacity");
      require(leaves.contains(leaf), leaf + " is no auto-created leaf of this parent");
      require(capacity <= maximum, "the capacity of " + leaf + " is above its maximum");
      Map<String, Share> byLabel = new HashMap<>(next.getOrDefault(leaf, Collections.emptyMap()));
      byLabel.put(label, new Share(capacity, maximum));
      next.put(leaf, byLabel);
      labels.add(label);
    }
    Ledger ledger = new Ledger(next);
    for (String label : labels) {
      require(ledger.hasRoom(label, 0), "the leaves would hold more than their parent");
    }
    return ledger;
  }

  private static double percent(JsonNode change, String field) {
    double value = change.path(field).isNumber() ? change.get(field).doubleValue() : Double.NaN;
    require(value >= 0 && value <= 100, field + " is not between 0 and 100 in " + change);
    return value;
  }

  private static void require(boolean holds, String problem) {
    if (!holds) {
      throw new IllegalArgumentException(problem);
    }
  }
}
