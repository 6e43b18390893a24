/** The client of authzd's HTTP API. It knows nothing of schedulers. */
package io.github.yarnauthzd.daemon;
