/* Signals, files, children, and the library as a whole. */

#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "check.h"

#define SHELL(script) ((const char *const[]){"sh", "-c", script, NULL})

enum { SEND_LIMIT = 4 << 20 };
static char zeros[SEND_LIMIT / 2];

static uint64_t metric(int name) {
  uint64_t value;
  CHECK_OK(uvt_metric(name, &value));
  return value;
}

/* It must come first. */
static void settings_apply_once(void) {
  uvt_setting_t settings[] = {{UVT_SETTING_WORKERS, 2}, {UVT_SETTING_SEND_QUEUE_LIMIT, SEND_LIMIT}};
  uvt_stream_t *a, *b;
  CHECK_OK(uvt_configure(settings, 2));
  CHECK_CODE(uvt_configure(settings, 2), UVT_EALREADY);
  CHECK_OK(uvt_unix_pair(&a, &b));
  for (int i = 0; i < 4; i++) uvt_task_free(uvt_stream_send(a, zeros, sizeof zeros));
  CHECK_ENDS(send_text(a, "x"), UVT_ENOBUFS);
  uvt_stream_free(a);
  uvt_stream_free(b);
}

static void codes_and_the_version_have_words(void) {
  unsigned major, minor, patch;
  CHECK(sscanf(uvt_version(), "%u.%u.%u", &major, &minor, &patch) == 3);
  CHECK_TEXT(uvt_err_name(UVT_ECONNREFUSED), "ECONNREFUSED");
  CHECK_TEXT(uvt_err_name(UVT_EOF), "EOF");
  CHECK_TEXT(uvt_err_name(UVT_EAI_NONAME), "EAI_NONAME");
  CHECK_TEXT(uvt_strerror(UVT_ECONNREFUSED), "connection refused");
  /* libuv would allocate these. */
  CHECK(uvt_err_name(-99999) == uvt_err_name(-99999));
  CHECK(uvt_strerror(INT32_MIN) == uvt_strerror(INT32_MIN));
}

static void a_signal_is_kept_and_its_disposition_comes_back(void) {
  uvt_signal_t *watcher;
  signal(SIGUSR1, SIG_IGN);
  CHECK_OK(uvt_signal_new(SIGUSR1, &watcher));
  CHECK(!raise(SIGUSR1));
  CHECK_DONE(uvt_signal_recv(watcher));
  uvt_task_t *next = uvt_signal_recv(watcher);
  CHECK_CODE(uvt_task_poll(next), UVT_PENDING);
  uvt_signal_free(watcher);
  CHECK(signal(SIGUSR1, SIG_DFL) == SIG_IGN);
  CHECK_ENDS(next, UVT_ECANCELED);
}

static void a_file_is_replaced_whatever_its_name(void) {
  const char *names[] = {"gr\xc3\xbc\xc3\x9f \xe6\x97\xa5", "not UTF-8 \xff"};
  for (int i = 0; i < 2; i++) {
    CHECK_DONE(uvt_fs_write(names[i], "the longer one", 14));
    CHECK_DONE(uvt_fs_write(names[i], "short", 5));
    CHECK(!access(names[i], F_OK));
    CHECK_BYTES(uvt_fs_read(names[i]), "short");
  }
}

static void a_failure_names_its_path(void) {
  uvt_task_t *task = uvt_fs_read("missing");
  char *message;
  CHECK_CODE(uvt_task_wait(task, FOREVER), UVT_ENOENT);
  CHECK_OK(uvt_task_error_message(task, &message));
  CHECK(strstr(message, "missing") != NULL);
  uvt_free(message);
  uvt_task_free(task);
  CHECK_ENDS(uvt_fs_read("."), UVT_EISDIR);
}

static void reject_with_it(int code, const char *message, void *promise) {
  CHECK(message[0] != 0);
  CHECK_OK(uvt_promise_reject(promise, code));
}

static void the_hook_hears_of_a_write_that_was_freed(void) {
  /* Never freed, since the hook's call may outlast this test. */
  static pending_t heard;
  heard = pending();
  CHECK_OK(uvt_set_error_hook(reject_with_it, heard.promise));
  uvt_task_free(uvt_fs_write("missing/file", "x", 1));
  CHECK_ENDS(heard.task, UVT_ENOENT);
  CHECK_OK(uvt_set_error_hook(NULL, NULL));
}

static void drain_waits_for_files_and_streams(void) {
  uvt_stream_t *a, *b;
  struct stat file;
  uvt_task_free(uvt_fs_write("drained", zeros, sizeof zeros));
  CHECK_OK(uvt_drain(FOREVER));
  CHECK(!stat("drained", &file) && file.st_size == sizeof zeros);
  CHECK_OK(uvt_unix_pair(&a, &b));
  uvt_task_free(uvt_stream_send(a, zeros, sizeof zeros));
  CHECK_CODE(uvt_drain(5), UVT_ETIMEDOUT);
  CHECK(metric(UVT_METRIC_QUEUED_BYTES) > 0);
  CHECK_DONE(uvt_stream_read_exact(b, sizeof zeros));
  CHECK_OK(uvt_drain(FOREVER));
  uvt_stream_free(a);
  uvt_stream_free(b);
}

static void metrics_and_the_dump_show_what_is_alive(void) {
  uvt_listener_t *listener;
  char *text;
  CHECK_OK(uvt_unix_listen("dumped", &listener));
  uvt_task_t *sleeping = uvt_sleep(AN_HOUR);
  CHECK_CODE(uvt_task_wait(sleeping, 5), UVT_PENDING);
  CHECK(metric(UVT_METRIC_HANDLES) > 0 && metric(UVT_METRIC_TIMERS) > 0);
  for (int name = UVT_METRIC_LOOP_TURNS; name <= UVT_METRIC_POOL_BACKLOG; name++) metric(name);
  CHECK_OK(uvt_dump(&text));
  CHECK(strcasestr(text, "listen") != NULL);
  uvt_free(text);
  uvt_task_free(sleeping);
  uvt_listener_free(listener);
}

static void check_exit(uvt_task_t *task, int code, int number) {
  uvt_exit_t ending;
  CHECK_OK(uvt_task_wait(task, FOREVER));
  CHECK_OK(uvt_task_take_exit(task, &ending));
  CHECK(ending.code == code && ending.signal == number);
  uvt_task_free(task);
}

static void a_child_talks_through_pipes(void) {
  uvt_child_t *child;
  uvt_stream_t *in, *out;
  CHECK_OK(uvt_spawn(SHELL("cat; exit 3"), NULL, NULL, UVT_SPAWN_PIPE_STDIN | UVT_SPAWN_PIPE_STDOUT, &child));
  CHECK_OK(uvt_child_take_stream(child, 0, &in));
  CHECK_OK(uvt_child_take_stream(child, 1, &out));
  CHECK_CODE(uvt_child_take_stream(child, 1, &out), UVT_EINVAL);
  CHECK_CODE(uvt_child_take_stream(child, 2, &out), UVT_EINVAL);
  CHECK_DONE(send_text(in, "echo\n"));
  CHECK_BYTES(uvt_stream_read_line(out, 99), "echo");
  uvt_task_t *end = uvt_child_wait(child);
  uvt_child_free(child);
  uvt_stream_free(in);
  check_exit(end, 3, 0);
  uvt_stream_free(out);
}

static void a_detached_child_is_killed(void) {
  uvt_child_t *child;
  CHECK_OK(uvt_spawn(SHELL("read line"), NULL, NULL, UVT_SPAWN_PIPE_STDIN | UVT_SPAWN_DETACHED, &child));
  CHECK(getsid(uvt_child_pid(child)) == uvt_child_pid(child));
  CHECK_OK(uvt_child_kill(child, SIGKILL));
  check_exit(uvt_child_wait(child), -1, SIGKILL);
  CHECK_OK(uvt_child_kill(child, SIGKILL));
  uvt_child_free(child);
  CHECK_CODE(uvt_spawn((const char *const[]){"./missing", NULL}, NULL, NULL, 0, &child), UVT_ENOENT);
}

static void output_comes_from_the_given_environment_and_directory(void) {
  const char *environment[] = {"WORD=a=b", "PATH=/usr/bin:/bin", NULL};
  uvt_output_t output;
  uvt_task_t *task = uvt_spawn_output(SHELL("cat; echo $WORD; pwd >&2; exit 2"), environment, "/", 0);
  CHECK_OK(uvt_task_wait(task, FOREVER));
  CHECK_OK(uvt_task_take_output(task, &output));
  CHECK_TEXT(output.out, "a=b\n");
  CHECK_TEXT(output.err, "/\n");
  CHECK(output.exit.code == 2 && output.out_length == 4 && output.err_length == 2);
  uvt_free(output.out);
  uvt_free(output.err);
  uvt_task_free(task);
}

static uvt_task_t *failed_write;

static void poll_and_reject(int code, const char *message, void *promise) {
  (void)message;
  CHECK_CODE(uvt_task_poll(failed_write), UVT_ECANCELED);
  CHECK_OK(uvt_promise_reject(promise, code));
}

static void the_hook_may_use_the_task_that_failed(void) {
  /* Never freed, since the hook's call may outlast this test. */
  static pending_t heard;
  heard = pending();
  CHECK_OK(uvt_set_error_hook(poll_and_reject, heard.promise));
  failed_write = uvt_fs_write("missing/file", "x", 1);
  /* So that the cancellation is what meets the failure. */
  CHECK_OK(uvt_drain(FOREVER));
  CHECK_DONE(uvt_sleep(10));
  CHECK_OK(uvt_task_cancel(failed_write));
  CHECK_CODE(uvt_task_wait(heard.task, FOREVER), UVT_ENOENT);
  CHECK_OK(uvt_set_error_hook(NULL, NULL));
}

int main(int argc, char **argv) {
  RUN(settings_apply_once);
  RUN(codes_and_the_version_have_words);
  RUN(a_signal_is_kept_and_its_disposition_comes_back);
  RUN(a_file_is_replaced_whatever_its_name);
  RUN(a_failure_names_its_path);
  RUN(the_hook_hears_of_a_write_that_was_freed);
  RUN(the_hook_may_use_the_task_that_failed);
  RUN(drain_waits_for_files_and_streams);
  RUN(metrics_and_the_dump_show_what_is_alive);
  RUN(a_child_talks_through_pipes);
  RUN(a_detached_child_is_killed);
  RUN(output_comes_from_the_given_environment_and_directory);
  return 0;
}
