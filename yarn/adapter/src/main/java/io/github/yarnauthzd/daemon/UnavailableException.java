package io.github.yarnauthzd.daemon;

/**
 * No decision could be had. The message is fit for the refused user; what only an operator should
 * read is in the cause.
 */
public final class UnavailableException extends Exception {
  private static final long serialVersionUID = 1;

  public UnavailableException(String message, Throwable cause) {
    super(message, cause, false, false);
  }

  /** The message with its cause, for the ResourceManager's log. */
  public String detail() {
    return getCause() == null ? getMessage() : getMessage() + ": " + getCause();
  }
}
