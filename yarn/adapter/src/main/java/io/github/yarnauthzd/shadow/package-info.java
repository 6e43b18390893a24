/**
 * Shadow mode: the ResourceManager decides as it did before, and authzd is told each outcome to
 * compare with its own. No call waits for the daemon, or for a look-up made on its behalf.
 */
package io.github.yarnauthzd.shadow;
