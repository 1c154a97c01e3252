#include "resolve.h"

static void on_timer(uv_timer_t *timer) {
  resolve_handle(timer, 0);
}

int shim_timer_init(uv_loop_t *loop, uv_timer_t *timer, shim_handle_promise *promise) {
  uv_handle_set_data((uv_handle_t *)timer, promise);
  return uv_timer_init(loop, timer);
}

int shim_timer_start(uv_timer_t *timer, uint64_t milliseconds) {
  return uv_timer_start(timer, on_timer, milliseconds, 0);
}
