package io.github.yarnauthzd.cluster;

/** How authzd is put into a ResourceManager. */
public enum Install {
  STOCK,
  SHADOW,
  JAR,
  LAUNCHER
}
