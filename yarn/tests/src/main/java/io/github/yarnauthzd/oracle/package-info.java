/** The stock ResourceManager's side of the differential test in internal/differential. */
package io.github.yarnauthzd.oracle;
