/* The libuv functions that the shim calls. libuv-sys2 does not tell dependent build
 * scripts where uv.h is, so they are declared here; tests/shim.rs checks them against it. */
#ifndef UVTASK_LIBUV_H
#define UVTASK_LIBUV_H

#include <stddef.h>
#include <sys/types.h>

#include "shim.h"

void *uv_handle_get_data(const uv_handle_t *);
void uv_handle_set_data(uv_handle_t *, void *);
void *uv_req_get_data(const uv_req_t *);
void uv_req_set_data(uv_req_t *, void *);
void uv_close(uv_handle_t *, void (*)(uv_handle_t *));

int uv_timer_init(uv_loop_t *, uv_timer_t *);
int uv_timer_start(uv_timer_t *, void (*)(uv_timer_t *), uint64_t, uint64_t);

int uv_poll_init(uv_loop_t *, uv_poll_t *, int);
int uv_poll_start(uv_poll_t *, int, void (*)(uv_poll_t *, int, int));

int uv_tcp_init(uv_loop_t *, uv_tcp_t *);
int uv_tcp_connect(uv_connect_t *, uv_tcp_t *, const struct sockaddr *,
                   void (*)(uv_connect_t *, int));

int uv_pipe_init(uv_loop_t *, uv_pipe_t *, int);

int uv_read_start(uv_stream_t *, void (*)(uv_handle_t *, size_t, uv_buf_t *),
                  void (*)(uv_stream_t *, ssize_t, const uv_buf_t *));
int uv_write(uv_write_t *, uv_stream_t *, const uv_buf_t *, unsigned int,
             void (*)(uv_write_t *, int));

int uv_udp_init(uv_loop_t *, uv_udp_t *);
int uv_udp_recv_start(uv_udp_t *, void (*)(uv_handle_t *, size_t, uv_buf_t *),
                      void (*)(uv_udp_t *, ssize_t, const uv_buf_t *, const struct sockaddr *,
                               unsigned));

int uv_signal_init(uv_loop_t *, uv_signal_t *);
int uv_signal_start(uv_signal_t *, void (*)(uv_signal_t *, int), int);

int uv_getaddrinfo(uv_loop_t *, uv_getaddrinfo_t *,
                   void (*)(uv_getaddrinfo_t *, int, struct addrinfo *), const char *,
                   const char *, const struct addrinfo *);
int uv_getnameinfo(uv_loop_t *, uv_getnameinfo_t *,
                   void (*)(uv_getnameinfo_t *, int, const char *, const char *),
                   const struct sockaddr *, int);

#endif
