/* A plugin host, which loads and unloads the library again and again. The argument is its path. */
#include <dlfcn.h>
#include <semaphore.h>

#define HOST_NOT_LINKED
#include "host.h"

/* Threads start on demand and descriptors close in the background, hence the slack. A leak in
 * each round is far more. */
enum { ROUNDS = 200, WARM_UP = 10, SLACK = 16 };

#define CALL(name) ((__typeof__(name) *)find(#name))

static void *library;
static sem_t began, may_end, ended;

static void *find(const char *name) {
  void *symbol = dlsym(library, name);
  CHECK(symbol);
  return symbol;
}

static void finish(uvt_task_t *task) {
  OK(CALL(uvt_task_wait)(task, -1));
  CALL(uvt_task_free)(task);
}

static int work(void *context) {
  (void)context;
  OK(sem_post(&began));
  OK(sem_wait(&may_end));
  OK(sem_post(&ended));
  return 0;
}

static void load_use_unload(const char *path, bool in_flight) {
  /* A bounded pool, so that the count of threads does not depend on scheduling. */
  const uvt_setting_t settings[] = {{UVT_SETTING_WORKERS, 2}, {UVT_SETTING_MAX_BLOCKING_THREADS, 4}};
  uvt_stream_t *one, *other;
  int status;

  library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!library) fprintf(stderr, "%s\n", dlerror());
  CHECK(library);
  status = CALL(uvt_configure)(settings, 2);
  CHECK(status == 0 || status == UVT_EALREADY);

  OK(CALL(uvt_unix_pair)(&one, &other));
  finish(CALL(uvt_stream_send)(one, "ping", 4));
  finish(CALL(uvt_stream_read_exact)(other, 4));
  finish(CALL(uvt_sleep)(1));
  if (in_flight) {
    CALL(uvt_task_free)(CALL(uvt_queue_work)(work, NULL));
    OK(sem_wait(&began));
    CALL(uvt_task_free)(CALL(uvt_fs_write)("file", "data", 4));
    CALL(uvt_task_free)(CALL(uvt_stream_send)(one, "unread", 6));
  }
  CALL(uvt_stream_free)(one);
  CALL(uvt_stream_free)(other);
  if (!in_flight) OK(CALL(uvt_drain)(-1));
  OK(dlclose(library));

  /* The work returns into the library's code only now. */
  if (in_flight) {
    OK(sem_post(&may_end));
    OK(sem_wait(&ended));
  }
}

int main(int argc, char **argv) {
  int threads = 0, descriptors = 0;
  CHECK_EQ(argc, 2);
  /* Were it linked, dlclose would prove nothing. */
  CHECK(!dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD));
  OK(sem_init(&began, 0, 0));
  OK(sem_init(&may_end, 0, 0));
  OK(sem_init(&ended, 0, 0));

  for (int round = 1; round <= ROUNDS; round++) {
    load_use_unload(argv[1], round % 2);
    if (round == WARM_UP) {
      threads = count_threads();
      descriptors = count_descriptors();
    }
  }
  CHECK(count_threads() <= threads + SLACK);
  CHECK(count_descriptors() <= descriptors + SLACK);
  return 0;
}
