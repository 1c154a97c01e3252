/* What Rust calls. Each function stores a promise in the `data` field of a libuv
 * handle or request, and libuv's callback resolves it. Rust allocates everything. */
#ifndef UVTASK_SHIM_H
#define UVTASK_SHIM_H

#include <stdint.h>

typedef struct uv_loop_s uv_loop_t;
typedef struct uv_handle_s uv_handle_t;
typedef struct uv_stream_s uv_stream_t;
typedef struct uv_tcp_s uv_tcp_t;
typedef struct uv_pipe_s uv_pipe_t;
typedef struct uv_udp_s uv_udp_t;
typedef struct uv_signal_s uv_signal_t;
typedef struct uv_poll_s uv_poll_t;
typedef struct uv_timer_s uv_timer_t;
typedef struct uv_req_s uv_req_t;
typedef struct uv_connect_s uv_connect_t;
typedef struct uv_write_s uv_write_t;
typedef struct uv_getaddrinfo_s uv_getaddrinfo_t;
typedef struct uv_getnameinfo_s uv_getnameinfo_t;
typedef struct uv_buf_t uv_buf_t;
struct addrinfo;
struct sockaddr;

/* The head of a request's promise. It is resolved exactly once, even when libuv
 * refuses the request, and that frees the request. */
typedef struct shim_promise {
  void (*resolve)(struct shim_promise *promise, int status);
} shim_promise;

/* The head of a handle's promise. It is resolved for each event; `closed` comes
 * last, and frees the handle. */
typedef struct shim_handle_promise {
  void (*resolve)(struct shim_handle_promise *promise, int status);
  void (*closed)(struct shim_handle_promise *promise);
} shim_handle_promise;

void shim_close(uv_handle_t *handle);

int shim_timer_init(uv_loop_t *loop, uv_timer_t *timer, shim_handle_promise *promise);
int shim_timer_start(uv_timer_t *timer, uint64_t milliseconds);

int shim_poll_init(uv_loop_t *loop, uv_poll_t *poll, int fd, shim_handle_promise *promise);
int shim_poll_start(uv_poll_t *poll, int events);

int shim_tcp_init(uv_loop_t *loop, uv_tcp_t *tcp, shim_handle_promise *promise);
void shim_tcp_connect(uv_connect_t *request, uv_tcp_t *tcp, const struct sockaddr *address,
                      shim_promise *promise);

int shim_pipe_init(uv_loop_t *loop, uv_pipe_t *pipe, shim_handle_promise *promise);

/* Resolves the stream's promise with UV_ENOBUFS whenever there is something to read. */
int shim_read_start(uv_stream_t *stream);
void shim_write(uv_write_t *request, uv_stream_t *stream, const uv_buf_t *buffer,
                shim_promise *promise);

int shim_udp_init(uv_loop_t *loop, uv_udp_t *udp, shim_handle_promise *promise);
/* Resolves the promise with UV_ENOBUFS whenever there is a datagram or an error. */
int shim_udp_recv_start(uv_udp_t *udp);

int shim_signal_init(uv_loop_t *loop, uv_signal_t *signal, shim_handle_promise *promise);
int shim_signal_start(uv_signal_t *signal, int number);

/* These two block the calling thread, and resolve the promise before they return. */
void shim_getaddrinfo(uv_getaddrinfo_t *request, const char *host, const char *service,
                      const struct addrinfo *hints, shim_promise *promise);
void shim_getnameinfo(uv_loop_t *private_loop, uv_getnameinfo_t *request,
                      const struct sockaddr *address, shim_promise *promise);

#endif
