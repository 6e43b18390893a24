package io.github.yarnauthzd.oracle;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.hadoop.security.GroupMappingServiceProvider;
import org.apache.hadoop.security.Groups;

/** A group mapping that answers with the groups that the present request states. */
public final class GivenGroups implements GroupMappingServiceProvider {
  private static final Map<String, List<String>> GROUPS = new ConcurrentHashMap<>();

  static void take(JsonNode request) {
    GROUPS.clear();
    for (JsonNode subject : List.of(request.path("place_for"), request)) {
      List<String> groups = new ArrayList<>();
      subject.path("groups").forEach(group -> groups.add(group.asText()));
      GROUPS.put(subject.path("user").asText(), groups);
    }
    Groups.getUserToGroupsMappingService().refresh();
  }

  @Override
  public List<String> getGroups(String user) {
    return GROUPS.getOrDefault(user, List.of());
  }

  @Override
  public void cacheGroupsRefresh() {}

  @Override
  public void cacheGroupsAdd(List<String> groups) {}
}
