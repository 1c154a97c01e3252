#include "resolve.h"

static void on_readable(uv_udp_t *udp, ssize_t status, const uv_buf_t *buffer,
                        const struct sockaddr *sender, unsigned flags) {
  (void)buffer;
  (void)sender;
  (void)flags;
  resolve_handle(udp, (int)status);
}

int shim_udp_init(uv_loop_t *loop, uv_udp_t *udp, shim_handle_promise *promise) {
  uv_handle_set_data((uv_handle_t *)udp, promise);
  return uv_udp_init(loop, udp);
}

int shim_udp_recv_start(uv_udp_t *udp) {
  return uv_udp_recv_start(udp, offer_no_buffer, on_readable);
}
