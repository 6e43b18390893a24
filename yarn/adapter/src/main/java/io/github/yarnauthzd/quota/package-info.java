/** Counts unfinished applications for the policy's quotas. The daemon matches and decides. */
package io.github.yarnauthzd.quota;
