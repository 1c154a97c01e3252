#include "resolve.h"

static void on_readable(uv_stream_t *stream, ssize_t status, const uv_buf_t *buffer) {
  (void)buffer;
  resolve_handle(stream, (int)status);
}

static void on_write(uv_write_t *request, int status) {
  resolve_request(request, status);
}

int shim_read_start(uv_stream_t *stream) {
  return uv_read_start(stream, offer_no_buffer, on_readable);
}

void shim_write(uv_write_t *request, uv_stream_t *stream, const uv_buf_t *buffer,
                shim_promise *promise) {
  uv_req_set_data((uv_req_t *)request, promise);
  resolve_if_refused(request, uv_write(request, stream, buffer, 1, on_write));
}
