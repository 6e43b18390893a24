package io.github.yarnauthzd.enforce;

import io.github.yarnauthzd.host.Compatibility;
import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.service.CompositeService.CompositeServiceShutdownHook;
import org.apache.hadoop.util.GenericOptionsParser;
import org.apache.hadoop.util.ShutdownHookManager;
import org.apache.hadoop.util.StringUtils;
import org.apache.hadoop.yarn.YarnUncaughtExceptionHandler;
import org.apache.hadoop.yarn.api.records.QueueACL;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.ClientRMService;
import org.apache.hadoop.yarn.server.resourcemanager.RMAppManager;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMApp;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.ResourceScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.security.QueueACLsManager;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The launcher: Hadoop's ResourceManager, with authzd deciding every view, kill and lifetime update
 * as well. Hadoop lets owners and admins pass those before it asks any plug-in.
 */
public final class AuthzdResourceManager extends ResourceManager {
  private static final Logger LOG = LoggerFactory.getLogger(AuthzdResourceManager.class);

  /** Takes the arguments of `yarn resourcemanager`. */
  public static void main(String[] args) {
    Thread.setDefaultUncaughtExceptionHandler(new YarnUncaughtExceptionHandler());
    try {
      Configuration conf = new YarnConfiguration();
      if (new GenericOptionsParser(conf, args).getRemainingArgs().length > 0) {
        ResourceManager.main(args); // -format-state-store and its like start no service
        return;
      }
      StringUtils.startupShutdownMessage(AuthzdResourceManager.class, args, LOG);
      ResourceManager manager = new AuthzdResourceManager();
      ShutdownHookManager.get()
          .addShutdownHook(new CompositeServiceShutdownHook(manager), SHUTDOWN_HOOK_PRIORITY);
      manager.init(conf);
      manager.start();
    } catch (IOException | RuntimeException | LinkageError e) {
      LOG.error("Error starting ResourceManager", e);
      System.exit(-1);
    }
  }

  public AuthzdResourceManager() {
    Compatibility.checkRelease();
    Compatibility.checkOverrides(
        MethodHandles.lookup(),
        ResourceManager.class,
        "createRMAppManager",
        "createClientRMService");
  }

  // The first hook after Hadoop has made its ACL managers, and before anything holds them.
  @Override
  protected RMAppManager createRMAppManager() {
    if (!(scheduler instanceof AuthzdScheduler)) {
      throw new IllegalArgumentException(
          "authzd's launcher needs " + YarnConfiguration.RM_SCHEDULER + " to be "
              + AuthzdScheduler.class.getName());
    }
    applicationACLsManager = new ApplicationAccess(getConfig(), (AuthzdScheduler) scheduler);
    queueACLsManager = new NoSecondOpinion(scheduler, getConfig());
    return super.createRMAppManager();
  }

  @Override
  protected ClientRMService createClientRMService() {
    return new ClientService(
        rmContext,
        (AuthzdScheduler) scheduler,
        rmAppManager,
        applicationACLsManager,
        queueACLsManager);
  }

  /** Hadoop turns to the queue's ACLs where the application's refuse, but authzd has read both. */
  private static final class NoSecondOpinion extends QueueACLsManager {
    private final CapacityScheduler queues;

    NoSecondOpinion(ResourceScheduler scheduler, Configuration conf) {
      super(scheduler, conf);
      Compatibility.checkOverrides(MethodHandles.lookup(), QueueACLsManager.class, "checkAccess");
      queues = (CapacityScheduler) scheduler;
    }

    @Override
    public boolean checkAccess(
        UserGroupInformation ugi, QueueACL acl, RMApp app, String address, List<String> via) {
      return false;
    }

    // A move's target, which the scheduler has decided once it is known to exist.
    @Override
    public boolean checkAccess(
        UserGroupInformation ugi,
        QueueACL acl,
        RMApp app,
        String address,
        List<String> via,
        String target) {
      return queues.getQueue(target) != null;
    }
  }
}
