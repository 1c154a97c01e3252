/* What holds while only promises and queues have been used, so that the loop has not started. */

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static void a_forked_child_is_refused(void) {
  int status;
  CHECK_DONE(ready());
  pid_t child = fork();
  if (child == 0) _exit(uvt_run_nowait(NULL) != UVT_ENOTSUP);
  CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void a_timeout_that_cannot_start_still_calls_back(void) {
  struct rlimit usual, none;
  record_t seen = {0, 0};
  pending_t never = pending();
  CHECK(!getrlimit(RLIMIT_NOFILE, &usual));
  none = usual;
  none.rlim_cur = 0;
  CHECK(!setrlimit(RLIMIT_NOFILE, &none));
  CHECK_OK(uvt_task_then(uvt_task_timeout(never.task, 10), NULL, record, &seen));
  CHECK_OK(uvt_run(NULL));
  CHECK(!setrlimit(RLIMIT_NOFILE, &usual));
  CHECK(seen.calls == 1);
  CHECK_CODE(seen.status, UVT_EMFILE);
  uvt_promise_free(never.promise);
}

int main(int argc, char **argv) {
  RUN(a_forked_child_is_refused);
  RUN(a_timeout_that_cannot_start_still_calls_back);
  return 0;
}
