package io.github.yarnauthzd.web;

import java.io.IOException;
import javax.servlet.ServletOutputStream;
import javax.servlet.WriteListener;
import javax.servlet.http.HttpServletResponse;
import javax.servlet.http.HttpServletResponseWrapper;

/**
 * Discards Hadoop's answer to a request that failed because of authzd, so that the filter can send
 * its own. Hadoop's has one status for a refusal and an outage, and often lacks the reason.
 */
public final class ReplaceableResponse extends HttpServletResponseWrapper {
  private final WebCall call;

  public ReplaceableResponse(HttpServletResponse response, WebCall call) {
    super(response);
    this.call = call;
  }

  /** Whether nothing was sent, and the call's refusal is to be sent instead. */
  public boolean isDiscarded() {
    return call.refusal() != null && getStatus() >= SC_BAD_REQUEST && !isCommitted();
  }

  // Jersey sets the status before it asks for the stream.
  @Override
  public ServletOutputStream getOutputStream() throws IOException {
    return isDiscarded() ? new Discard() : super.getOutputStream();
  }

  @Override
  public void flushBuffer() throws IOException {
    if (!isDiscarded()) {
      super.flushBuffer();
    }
  }

  private static final class Discard extends ServletOutputStream {
    @Override
    public void write(int octet) {}

    @Override
    public boolean isReady() {
      return true;
    }

    @Override
    public void setWriteListener(WriteListener listener) {
      throw new IllegalStateException("the ResourceManager has no asynchronous requests");
    }
  }
}
