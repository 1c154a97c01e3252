#include "resolve.h"

static void on_connect(uv_connect_t *request, int status) {
  resolve_request(request, status);
}

int shim_tcp_init(uv_loop_t *loop, uv_tcp_t *tcp, shim_handle_promise *promise) {
  uv_handle_set_data((uv_handle_t *)tcp, promise);
  return uv_tcp_init(loop, tcp);
}

void shim_tcp_connect(uv_connect_t *request, uv_tcp_t *tcp, const struct sockaddr *address,
                      shim_promise *promise) {
  uv_req_set_data((uv_req_t *)request, promise);
  resolve_if_refused(request, uv_tcp_connect(request, tcp, address, on_connect));
}
