/* An echo server on the C library, which honours backpressure. `make bench` builds it. */

#include <stdio.h>
#include <unistd.h>
#include <uvtask.h>

static void on_data(uvt_task_t *task, int status, void *stream);

static void on_writable(uvt_task_t *task, int status, void *stream) {
  (void)task;
  if (status < 0)
    uvt_stream_free(stream);
  else
    uvt_task_then(uvt_stream_recv(stream), NULL, on_data, stream);
}

static void on_data(uvt_task_t *task, int status, void *stream) {
  char *data;
  size_t length, queued;
  if (status < 0 || uvt_task_take_bytes(task, &data, &length) < 0) {
    uvt_stream_free(stream);
    return;
  }
  uvt_task_free(uvt_stream_send(stream, data, length));
  uvt_free(data);
  if (uvt_stream_queued_bytes(stream, &queued) == 0 && queued == 0)
    uvt_task_then(uvt_stream_recv(stream), NULL, on_data, stream);
  else
    uvt_task_then(uvt_stream_writable(stream), NULL, on_writable, stream);
}

static void on_connection(uvt_task_t *task, int status, void *listener) {
  uvt_stream_t *stream;
  if (status < 0 || uvt_task_take_stream(task, &stream) < 0) return;
  uvt_task_then(uvt_stream_recv(stream), NULL, on_data, stream);
  uvt_task_then(uvt_listener_accept(listener), NULL, on_connection, listener);
}

int main(void) {
  uvt_listener_t *listener;
  uvt_addr_t address;
  if (uvt_tcp_listen("127.0.0.1", 0, &listener) < 0) return 1;
  if (uvt_listener_local_addr(listener, &address) < 0) return 1;
  printf("%d %d\n", address.port, (int)getpid());
  fflush(stdout);
  uvt_task_then(uvt_listener_accept(listener), NULL, on_connection, listener);
  uvt_run(NULL);
  return 1;
}
