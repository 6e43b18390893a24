/** Has authzd share a parent's capacity among its auto-created leaves. */
package io.github.yarnauthzd.entitle;
