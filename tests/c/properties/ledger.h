/* What each end of a connection wrote, read and did, and the verdict on that. An end notes what it is about to do
 * before it does it, so that every error finds its cause here. */

#ifndef LEDGER_H
#define LEDGER_H

#include <pthread.h>

#include "random.h"

/* A message is a line: its number in this many digits, some letters, and a semicolon. */
#define DIGITS 4
#define LONGEST 400000

#define MOST_THREADS 3
#define MOST_MESSAGES 16

typedef enum { TCP, UNIX, PIPE } medium_t;

typedef struct {
  char *bytes;
  size_t length;
  /* By the end's clock. A message that may have been refused is never placed, which is 0. */
  int began_at, placed_at;
  bool is_in_kernel, has_arrived;
} message_t;

typedef struct {
  char *bytes;
  size_t length;
  bool saw_clean_end;
} transcript_t;

typedef struct end_t {
  uvt_stream_t *stream;
  struct end_t *peer;
  /* Shared with the peer. */
  pthread_mutex_t *lock;
  message_t written[MOST_THREADS * MOST_MESSAGES];
  transcript_t transcripts[MOST_THREADS];
  int messages, readers, clock;
  /* It has begun to end its writing side; it may have stopped reading; it may have thrown queued bytes away. */
  bool is_ending, has_left, has_cut;
} end_t;

#define LOCKED(end, statement)         \
  do {                                 \
    pthread_mutex_lock((end)->lock);   \
    statement;                         \
    pthread_mutex_unlock((end)->lock); \
  } while (0)

static char letters[LONGEST];

static inline void choose_letters(void) {
  random_t random = 0;
  for (size_t index = 0; index < LONGEST; index++) letters[index] = (char)('a' + below(&random, 26));
}

static inline message_t *compose(end_t *end, random_t *random) {
  static const uint32_t most[] = {8, 8, 200, 200, 5000, 20000, 100000, LONGEST - 8};
  uint32_t count = below(random, most[below(random, 8)]);
  message_t *message;
  LOCKED(end, (message = &end->written[end->messages++])->began_at = ++end->clock);
  message->length = DIGITS + count + 2;
  message->bytes = malloc(message->length);
  snprintf(message->bytes, DIGITS + 1, "%0*u", DIGITS, (unsigned char)(message - end->written));
  memcpy(message->bytes + DIGITS, letters + below(random, LONGEST - count), count);
  memcpy(message->bytes + DIGITS + count, ";\n", 2);
  return message;
}

static inline void append(transcript_t *transcript, const char *bytes, size_t length) {
  transcript->bytes = realloc(transcript->bytes, transcript->length + length + 1);
  memcpy(transcript->bytes + transcript->length, bytes, length);
  transcript->length += length;
  transcript->bytes[transcript->length] = '\0';
}

static inline void check_is_about_the_connection(int status) {
  if (status != UVT_EPIPE && status != UVT_ECONNRESET) CHECK_CODE(status, UVT_ECANCELED);
}

static inline void note_failed_write(end_t *end, int status) {
  check_is_about_the_connection(status);
  LOCKED(end, CHECK(end->is_ending || end->peer->has_left));
}

static inline void note_failed_read(end_t *end, int status) {
  check_is_about_the_connection(status);
  pthread_mutex_lock(end->lock);
  bool a_send_may_have_failed = end->messages > 0 && end->peer->has_left;
  for (int index = 0; index < end->messages; index++) {
    a_send_may_have_failed |= end->is_ending && end->written[index].placed_at == 0;
  }
  CHECK(end->has_left || end->peer->has_cut || a_send_may_have_failed);
  pthread_mutex_unlock(end->lock);
}

/* Marks the messages that came, and says whether the last came only in part. Rivals may read out of order, since
 * what one gives back goes to the next read. */
static inline bool mark_arrivals(end_t *sender, const transcript_t *transcript, int *latest_beginning, bool has_rivals) {
  size_t offset = 0;
  while (offset + DIGITS <= transcript->length) {
    int number = atoi(transcript->bytes + offset);
    CHECK(number >= 0 && number < sender->messages);
    message_t *message = &sender->written[number];
    size_t left = transcript->length - offset, length = left < message->length ? left : message->length;
    CHECK(memcmp(transcript->bytes + offset, message->bytes, length) == 0);
    CHECK(!message->has_arrived);
    CHECK(has_rivals || message->placed_at == 0 || message->placed_at > *latest_beginning);
    if (message->began_at > *latest_beginning) *latest_beginning = message->began_at;
    if (length < message->length) break;
    message->has_arrived = true;
    offset += length;
  }
  return offset < transcript->length;
}

/* Compares what the peer read with what `sender` wrote. */
static inline void judge(end_t *sender, medium_t medium) {
  const end_t *receiver = sender->peer;
  bool has_rivals = receiver->readers > 1, saw_clean_end = receiver->readers > 0;
  int torn = 0, latest_beginning = 0;
  for (int index = 0; index < receiver->readers; index++) {
    torn += mark_arrivals(sender, &receiver->transcripts[index], &latest_beginning, has_rivals);
    saw_clean_end &= receiver->transcripts[index].saw_clean_end;
  }
  /* Only TCP can tell its peer of a cut. Elsewhere, what reached the kernel must still come. */
  bool is_whole = saw_clean_end && (medium == TCP || !sender->has_cut);
  bool is_undisturbed = !sender->has_cut && !receiver->has_left;
  CHECK(torn <= (is_whole ? 0 : 1));
  for (int index = 0; index < sender->messages; index++) {
    const message_t *missing = &sender->written[index];
    if (missing->has_arrived) continue;
    CHECK(!(missing->is_in_kernel && (saw_clean_end || is_undisturbed)));
    CHECK(!(missing->placed_at != 0 && (is_whole || is_undisturbed)));
    CHECK(has_rivals || missing->placed_at == 0 || missing->placed_at > latest_beginning);
  }
}

static inline void forget(end_t *end) {
  for (int index = 0; index < end->messages; index++) free(end->written[index].bytes);
  for (int index = 0; index < end->readers; index++) free(end->transcripts[index].bytes);
}

#endif
