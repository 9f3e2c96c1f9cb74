// Deferred work. All of it waits in one list, oldest first; each stream's thread takes its own when nothing bars it.
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "standin.h"

enum { LATENCY_NS = 2000, SHORT_NS = 50000 };

struct Stream {
  int number;
  bool blocking;  // takes turns with the default stream
  bool started;
  bool closed;
  uint64_t busy_until;  // with modelled times
};

typedef struct Pending {
  Work work;
  uint64_t ticket;
  struct Pending *next;
} Pending;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static struct Stream default_stream = {.blocking = true};
static Pending *oldest;
static uint64_t last_ticket;
static int last_stream;
static useconds_t delay_us;
static uint64_t blocking_busy_until;

__attribute__((constructor)) static void read_delay(void) {
  const char *text = getenv("CUDA_STANDIN_DELAY_US");
  if (text) delay_us = (useconds_t)strtoul(text, NULL, 10);
}

static CUstream or_default(CUstream stream) { return stream ? stream : &default_stream; }

static bool must_precede(const Pending *earlier, const Pending *later) {
  CUstream first = earlier->work.stream;
  CUstream second = later->work.stream;
  if (first == second || earlier->ticket == later->work.after) return true;
  return first->blocking && second->blocking && (first == &default_stream || second == &default_stream);
}

static Pending *first_on(CUstream stream) {
  Pending *pending = oldest;
  while (pending && pending->work.stream != stream) pending = pending->next;
  return pending;
}

static bool may_start(const Pending *pending) {
  for (const Pending *earlier = oldest; earlier != pending; earlier = earlier->next) {
    if (must_precede(earlier, pending)) return false;
  }
  return true;
}

// The link that points at the ticket's work, or the list's end.
static Pending **link_to(uint64_t ticket) {
  Pending **link = &oldest;
  while (*link && (*link)->ticket != ticket) link = &(*link)->next;
  return link;
}

static void perform(const Work *work) {
  if (work->activity.kind && delay_us) usleep(delay_us);
  uint64_t start_ns = is_modelled() ? work->start_ns : now_ns();
  if (work->run) work->run(work);
  if (is_modelled()) wait_until(work->end_ns);
  uint64_t end_ns = is_modelled() ? work->end_ns : now_ns();
  if (work->activity.kind) log_activity(work->activity, work->stream->number, start_ns, end_ns);
  if (work->record) tool->on_done(work->record, start_ns, end_ns);
}

static uint64_t later(uint64_t first, uint64_t second) { return first > second ? first : second; }

static uint64_t earliest_start(CUstream stream) {
  uint64_t others = stream == &default_stream ? blocking_busy_until : stream->blocking ? default_stream.busy_until : 0;
  return later(later(stream->busy_until, others), now_ns() + LATENCY_NS);
}

uint64_t stream_busy_until(CUstream stream) {
  pthread_mutex_lock(&lock);
  uint64_t time_ns = earliest_start(or_default(stream));
  pthread_mutex_unlock(&lock);
  return time_ns;
}

static void schedule(Work *work) {
  work->start_ns = later(work->start_ns, earliest_start(work->stream));
  work->stream->busy_until = work->end_ns = work->start_ns + modelled_ns(&work->activity);
  if (work->stream->blocking) blocking_busy_until = later(blocking_busy_until, work->end_ns);
}

static void *serve(void *argument) {
  CUstream stream = argument;
  pthread_mutex_lock(&lock);
  for (Pending *next = first_on(stream); next || !stream->closed; next = first_on(stream)) {
    if (!next || !may_start(next)) {
      pthread_cond_wait(&changed, &lock);
      continue;
    }
    pthread_mutex_unlock(&lock);
    perform(&next->work);
    pthread_mutex_lock(&lock);
    *link_to(next->ticket) = next->next;
    free(next);
    pthread_cond_broadcast(&changed);
  }
  pthread_mutex_unlock(&lock);
  free(stream);
  return NULL;
}

// The worker blocks every signal, so that the program's own threads keep receiving them.
static void start_worker(CUstream stream) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t worker;
  if (pthread_create(&worker, NULL, serve, stream) != 0) abort();
  pthread_detach(worker);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  stream->started = true;
}

CUstream stream_open(bool blocking) {
  CUstream stream = malloc(sizeof *stream);
  if (!stream) abort();
  pthread_mutex_lock(&lock);
  *stream = (struct Stream){.number = ++last_stream, .blocking = blocking};
  start_worker(stream);
  pthread_mutex_unlock(&lock);
  return stream;
}

void stream_close(CUstream stream) {
  pthread_mutex_lock(&lock);
  stream->closed = true;
  pthread_cond_broadcast(&changed);
  pthread_mutex_unlock(&lock);
}

bool stream_is_idle(CUstream stream) {
  pthread_mutex_lock(&lock);
  bool idle = !first_on(or_default(stream));
  pthread_mutex_unlock(&lock);
  return idle;
}

void stream_wait(CUstream stream) { work_wait(work_submit((Work){.stream = stream})); }

uint64_t work_submit(Work work) {
  if (graph_captures(&work)) return 1;
  work.stream = or_default(work.stream);
  work.record = tool_submit(&work.activity, work.stream->number);
  pthread_mutex_lock(&lock);
  uint64_t ticket = ++last_ticket;
  if (is_modelled()) schedule(&work);
  // Waking a thread would take far longer than such work does.
  if (is_modelled() && !oldest && !work.needs_thread && work.end_ns - work.start_ns < SHORT_NS) {
    pthread_mutex_unlock(&lock);
    perform(&work);
    return ticket;
  }
  Pending *pending = malloc(sizeof *pending);
  if (!pending) abort();
  *pending = (Pending){.work = work, .ticket = ticket};
  *link_to(ticket) = pending;
  if (!work.stream->started) start_worker(work.stream);
  pthread_cond_broadcast(&changed);
  pthread_mutex_unlock(&lock);
  return ticket;
}

bool work_is_done(uint64_t ticket) {
  pthread_mutex_lock(&lock);
  bool done = !*link_to(ticket);
  pthread_mutex_unlock(&lock);
  return done;
}

void work_wait(uint64_t ticket) {
  pthread_mutex_lock(&lock);
  while (*link_to(ticket)) pthread_cond_wait(&changed, &lock);
  pthread_mutex_unlock(&lock);
}

bool work_will_write(const void *start, size_t bytes) {
  bool overlaps = false;
  pthread_mutex_lock(&lock);
  for (const Pending *pending = oldest; pending && !overlaps; pending = pending->next) {
    uintptr_t written = (uintptr_t)pending->work.destination;
    overlaps = written < (uintptr_t)start + bytes && (uintptr_t)start < written + pending->work.activity.bytes;
  }
  pthread_mutex_unlock(&lock);
  return overlaps;
}

void device_wait(void) {
  if (inside_stream_callback()) return;
  pthread_mutex_lock(&lock);
  uint64_t newest = last_ticket;
  while (oldest && oldest->ticket <= newest) pthread_cond_wait(&changed, &lock);
  pthread_mutex_unlock(&lock);
}
