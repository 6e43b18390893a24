/** Measures what authzd costs a ResourceManager. */
package io.github.yarnauthzd.bench;
