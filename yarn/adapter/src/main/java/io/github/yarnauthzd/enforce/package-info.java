/**
 * Makes authzd the ResourceManager's authority. Nothing here calls the network or throws on the
 * dispatcher's thread or under the scheduler's lock: the one would stall the cluster, and the other
 * stop it.
 */
package io.github.yarnauthzd.enforce;
