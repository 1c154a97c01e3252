#include "resolve.h"

int shim_pipe_init(uv_loop_t *loop, uv_pipe_t *pipe, shim_handle_promise *promise) {
  uv_handle_set_data((uv_handle_t *)pipe, promise);
  return uv_pipe_init(loop, pipe, 0);
}
