/* A host with its own libuv and its own loop, which runs our callbacks through uvt_poll_fd. */
#include <dlfcn.h>
#include <pthread.h>
#include <uv.h>

#include "host.h"

enum { ROUNDS = 20 };

static pthread_t main_thread;
static uv_loop_t loop;
static uv_poll_t guest;
static uv_timer_t timer;
static uv_tcp_t host_listener, host_stream;
static uvt_stream_t *stream;
static int ticks, echoed, rounds, worked;

static void then(uvt_task_t *task, uvt_callback_t callback) {
  OK(uvt_task_then(task, NULL, callback, NULL));
}

/* The host's side: a timer and an echo server. */

static void on_tick(uv_timer_t *handle) {
  if (++ticks == ROUNDS) uv_close((uv_handle_t *)handle, NULL);
}

static void on_alloc(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer) {
  static char space[64];
  (void)handle, (void)suggested;
  *buffer = uv_buf_init(space, sizeof space);
}

static void on_read(uv_stream_t *handle, ssize_t length, const uv_buf_t *buffer) {
  if (length < 0) {
    CHECK_EQ(length, UV_EOF);
    uv_close((uv_handle_t *)handle, NULL);
  } else if (length > 0) {
    uv_buf_t echo = uv_buf_init(buffer->base, (unsigned)length);
    CHECK_EQ(uv_try_write(handle, &echo, 1), length);
    echoed += (int)length;
  }
}

static void on_connection(uv_stream_t *handle, int status) {
  OK(status);
  OK(uv_tcp_init(&loop, &host_stream));
  OK(uv_accept(handle, (uv_stream_t *)&host_stream));
  OK(uv_read_start((uv_stream_t *)&host_stream, on_alloc, on_read));
  uv_close((uv_handle_t *)handle, NULL);
}

static void on_guest_ready(uv_poll_t *handle, int status, int events) {
  OK(status);
  CHECK(events & UV_READABLE);
  status = uvt_run_nowait(NULL);
  if (status == 0) uv_close((uv_handle_t *)handle, NULL);
  else CHECK_EQ(status, UVT_PENDING);
}

/* Our side: a client that sleeps between rounds, so that timers must wake the host too. */

static void on_echo(uvt_task_t *task, int status, void *context);

static void on_slept(uvt_task_t *task, int status, void *context) {
  (void)task, (void)context;
  OK(status);
  uvt_task_free(uvt_stream_send(stream, "ping", 4));
  then(uvt_stream_read_exact(stream, 4), on_echo);
}

static void on_worked(uvt_task_t *task, int status, void *context) {
  (void)task, (void)context;
  OK(status);
  CHECK(pthread_equal(pthread_self(), main_thread));
  worked++;
  uvt_stream_free(stream);
}

static void on_echo(uvt_task_t *task, int status, void *context) {
  (void)context;
  OK(status);
  CHECK(pthread_equal(pthread_self(), main_thread));
  finish_text(uvt_task_ref(task), "ping");
  if (++rounds < ROUNDS) then(uvt_sleep(1), on_slept);
  else then(uvt_queue_work(no_work, NULL), on_worked);
}

static void on_connected(uvt_task_t *task, int status, void *context) {
  (void)context;
  OK(status);
  OK(uvt_task_take_stream(task, &stream));
  then(uvt_sleep(1), on_slept);
}

int main(void) {
  struct sockaddr_in address;
  int length = sizeof address, fd;
  Dl_info origin;

  CHECK_EQ(uv_version(), UV_VERSION_HEX);
  /* The versions could be equal by chance. */
  CHECK(dladdr(uv_version_string(), &origin));
  CHECK(strstr(origin.dli_fname, "libuv.so"));

  main_thread = pthread_self();
  OK(uv_loop_init(&loop));
  OK(uv_timer_init(&loop, &timer));
  OK(uv_timer_start(&timer, on_tick, 1, 1));
  OK(uv_ip4_addr("127.0.0.1", 0, &address));
  OK(uv_tcp_init(&loop, &host_listener));
  OK(uv_tcp_bind(&host_listener, (struct sockaddr *)&address, 0));
  OK(uv_listen((uv_stream_t *)&host_listener, 1, on_connection));
  OK(uv_tcp_getsockname(&host_listener, (struct sockaddr *)&address, &length));

  fd = uvt_poll_fd(NULL);
  CHECK(fd >= 0);
  OK(uv_poll_init(&loop, &guest, fd));
  OK(uv_poll_start(&guest, UV_READABLE, on_guest_ready));
  then(uvt_tcp_connect("127.0.0.1", ntohs(address.sin_port)), on_connected);

  OK(uv_run(&loop, UV_RUN_DEFAULT));
  CHECK_EQ(ticks, ROUNDS);
  CHECK_EQ(rounds, ROUNDS);
  CHECK_EQ(echoed, 4 * ROUNDS);
  CHECK_EQ(worked, 1);
  OK(uv_loop_close(&loop));

  /* The end of the host's libuv is not the end of ours. */
  uv_library_shutdown();
  use_library();
  return 0;
}
