package io.github.yarnauthzd;

import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.hadoop.yarn.server.resourcemanager.recovery.FileSystemRMStateStore;

/**
 * A state store that is as slow to load as a test wants. It holds the ResourceManager between the
 * start of its web server and its recovery, for as long as a file exists.
 */
public final class PausingStore extends FileSystemRMStateStore {
  /** The file's name in the ResourceManager's working folder. */
  static final String PAUSE = "pause-recovery";
  /** A file that is there while the store is waiting. */
  static final String PAUSED = "recovery-is-paused";

  @Override
  public RMState loadState() throws Exception {
    RMState state = super.loadState();
    Files.writeString(Path.of(PAUSED), "");
    while (Files.exists(Path.of(PAUSE))) {
      Thread.sleep(20);
    }
    Files.delete(Path.of(PAUSED));
    return state;
  }
}
