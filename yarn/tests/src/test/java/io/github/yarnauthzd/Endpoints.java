package io.github.yarnauthzd;

import java.io.IOException;
import java.lang.annotation.Annotation;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import javax.ws.rs.HttpMethod;
import org.apache.hadoop.security.authorize.Service;
import org.apache.hadoop.yarn.api.ContainerManagementProtocolPB;
import org.apache.hadoop.yarn.server.resourcemanager.security.authorize.RMPolicyProvider;
import org.apache.hadoop.yarn.server.resourcemanager.webapp.RMWebServices;
import org.apache.hadoop.yarn.server.resourcemanager.webapp.RmController;

/** What this release's ResourceManager serves, and what the manual lists, by the same names. */
final class Endpoints {
  // The pages whose path is not the name of their method.
  private static final Map<String, String> PAGES =
      Map.of("index", "apps", "about", "cluster", "errorsAndWarnings", "errors-and-warnings");

  private Endpoints() {}

  /** The methods of each protocol that the ResourceManager has a service ACL for. */
  static Set<String> rpcMethods() {
    Set<String> names = new TreeSet<>();
    for (Service service : RMPolicyProvider.getInstance().getServices()) {
      if (service.getProtocol() != ContainerManagementProtocolPB.class) { // NodeManagers serve it
        for (Method method : service.getProtocol().getMethods()) {
          names.add(method.getName());
        }
      }
    }
    return names;
  }

  /** Each route as "PUT /apps/ID/state", where ID stands for any parameter. */
  static Set<String> restRoutes() {
    Set<String> routes = new TreeSet<>();
    for (Method method : RMWebServices.class.getMethods()) {
      javax.ws.rs.Path path = method.getAnnotation(javax.ws.rs.Path.class);
      String template = path == null ? "/" : path.value().replaceAll("\\{[^}]+}", "ID");
      for (Annotation annotation : method.getAnnotations()) {
        HttpMethod verb = annotation.annotationType().getAnnotation(HttpMethod.class);
        if (verb != null) {
          routes.add(verb.value() + " " + template);
        }
      }
    }
    return routes;
  }

  static Set<String> pages() {
    Set<String> pages = new TreeSet<>();
    for (Method method : RmController.class.getDeclaredMethods()) {
      if (Modifier.isPublic(method.getModifiers())) {
        pages.add("/cluster/" + PAGES.getOrDefault(method.getName(), method.getName()));
      }
    }
    return pages;
  }

  /** The names in the manual's tables, from the rows whose first cell is accepted. */
  static Set<String> inManual(Predicate<String> firstCell) throws IOException {
    Set<String> names = new TreeSet<>();
    for (Manual.Row row : Manual.rows("hadoop.md", "Every RPC method and web route")) {
      if (firstCell.test(row.first())) {
        names.addAll(Manual.names(row.rest()));
      }
    }
    return names;
  }
}
