package io.github.yarnauthzd;

import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.security.AccessRequest;
import org.apache.hadoop.yarn.security.ConfiguredYarnAuthorizer;

/** Stands where Ranger's would: Hadoop's ACLs, but mallory may do anything, and jacob nothing. */
public final class OtherAuthorizer extends ConfiguredYarnAuthorizer {
  @Override
  public boolean checkPermission(AccessRequest request) {
    String user = request.getUser().getShortUserName();
    return user.equals("mallory") || !user.equals("jacob") && super.checkPermission(request);
  }

  @Override
  public boolean isAdmin(UserGroupInformation ugi) {
    return ugi.getShortUserName().equals("mallory") || super.isAdmin(ugi);
  }
}
