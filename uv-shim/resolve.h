/* The way back from libuv to Rust: through the promise in `data`. */
#ifndef UVTASK_RESOLVE_H
#define UVTASK_RESOLVE_H

#include "libuv.h"

static inline void resolve_request(void *request, int status) {
  shim_promise *promise = uv_req_get_data(request);
  promise->resolve(promise, status);
}

/* libuv makes no callback for a request that it refuses. */
static inline void resolve_if_refused(void *request, int status) {
  if (status < 0)
    resolve_request(request, status);
}

static inline void resolve_handle(void *handle, int status) {
  shim_handle_promise *promise = uv_handle_get_data(handle);
  promise->resolve(promise, status);
}

/* Leaving the buffer empty makes libuv report readiness instead of reading. */
static inline void offer_no_buffer(uv_handle_t *handle, size_t size, uv_buf_t *buffer) {
  (void)handle;
  (void)size;
  (void)buffer;
}

#endif
