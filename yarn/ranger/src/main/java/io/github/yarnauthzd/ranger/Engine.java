package io.github.yarnauthzd.ranger;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.time.Instant;
import java.util.Date;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.apache.ranger.authorization.hadoop.config.RangerPluginConfig;
import org.apache.ranger.plugin.conditionevaluator.RangerIpMatcher;
import org.apache.ranger.plugin.model.RangerServiceDef;
import org.apache.ranger.plugin.policyengine.RangerAccessRequestImpl;
import org.apache.ranger.plugin.policyengine.RangerAccessResourceImpl;
import org.apache.ranger.plugin.policyengine.RangerAccessResult;
import org.apache.ranger.plugin.policyengine.RangerPolicyEngineOptions;
import org.apache.ranger.plugin.service.RangerBasePlugin;
import org.apache.ranger.plugin.store.EmbeddedServiceDefsUtil;
import org.apache.ranger.plugin.util.RangerRoles;
import org.apache.ranger.plugin.util.ServiceDefUtil;
import org.apache.ranger.plugin.util.ServicePolicies;

/** Ranger's engine on one service's policies, set up as its YARN plugin sets it up. */
final class Engine {
  static final ObjectMapper JSON = new ObjectMapper().disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES);

  /** A caller's question about a queue, read from a request in authzd's JSON. */
  record Question(String user, Set<String> groups, String queue, String address, Date time) {
    static Question of(JsonNode request) {
      Set<String> groups = new HashSet<>();
      request.path("groups").forEach(group -> groups.add(group.asText()));
      Date time = request.has("time") ? Date.from(Instant.parse(request.get("time").asText())) : new Date();
      return new Question(request.get("user").asText(), groups, request.get("queue").asText(), request.path("remote_address").textValue(), time);
    }
  }

  private final RangerBasePlugin plugin;

  /** Takes an object with the plugin's two caches, as "policies" and "roles". */
  Engine(JsonNode caches) throws Exception {
    ServicePolicies policies = JSON.treeToValue(caches.get("policies"), ServicePolicies.class);
    policies.setServiceDef(yarn());
    RangerPolicyEngineOptions options = new RangerPolicyEngineOptions();
    options.disablePolicyRefresher = true;
    options.disableTagRetriever = true;
    options.disableUserStoreRetriever = true;
    RangerPluginConfig config = new RangerPluginConfig("yarn", policies.getServiceName(), "yarn", "", "", options);
    plugin = new RangerBasePlugin(config, policies, null, JSON.treeToValue(caches.get("roles"), RangerRoles.class));
    config.setIsFallbackSupported(true); // the constructor resets it
  }

  /** The definition that Ranger ships, with the condition and the markers that its admin server adds. */
  private static RangerServiceDef yarn() throws Exception {
    RangerServiceDef definition = EmbeddedServiceDefsUtil.instance().getEmbeddedServiceDef("yarn");
    RangerServiceDef.RangerPolicyConditionDef addresses = new RangerServiceDef.RangerPolicyConditionDef();
    addresses.setItemId(1L);
    addresses.setName("ip-range");
    addresses.setEvaluator(RangerIpMatcher.class.getName());
    definition.getPolicyConditions().add(addresses);
    definition.setMarkerAccessTypes(ServiceDefUtil.getMarkerAccessTypes(definition.getAccessTypes()));
    return definition;
  }

  /** Returns "allow", "deny", or "none" where YARN's own ACLs would decide. */
  String verdict(Question question, String access) {
    RangerAccessResourceImpl queue = new RangerAccessResourceImpl(Map.of("queue", question.queue()));
    RangerAccessRequestImpl request = new RangerAccessRequestImpl(queue, access, question.user(), question.groups(), null);
    request.setClientIPAddress(question.address());
    request.setAccessTime(question.time());
    RangerAccessResult result = plugin.isAccessAllowed(request, null);
    if (!result.getIsAccessDetermined()) {
      return "none";
    }
    return result.getIsAllowed() ? "allow" : "deny";
  }
}
