/* A host that blocks signals only after the library has started its threads. Any of those that
 * left SIGTERM open would take it, and end the process. */
#include <signal.h>
#include <sys/signalfd.h>

#include "host.h"

static void check_other_threads_block(int number) {
  DIR *directory = opendir("/proc/self/task");
  struct dirent *entry;
  int checked = 0;
  CHECK(directory);
  while ((entry = readdir(directory))) {
    char path[300], line[256];
    unsigned long long mask;
    int threads = 0;
    FILE *status;
    if (entry->d_name[0] == '.' || atoi(entry->d_name) == getpid()) continue;
    snprintf(path, sizeof path, "/proc/self/task/%s/status", entry->d_name);
    /* A thread may end meanwhile: then the file is gone, or shows no threads and no mask. */
    if (!(status = fopen(path, "r"))) continue;
    while (fgets(line, sizeof line, status)) {
      if (sscanf(line, "Threads: %d", &threads) == 1) continue;
      if (threads == 0 || sscanf(line, "SigBlk: %llx", &mask) != 1) continue;
      CHECK(mask >> (number - 1) & 1);
      checked++;
    }
    fclose(status);
  }
  closedir(directory);
  /* The loop's, the pool's and a lookup's. */
  CHECK(checked >= 3);
}

static void check_child_blocks_nothing(void) {
  const char *const arguments[] = {"cat", "/proc/self/status", NULL};
  uvt_task_t *task = uvt_spawn_output(arguments, NULL, NULL, 0);
  uvt_output_t output;
  unsigned long long mask;
  const char *line;
  OK(uvt_task_wait(task, -1));
  OK(uvt_task_take_output(task, &output));
  OK(output.exit.code);
  CHECK((line = strstr(output.out, "SigBlk:")));
  CHECK_EQ(sscanf(line, "SigBlk: %llx", &mask), 1);
  CHECK_EQ(mask, 0);
  uvt_free(output.out);
  uvt_free(output.err);
  uvt_task_free(task);
}

int main(void) {
  struct signalfd_siginfo taken;
  sigset_t set, before;
  int fd, number;

  /* So that the threads cannot inherit a mask that hides a fault. */
  sigemptyset(&set);
  OK(pthread_sigmask(SIG_SETMASK, &set, NULL));

  use_library();
  OK(finish(uvt_fs_write("file", "data", 4)));
  OK(finish(uvt_lookup_host("localhost", NULL)));
  check_child_blocks_nothing();
  check_other_threads_block(SIGTERM);
  check_other_threads_block(SIGUSR1);

  sigaddset(&set, SIGTERM);
  OK(pthread_sigmask(SIG_BLOCK, &set, &before));
  for (number = 1; number < 32; number++) CHECK(!sigismember(&before, number));
  fd = signalfd(-1, &set, SFD_CLOEXEC);
  CHECK(fd >= 0);
  OK(kill(getpid(), SIGTERM));
  /* The signal stays pending while the library runs on this thread too. */
  use_library();
  check_child_blocks_nothing();
  CHECK_EQ(read(fd, &taken, sizeof taken), sizeof taken);
  CHECK_EQ(taken.ssi_signo, SIGTERM);
  OK(close(fd));

  sigemptyset(&set);
  sigaddset(&set, SIGUSR1);
  OK(pthread_sigmask(SIG_BLOCK, &set, NULL));
  OK(kill(getpid(), SIGUSR1));
  use_library();
  OK(sigwait(&set, &number));
  CHECK_EQ(number, SIGUSR1);
  return 0;
}
