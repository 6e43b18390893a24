package io.github.yarnauthzd.daemon;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.Arrays;
import java.util.List;

/**
 * Speaks to a daemon of the first release, which refuses fields that it does not know. Its language
 * has no quotas and no conditions, so nothing is skipped by leaving those fields out.
 */
final class FirstRelease {
  private static final List<String> APPLICATION_FIELDS =
      Arrays.asList(
          "id", "name", "tags", "owner", "queue", "priority", "submitted_at", "expires_at",
          "view_acl", "modify_acl");

  private FirstRelease() {}

  /** A copy of a body with only the fields that the first release knows. */
  static JsonNode understood(JsonNode body) {
    JsonNode copy = body.deepCopy();
    for (JsonNode request : copy.findParents("application")) {
      ((ObjectNode) request).remove("usage");
      ((ObjectNode) request.get("application")).retain(APPLICATION_FIELDS);
    }
    return copy;
  }

  /** Stands for its answer about the counters of so many requests. */
  static JsonNode noCounters(int requests) {
    ObjectNode answer = Json.object().put("revision", "first-release").put("has_quotas", false);
    for (int i = 0; i < requests; i++) {
      answer.withArray("counters").addArray();
    }
    return answer;
  }
}
