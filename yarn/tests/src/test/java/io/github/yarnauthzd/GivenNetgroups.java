package io.github.yarnauthzd;

import org.apache.hadoop.security.ShellBasedUnixGroupsNetgroupMapping;

/** Hadoop's mapping with netgroups, on a machine where getent knows one, which holds jacob. */
public final class GivenNetgroups extends ShellBasedUnixGroupsNetgroupMapping {
  @Override
  protected String execShellGetUserForNetgroup(String netgroup) {
    return netgroup.equals("@temps") ? "temps (,jacob,)" : "";
  }
}
