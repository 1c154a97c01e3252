#include "resolve.h"

static void on_signal(uv_signal_t *signal, int number) {
  resolve_handle(signal, number);
}

int shim_signal_init(uv_loop_t *loop, uv_signal_t *signal, shim_handle_promise *promise) {
  uv_handle_set_data((uv_handle_t *)signal, promise);
  return uv_signal_init(loop, signal);
}

int shim_signal_start(uv_signal_t *signal, int number) {
  return uv_signal_start(signal, on_signal, number);
}
