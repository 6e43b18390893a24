package io.github.yarnauthzd.daemon;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.hadoop.security.Groups;
import org.apache.hadoop.security.NetgroupCache;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The netgroups that the daemon's policy names. Hadoop looks up only those that it has seen in its
 * own ACLs, so without this a deny on any other would match nobody.
 */
final class Netgroups {
  private static final Logger LOG = LoggerFactory.getLogger(Netgroups.class);

  private final Set<String> named = ConcurrentHashMap.newKeySet();

  /** Has the ResourceManager's group mapping look up the members of these netgroups. */
  void lookUp(JsonNode names) {
    List<String> netgroups = new ArrayList<>();
    names.forEach(name -> netgroups.add(name.asText()));
    if (netgroups.isEmpty()) {
      return;
    }
    Groups.getUserToGroupsMappingService().cacheGroupsAdd(netgroups);
    for (String netgroup : netgroups) {
      if (named.add(netgroup) && !NetgroupCache.isCached(netgroup)) {
        LOG.warn(
            "authzd's policy names {}, but hadoop.security.group.mapping finds no members of such a"
                + " netgroup, so rules for it match nobody",
            netgroup);
      }
    }
  }

  /** Completes each list of groups in a body. Hadoop may have cached it before the look-up. */
  void addTo(JsonNode body) {
    if (named.isEmpty()) {
      return;
    }
    for (JsonNode subject : body.findParents("groups")) {
      List<String> memberships = new ArrayList<>();
      NetgroupCache.getNetgroups(subject.path("user").asText(), memberships);
      Set<String> missing = new TreeSet<>(memberships);
      missing.retainAll(named);
      ArrayNode groups = (ArrayNode) subject.get("groups");
      groups.forEach(group -> missing.remove(group.asText()));
      missing.forEach(groups::add);
    }
  }
}
