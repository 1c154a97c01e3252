/* Seeded choices, and a failure that names its seed. */

#ifndef RANDOM_H
#define RANDOM_H

#include <sched.h>
#include <unistd.h>

#include "../api/check.h"

typedef uint64_t random_t;

static inline uint32_t below(random_t *random, uint32_t bound) {
  *random = *random * 6364136223846793005u + 1442695040888963407u;
  return (uint32_t)(((*random >> 32) * bound) >> 32);
}

static inline random_t fork_random(random_t *random) {
  random_t high = below(random, UINT32_MAX);
  return high << 32 | below(random, UINT32_MAX);
}

static inline void dawdle(random_t *random) {
  uint32_t choice = below(random, 8);
  if (choice == 0) usleep(below(random, 16u << below(random, 8)));
  if (choice == 1) sched_yield();
}

/* Empty between seeds. */
static char replay_notice[64];

static inline void print_replay_notice(void) {
  if (write(STDERR_FILENO, replay_notice, strlen(replay_notice)) < 0) _exit(1);
}

static inline void on_watchdog(int number) {
  (void)number;
  if (write(STDERR_FILENO, "it hangs\n", 9) > 0) print_replay_notice();
  _exit(1);
}

#endif
