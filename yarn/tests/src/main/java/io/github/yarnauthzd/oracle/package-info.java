/** The stock ResourceManager's side of the differential test in internal/testing/differential. */
package io.github.yarnauthzd.oracle;
