package io.github.yarnauthzd.entitle;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.github.yarnauthzd.daemon.Json;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

class LedgerTest {
  private static final Set<String> LEAVES = new HashSet<>(Arrays.asList("p.a", "p.b", "p.c"));

  private final Ledger held = Ledger.EMPTY.with(Arrays.asList(change("p.a", "", 60)), LEAVES);

  @Test
  void capacityTakenBackCanBeGivenInTheSameList() {
    Ledger next = held.with(Arrays.asList(change("p.b", "", 60), change("p.a", "", 0)), LEAVES);
    assertEquals(0, next.of("p.a").get("").capacity);
    assertEquals(60, next.of("p.b").get("").capacity);
  }

  @Test
  void eachLabelIsCountedOnItsOwn() {
    Ledger next = held.with(Arrays.asList(change("p.b", "gpu", 60)), LEAVES);
    assertEquals(60, next.of("p.b").get("gpu").capacity);
  }

  @Test
  void oneUnsoundChangeVoidsTheList() {
    List<JsonNode> unsound =
        Arrays.asList(
            change("p.b", "", 31),
            change("other.b", "", 1),
            change("p.b", "", Double.NaN),
            change("p.b", "", Double.POSITIVE_INFINITY),
            change("p.b", "", -1),
            change("p.b", "", 20).put("maximum_capacity", 10),
            change("p.b", "", 20).put("capacity", "20"));
    for (JsonNode each : unsound) {
      List<JsonNode> changes = Arrays.asList(change("p.c", "", 10), each);
      assertThrows(IllegalArgumentException.class, () -> held.with(changes, LEAVES), "" + each);
      assertTrue(held.of("p.c").isEmpty());
    }
  }

  private static ObjectNode change(String leaf, String label, double capacity) {
    ObjectNode change = Json.object().put("queue", leaf).put("label", label);
    return change.put("capacity", capacity).put("maximum_capacity", 100);
  }
}
