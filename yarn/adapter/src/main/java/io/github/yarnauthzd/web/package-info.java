/** The ResourceManager's web server: its routes, the call being served, and error responses. */
package io.github.yarnauthzd.web;
