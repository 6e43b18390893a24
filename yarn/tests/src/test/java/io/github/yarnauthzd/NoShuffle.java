package io.github.yarnauthzd;

import java.nio.ByteBuffer;
import org.apache.hadoop.yarn.server.api.ApplicationInitializationContext;
import org.apache.hadoop.yarn.server.api.ApplicationTerminationContext;
import org.apache.hadoop.yarn.server.api.AuxiliaryService;

/**
 * Stands in for MapReduce's shuffle service, which listens on every interface. A job without
 * reducers never uses it, but does not start its tasks on a node that has none.
 */
public final class NoShuffle extends AuxiliaryService {
  static final String NAME = "mapreduce_shuffle";

  public NoShuffle() {
    super(NAME);
  }

  @Override
  public void initializeApplication(ApplicationInitializationContext context) {}

  @Override
  public void stopApplication(ApplicationTerminationContext context) {}

  /** The port to fetch from, which nobody does. */
  @Override
  public ByteBuffer getMetaData() {
    return ByteBuffer.allocate(Integer.BYTES);
  }
}
