#include "resolve.h"

/* Without a callback these run on the calling thread, so libuv's pool never starts. */

void shim_getaddrinfo(uv_getaddrinfo_t *request, const char *host, const char *service,
                      const struct addrinfo *hints, shim_promise *promise) {
  uv_req_set_data((uv_req_t *)request, promise);
  resolve_request(request, uv_getaddrinfo(NULL, request, NULL, host, service, hints));
}

void shim_getnameinfo(uv_loop_t *private_loop, uv_getnameinfo_t *request,
                      const struct sockaddr *address, shim_promise *promise) {
  uv_req_set_data((uv_req_t *)request, promise);
  resolve_request(request, uv_getnameinfo(private_loop, request, NULL, address, 0));
}
