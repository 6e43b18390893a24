package io.github.yarnauthzd.enforce;

import io.github.yarnauthzd.host.Caller;
import io.github.yarnauthzd.host.Question;
import io.github.yarnauthzd.host.QueueNames;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.hadoop.yarn.api.records.QueueACL;
import org.apache.hadoop.yarn.api.records.QueueUserACLInfo;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerUtils;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CSQueue;

/** Answers `mapred queue -showacls`. */
final class QueueAcls {
  private QueueAcls() {}

  static List<QueueUserACLInfo> list(CSQueue root, Caller caller, Answers answers) {
    List<String> paths = new ArrayList<>();
    collect(root, paths);
    List<Question> questions = new ArrayList<>();
    for (String path : paths) {
      for (QueueACL acl : QueueACL.values()) {
        questions.add(question(caller, acl, path));
      }
    }
    answers.prefetch(questions);

    List<QueueUserACLInfo> infos = new ArrayList<>();
    for (String path : paths) {
      List<QueueACL> held = new ArrayList<>(Arrays.asList(QueueACL.values()));
      held.removeIf(acl -> !answers.allows(question(caller, acl, path)));
      infos.add(QueueUserACLInfo.newInstance(QueueNames.nameOf(path), held));
    }
    return infos;
  }

  private static Question question(Caller caller, QueueACL acl, String path) {
    return Question.access(caller, SchedulerUtils.toAccessType(acl), path, null);
  }

  private static void collect(CSQueue queue, List<String> paths) {
    paths.add(queue.getQueuePath());
    List<CSQueue> children = queue.getChildQueues();
    if (children != null) {
      children.forEach(child -> collect(child, paths));
    }
  }
}
