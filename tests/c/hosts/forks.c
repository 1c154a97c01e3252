/* A host that forks, before the library's first use and after it. */
#include "host.h"

static uvt_listener_t *listener;
static uvt_stream_t *client, *server;
static uvt_timer_t *timer;
static uvt_task_t *reading, *accepting;
static int lost_threads;

/* LeakSanitizer asks this. What the parent's other threads held looks leaked in the child. */
int __lsan_is_turned_off(void) { return lost_threads; }

static void late_child(void) {
  uvt_listener_t *another;
  lost_threads = 1;
  CHECK_EQ(uvt_tcp_listen("127.0.0.1", 0, &another), UVT_ENOTSUP);
  CHECK_EQ(finish(uvt_sleep(1)), UVT_ENOTSUP);
  CHECK_EQ(finish(uvt_queue_work(no_work, NULL)), UVT_ENOTSUP);
  CHECK_EQ(finish(uvt_stream_send(client, "child", 5)), UVT_ENOTSUP);
  CHECK_EQ(uvt_task_wait(reading, -1), UVT_ENOTSUP);
  CHECK_EQ(uvt_stream_reset(client), UVT_ENOTSUP);
  CHECK_EQ(uvt_timer_stop(timer), UVT_ENOTSUP);
  CHECK_EQ(uvt_poll_fd(NULL), UVT_ENOTSUP);
  CHECK_EQ(uvt_run(NULL), UVT_ENOTSUP);
  CHECK_EQ(uvt_drain(-1), UVT_ENOTSUP);

  /* Destructors would do this. It must spare the parent's sockets and its socket file. */
  uvt_task_free(reading);
  uvt_task_free(accepting);
  uvt_stream_free(client);
  uvt_stream_free(server);
  uvt_listener_free(listener);
  uvt_timer_free(timer);
  exit(0);
}

int main(void) {
  uvt_stream_t *caller;
  pid_t child = fork();
  CHECK(child >= 0);
  use_library();
  if (child == 0) exit(0);
  OK(reap(child));

  tcp_pair(&client, &server);
  OK(uvt_unix_listen("socket", &listener));
  OK(uvt_interval_new(2, &timer));
  for (int round = 0; round < 5; round++) {
    uvt_task_t *tick = uvt_timer_wait(timer);
    reading = uvt_stream_read_exact(server, 6);
    accepting = uvt_listener_accept(listener);

    child = fork();
    CHECK(child >= 0);
    if (child == 0) late_child();
    OK(reap(child));

    OK(finish(tick));
    OK(finish(uvt_timer_wait(timer)));
    OK(finish(uvt_stream_send(client, "parent", 6)));
    finish_text(reading, "parent");
    pass_text(server, client, "back");
    caller = finish_stream(uvt_unix_connect("socket"));
    uvt_stream_free(finish_stream(accepting));
    uvt_stream_free(caller);
  }
  use_library();

  uvt_timer_free(timer);
  uvt_listener_free(listener);
  uvt_stream_free(client);
  uvt_stream_free(server);
  return 0;
}
