package io.github.yarnauthzd.host;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.github.yarnauthzd.daemon.Settings;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceInformation;
import org.apache.hadoop.yarn.api.records.ResourceRequest;

/** Describes an application for the policy's conditions, from its ApplicationMaster's request. */
public final class Facts {
  private static final String RUNTIME = "YARN_CONTAINER_RUNTIME_TYPE";
  private static final String DOCKER_IMAGE = "YARN_CONTAINER_RUNTIME_DOCKER_IMAGE";
  private static final String RUNC_IMAGE = "YARN_CONTAINER_RUNTIME_RUNC_IMAGE";

  // Only these leave the ResourceManager, since an environment often holds secrets.
  private final Collection<String> variables;

  Facts(Configuration conf) {
    variables = conf.getTrimmedStringCollection(Settings.ENVIRONMENT);
  }

  void addTo(ObjectNode application, ApplicationSubmissionContext submission) {
    put(application, "type", submission.getApplicationType());
    if (submission.getUnmanagedAM()) {
      application.put("unmanaged", true);
    }
    ResourceRequest master = anywhere(submission.getAMContainerResourceRequests());
    put(application, "node_label", submission.getNodeLabelExpression());
    put(application, "node_label", master == null ? null : master.getNodeLabelExpression());
    Resource size = master == null ? submission.getResource() : master.getCapability();
    if (size != null) {
      addResources(application.putObject("resources"), size);
    }

    ContainerLaunchContext launch = submission.getAMContainerSpec(); // null once it has finished
    Map<String, String> environment =
        launch == null ? Collections.emptyMap() : launch.getEnvironment();
    put(application, "image", image(environment));
    ObjectNode attributes = application.objectNode();
    variables.forEach(name -> put(attributes, name, environment.get(name)));
    if (attributes.size() > 0) {
      application.set("attributes", attributes);
    }
  }

  /** The texts that are sent of a submission, so that its sender can be told of a long one. */
  public Collection<String> textsOf(ApplicationSubmissionContext submission) {
    Map<String, String> environment = submission.getAMContainerSpec().getEnvironment();
    List<String> texts = new ArrayList<>();
    texts.add(image(environment));
    variables.forEach(name -> texts.add(environment.get(name)));
    texts.removeIf(text -> text == null);
    return texts;
  }

  // Hadoop takes the label and the size from the request that names no host or rack.
  private static ResourceRequest anywhere(List<ResourceRequest> requests) {
    return requests == null
        ? null
        : requests.stream()
            .filter(request -> ResourceRequest.isAnyLocation(request.getResourceName()))
            .findFirst()
            .orElse(requests.isEmpty() ? null : requests.get(0));
  }

  private static String image(Map<String, String> environment) {
    boolean runc = "runc".equalsIgnoreCase(environment.get(RUNTIME));
    return runc || !environment.containsKey(DOCKER_IMAGE)
        ? environment.get(RUNC_IMAGE)
        : environment.get(DOCKER_IMAGE);
  }

  private static void addResources(ObjectNode resources, Resource size) {
    for (ResourceInformation resource : size.getResources()) {
      if (resource.getValue() > 0) {
        boolean memory = resource.getName().equals(ResourceInformation.MEMORY_URI);
        resources.put(memory ? "memory_mb" : resource.getName(), resource.getValue());
      }
    }
  }

  private static void put(ObjectNode object, String field, String text) {
    String fitting = Requests.fit(text).trim();
    if (!fitting.isEmpty()) {
      object.put(field, fitting);
    }
  }
}
