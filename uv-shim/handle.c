#include "libuv.h"

static void on_close(uv_handle_t *handle) {
  shim_handle_promise *promise = uv_handle_get_data(handle);
  promise->closed(promise);
}

void shim_close(uv_handle_t *handle) {
  uv_close(handle, on_close);
}
