#include "resolve.h"

static void on_poll(uv_poll_t *poll, int status, int events) {
  resolve_handle(poll, status < 0 ? status : events);
}

int shim_poll_init(uv_loop_t *loop, uv_poll_t *poll, int fd, shim_handle_promise *promise) {
  uv_handle_set_data((uv_handle_t *)poll, promise);
  return uv_poll_init(loop, poll, fd);
}

int shim_poll_start(uv_poll_t *poll, int events) {
  return uv_poll_start(poll, events, on_poll);
}
