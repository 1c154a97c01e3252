/* Misuse gives a negative code, and changes nothing. */

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "check.h"

#define REFUSED(call) CHECK_CODE(call, UVT_EINVAL)
#define FAILS(task) CHECK_ENDS(task, UVT_EINVAL)
#define LOCAL "127.0.0.1"

static const char *const program[] = {"true", NULL};

/* Good arguments, which every test shares. */
static uvt_stream_t *one, *other;
static uvt_udp_t *udp;
static uvt_addr_t own;

/* Outputs, which nothing may write. */
static struct {
  uvt_stream_t *stream;
  uvt_listener_t *listener;
  uvt_udp_t *udp;
  uvt_child_t *child;
  uvt_signal_t *watcher;
  uvt_timer_t *timer;
  uvt_promise_t *promise;
  uvt_task_t *task;
  uvt_addr_t address, *addresses;
  uvt_credentials_t peer;
  uvt_exit_t ending;
  uvt_output_t output;
  char *text;
  void *pointer;
  size_t size;
  int64_t number;
  uint64_t figure;
} out, untouched;

static void freeing_null_does_nothing(void) {
  uvt_free(NULL);
  uvt_task_free(NULL);
  uvt_promise_free(NULL);
  uvt_child_free(NULL);
  uvt_listener_free(NULL);
  uvt_signal_free(NULL);
  uvt_stream_free(NULL);
  uvt_timer_free(NULL);
  uvt_udp_free(NULL);
  CHECK_OK(uvt_queue_free(NULL));
  CHECK(uvt_task_ref(NULL) == NULL);
}

static void null_tasks_are_refused(void) {
  uvt_task_t *none[] = {NULL};
  REFUSED(uvt_task_wait(NULL, FOREVER));
  REFUSED(uvt_task_poll(NULL));
  REFUSED(uvt_task_cancel(NULL));
  REFUSED(uvt_task_then(NULL, NULL, record, NULL));
  REFUSED(uvt_task_then_unref(NULL, NULL, record, NULL));
  REFUSED(uvt_task_error_message(NULL, &out.text));
  FAILS(uvt_task_timeout(NULL, 1));
  FAILS(uvt_task_race(NULL, 1));
  FAILS(uvt_task_race(none, 0));
  FAILS(uvt_task_race(none, 1));
  FAILS(uvt_task_all(NULL, 1));
  FAILS(uvt_task_all(none, 1));
}

static void null_handles_are_refused(void) {
  REFUSED(uvt_promise_resolve(NULL, NULL));
  REFUSED(uvt_promise_reject(NULL, UVT_EIO));
  REFUSED(uvt_child_take_stream(NULL, 0, &out.stream));
  FAILS(uvt_child_wait(NULL));
  REFUSED(uvt_child_kill(NULL, 0));
  REFUSED(uvt_child_pid(NULL));
  FAILS(uvt_listener_accept(NULL));
  REFUSED(uvt_listener_local_addr(NULL, &out.address));
  REFUSED(uvt_listener_close(NULL));
  FAILS(uvt_signal_recv(NULL));
  FAILS(uvt_timer_wait(NULL));
  REFUSED(uvt_timer_reset(NULL));
  REFUSED(uvt_timer_stop(NULL));
  FAILS(uvt_stream_send(NULL, "x", 1));
  FAILS(uvt_stream_writable(NULL));
  REFUSED(uvt_stream_queued_bytes(NULL, &out.size));
  FAILS(uvt_stream_shutdown(NULL));
  REFUSED(uvt_stream_close(NULL));
  REFUSED(uvt_stream_reset(NULL));
  REFUSED(uvt_stream_local_addr(NULL, &out.address));
  REFUSED(uvt_stream_peer_addr(NULL, &out.address));
  REFUSED(uvt_stream_set_nodelay(NULL, true));
  REFUSED(uvt_stream_set_keepalive(NULL, 1));
  REFUSED(uvt_stream_set_send_buffer_size(NULL, 4096));
  REFUSED(uvt_stream_set_recv_buffer_size(NULL, 4096));
  REFUSED(uvt_stream_peer_cred(NULL, &out.peer));
  REFUSED(uvt_stream_share_fd(NULL));
  FAILS(uvt_stream_recv(NULL));
  FAILS(uvt_stream_read_line(NULL, 1));
  FAILS(uvt_stream_read_exact(NULL, 1));
  FAILS(uvt_udp_connect(NULL, LOCAL, own.port));
  FAILS(uvt_udp_send(NULL, "x", 1));
  FAILS(uvt_udp_send_to(NULL, "x", 1, LOCAL, own.port));
  FAILS(uvt_udp_recv(NULL));
  REFUSED(uvt_udp_local_addr(NULL, &out.address));
  REFUSED(uvt_udp_set_broadcast(NULL, true));
  REFUSED(uvt_udp_set_ttl(NULL, 1));
  REFUSED(uvt_udp_set_membership(NULL, "239.255.0.1", LOCAL, true));
  REFUSED(uvt_udp_close(NULL));
}

static void null_inputs_are_refused(void) {
  REFUSED(uvt_configure(NULL, 1));
  REFUSED(uvt_spawn(NULL, NULL, NULL, 0, &out.child));
  FAILS(uvt_spawn_output(NULL, NULL, NULL, 0));
  FAILS(uvt_queue_work(NULL, NULL));
  FAILS(uvt_fs_read(NULL));
  FAILS(uvt_fs_write(NULL, "x", 1));
  FAILS(uvt_fs_write("file", NULL, 1));
  CHECK(access("file", F_OK) == -1);
  REFUSED(uvt_tcp_listen(NULL, 0, &out.listener));
  REFUSED(uvt_tcp_listen_with(NULL, 0, 0, 0, &out.listener));
  REFUSED(uvt_unix_listen(NULL, &out.listener));
  FAILS(uvt_tcp_connect(NULL, own.port));
  FAILS(uvt_unix_connect(NULL));
  FAILS(uvt_lookup_host(NULL, NULL));
  FAILS(uvt_lookup_addr(NULL, 0));
  FAILS(uvt_stream_send(one, NULL, 1));
  REFUSED(uvt_udp_bind(NULL, 0, &out.udp));
  FAILS(uvt_udp_connect(udp, NULL, own.port));
  FAILS(uvt_udp_send(udp, NULL, 1));
  FAILS(uvt_udp_send_to(udp, "x", 1, NULL, own.port));
  REFUSED(uvt_udp_set_membership(udp, NULL, LOCAL, true));
}

static void null_outputs_are_refused(void) {
  REFUSED(uvt_spawn(program, NULL, NULL, 0, NULL));
  REFUSED(uvt_metric(UVT_METRIC_HANDLES, NULL));
  REFUSED(uvt_dump(NULL));
  REFUSED(uvt_tcp_listen(LOCAL, 0, NULL));
  REFUSED(uvt_unix_listen("socket", NULL));
  CHECK(access("socket", F_OK) == -1);
  REFUSED(uvt_promise_new(NULL, &out.task));
  REFUSED(uvt_promise_new(&out.promise, NULL));
  REFUSED(uvt_queue_new(NULL));
  REFUSED(uvt_signal_new(SIGUSR1, NULL));
  REFUSED(uvt_unix_pair(&out.stream, NULL));
  REFUSED(uvt_unix_pair(NULL, &out.stream));
  REFUSED(uvt_pipe(&out.stream, NULL));
  REFUSED(uvt_pipe(NULL, &out.stream));
  REFUSED(uvt_stream_stdio(1, NULL));
  REFUSED(uvt_stream_queued_bytes(one, NULL));
  REFUSED(uvt_stream_peer_cred(one, NULL));
  REFUSED(uvt_timer_new(1, NULL));
  REFUSED(uvt_interval_new(1, NULL));
  REFUSED(uvt_udp_bind(LOCAL, 0, NULL));
  REFUSED(uvt_udp_local_addr(udp, NULL));
}

static void bad_ports_and_addresses_are_refused(void) {
  char path[200] = {0};
  memset(path, 'p', sizeof path - 1);
  CHECK(uvt_unix_listen(path, &out.listener) < 0);
  REFUSED(uvt_tcp_listen(LOCAL, -1, &out.listener));
  REFUSED(uvt_tcp_listen(LOCAL, 65536, &out.listener));
  REFUSED(uvt_udp_bind(LOCAL, 65536, &out.udp));
  FAILS(uvt_tcp_connect(LOCAL, 65536));
  FAILS(uvt_udp_connect(udp, LOCAL, own.port - 65536));
  FAILS(uvt_udp_send_to(udp, "x", 1, LOCAL, own.port + 65536));
  FAILS(uvt_lookup_addr(LOCAL, -1));
  FAILS(uvt_lookup_addr("1.2.3", 0));
  REFUSED(uvt_udp_set_membership(udp, "1.2.3", LOCAL, true));
}

static void bad_numbers_are_refused(void) {
  uvt_setting_t unknown = {99, 1};
  REFUSED(uvt_configure(&unknown, 1));
  REFUSED(uvt_metric(99, &out.figure));
  REFUSED(uvt_interval_new(0, &out.timer));
  REFUSED(uvt_signal_new(-1, &out.watcher));
  REFUSED(uvt_signal_new(SIGKILL, &out.watcher));
  REFUSED(uvt_stream_stdio(3, &out.stream));
  REFUSED(uvt_udp_set_ttl(udp, 256));
  REFUSED(uvt_tcp_listen_with(LOCAL, 0, 0, 1u << 30, &out.listener));
  REFUSED(uvt_spawn(program, NULL, NULL, 1u << 30, &out.child));
  REFUSED(uvt_spawn(program + 1, NULL, NULL, 0, &out.child));
  FAILS(uvt_stream_send(one, "x", SIZE_MAX));
}

static void a_refused_descriptor_stays_the_callers(void) {
  int fds[2];
  CHECK(!pipe(fds));
  CHECK(uvt_stream_from_fd(-1, &out.stream) < 0);
  CHECK(uvt_listener_from_fd(-1, &out.listener) < 0);
  CHECK(uvt_listener_from_fd(fds[0], &out.listener) < 0);
  REFUSED(uvt_listener_from_fd(fds[0], NULL));
  REFUSED(uvt_stream_from_fd(fds[0], NULL));
  CHECK(!(fcntl(fds[0], F_GETFL) & O_NONBLOCK));
  CHECK(!close(fds[0]) && !close(fds[1]));
}

static void a_unix_stream_has_nothing_of_tcp(void) {
  REFUSED(uvt_stream_local_addr(one, &out.address));
  REFUSED(uvt_stream_peer_addr(one, &out.address));
  REFUSED(uvt_stream_set_nodelay(one, true));
  REFUSED(uvt_stream_set_keepalive(one, 1));
}

static void a_refused_call_leaves_a_promise_and_its_task(void) {
  pending_t p = pending();
  REFUSED(uvt_promise_reject(p.promise, 0));
  REFUSED(uvt_promise_reject(p.promise, UVT_PENDING));
  REFUSED(uvt_task_then(p.task, NULL, NULL, NULL));
  REFUSED(uvt_task_then_unref(p.task, NULL, NULL, NULL));
  CHECK_CODE(uvt_task_error_message(p.task, &out.text), UVT_EAGAIN);
  resolve(p.promise);
  REFUSED(uvt_task_error_message(p.task, &out.text));
  REFUSED(uvt_task_take_bytes(p.task, &out.text, &out.size));
  CHECK_DONE(p.task);
}

static void check_takes_other_than_bytes(const uvt_task_t *task, int code) {
  CHECK_CODE(uvt_task_take_datagram(task, &out.text, &out.size, &out.address), code);
  CHECK_CODE(uvt_task_take_stream(task, &out.stream), code);
  CHECK_CODE(uvt_task_take_int(task, &out.number), code);
  CHECK_CODE(uvt_task_take_pointer(task, &out.pointer), code);
  CHECK_CODE(uvt_task_take_addrs(task, &out.addresses, &out.size), code);
  CHECK_CODE(uvt_task_take_names(task, &out.text, &out.text), code);
  CHECK_CODE(uvt_task_take_exit(task, &out.ending), code);
  CHECK_CODE(uvt_task_take_output(task, &out.output), code);
}

static void a_result_survives_wrong_takes_and_is_taken_once(void) {
  uvt_task_t *task = uvt_stream_read_exact(other, 4);
  check_takes_other_than_bytes(task, UVT_EAGAIN);
  CHECK_DONE(send_text(one, "kept"));
  CHECK_OK(uvt_task_wait(task, FOREVER));
  check_takes_other_than_bytes(task, UVT_EINVAL);
  REFUSED(uvt_task_take_bytes(task, NULL, &out.size));
  REFUSED(uvt_task_take_bytes(task, &out.text, NULL));
  CHECK_BYTES(uvt_task_ref(task), "kept");
  CHECK_CODE(uvt_task_take_bytes(task, &out.text, &out.size), UVT_EALREADY);
  CHECK_DONE(task);
}

static void nothing_is_taken_from_a_failure_or_from_null(void) {
  uvt_task_t *task = uvt_fs_read("missing");
  CHECK_CODE(uvt_task_wait(task, FOREVER), UVT_ENOENT);
  check_takes_other_than_bytes(task, UVT_ENOENT);
  uvt_task_free(task);
  check_takes_other_than_bytes(NULL, UVT_EINVAL);
  REFUSED(uvt_task_take_bytes(NULL, &out.text, &out.size));
}

int main(int argc, char **argv) {
  memset(&out, 0x5a, sizeof out);
  memset(&untouched, 0x5a, sizeof untouched);
  CHECK_OK(uvt_unix_pair(&one, &other));
  CHECK_OK(uvt_udp_bind(LOCAL, 0, &udp));
  CHECK_OK(uvt_udp_local_addr(udp, &own));
  RUN(freeing_null_does_nothing);
  RUN(null_tasks_are_refused);
  RUN(null_handles_are_refused);
  RUN(null_inputs_are_refused);
  RUN(null_outputs_are_refused);
  RUN(bad_ports_and_addresses_are_refused);
  RUN(bad_numbers_are_refused);
  RUN(a_refused_descriptor_stays_the_callers);
  RUN(a_unix_stream_has_nothing_of_tcp);
  RUN(a_refused_call_leaves_a_promise_and_its_task);
  RUN(a_result_survives_wrong_takes_and_is_taken_once);
  RUN(nothing_is_taken_from_a_failure_or_from_null);
  CHECK(!memcmp(&out, &untouched, sizeof out));
  uvt_stream_free(one);
  uvt_stream_free(other);
  uvt_udp_free(udp);
  return 0;
}
