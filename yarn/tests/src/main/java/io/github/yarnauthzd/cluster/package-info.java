/** A real ResourceManager and a real authzd, as processes on loopback, and their clients. */
package io.github.yarnauthzd.cluster;
