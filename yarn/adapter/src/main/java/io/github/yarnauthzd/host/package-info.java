/** What enforcing and shadowing share: the ResourceManager's state, in authzd's words. */
package io.github.yarnauthzd.host;
