package io.github.yarnauthzd.web;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.servlet.http.HttpServletRequest;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.webapp.YarnWebParams;

/** Finds the applications that an HTTP request is about. */
public final class ApplicationIds {
  // The pages take an id with white space in it. That must be an error here, and not go unseen.
  private static final Pattern ID =
      Pattern.compile("(?s)\\W*(application|appattempt|container)\\W*_[\\We]*\\p{Nd}.*");
  // A page reads its id from these parameters if the path has none.
  private static final String[] PARAMETERS = {
    YarnWebParams.APPLICATION_ID, YarnWebParams.APPLICATION_ATTEMPT_ID, YarnWebParams.CONTAINER_ID
  };

  private ApplicationIds() {}

  /**
   * The applications that are named by their own id, an attempt's or a container's.
   *
   * @throws IllegalArgumentException if an id is malformed
   */
  public static Set<ApplicationId> in(Route route, HttpServletRequest request) {
    List<String> words = new ArrayList<>(route.segments());
    if (route.isPage()) {
      for (String parameter : PARAMETERS) {
        words.add(String.valueOf(request.getParameter(parameter)));
      }
    }
    Set<ApplicationId> ids = new LinkedHashSet<>();
    for (String word : words) {
      Matcher id = ID.matcher(word);
      if (id.matches()) {
        ids.add(parse(id.group(1), word));
      }
    }
    return ids;
  }

  private static ApplicationId parse(String prefix, String id) {
    switch (prefix) {
      case "container":
        return ContainerId.fromString(id).getApplicationAttemptId().getApplicationId();
      case "appattempt":
        return ApplicationAttemptId.fromString(id).getApplicationId();
      default:
        return ApplicationId.fromString(id);
    }
  }
}
