/* The one declaration of what a recording holds. C includes it and Python hands it to cffi, so it has no macros
 * beyond plain numbers. Numbers are permanent: add, never renumber. docs/format.md explains the whole. */
#pragma once
#include <stdint.h>

#define DP_FORMAT_VERSION 3
#define DP_APPLICATION_ID 0x44505246 /* "DPRF", in the SQLite header */

/* The timeline is 64-bit words whose low byte is a dp_kind or a dp_field.
 * An event is  ticks since the last event:26 | detail:12 | site:18 | kind:8.
 * A field is   signed value:56 | field:8,  and belongs to the event before it. */
#define DP_SITE_SHIFT 8
#define DP_SITE_BITS 18
#define DP_DETAIL_SHIFT 26
#define DP_DETAIL_BITS 12
#define DP_DELTA_SHIFT 38
#define DP_VALUE_SHIFT 8

/* An id names a region, task or operation within a process:  slot:14 | sequence:30. */
#define DP_SEQUENCE_BITS 30
#define DP_ID_BITS 44

/* A kind's number also gives its class. */
#define DP_FIRST_WAITING_KIND 40
#define DP_FIRST_DEVICE_KIND 48
#define DP_FIRST_MUTEX_KIND 64
#define DP_FIRST_INSTANT_KIND 72
#define DP_FIRST_FIELD 128

/* No field has this number. From version 2, a block in a trace may begin with  words:56 | DP_PACKED:8. */
#define DP_PACKED 255

enum dp_kind {
  /* These begin a span, which the next unmatched DP_END of the thread ends. */
  DP_PARALLEL = 1,      /* FIELD_ID, unless it is one more than that of the block's previous region */
  DP_TEAMS = 2,         /* likewise */
  DP_IMPLICIT_TASK = 3, /* detail: team size; on a worker, FIELD_MEMBER */
  DP_TASK = 4,          /* detail: how many of this slot's task ids ago it was created; else FIELD_ID */
  DP_RANGE = 5,
  DP_LOOP = 16,
  DP_SECTIONS = 17,
  DP_SINGLE = 18,
  DP_MASKED = 19,
  DP_WORKSHARE = 20,
  DP_DISTRIBUTE = 21,
  DP_SCOPE = 22,
  DP_TASKLOOP = 23,
  DP_TASKGROUP = 24,
  DP_REDUCTION = 25,
  DP_OTHER_WORK = 26,
  DP_COMPUTE = 27,
  DP_DATA = 28,
  DP_IMPLICIT_DATA = 29, /* the mapping phases of a compute construct */
  DP_ARGUMENTS = 30,     /* the upload of a kernel's argument block */

  DP_BARRIER = 40,
  DP_JOIN = 41, /* the barrier that ends a region */
  DP_TASKWAIT = 42,
  DP_TASKGROUP_WAIT = 43,
  DP_OTHER_SYNC = 44,
  DP_MPI_CALL = 45,

  DP_KERNEL = 48,
  DP_UPLOAD = 49,
  DP_DOWNLOAD = 50,
  DP_DEVICE_COPY = 51,
  DP_ALLOC = 52,
  DP_FREE = 53,
  DP_WAIT = 54,
  DP_DEVICE_INIT = 55,
  DP_DEVICE_SHUTDOWN = 56,
  DP_OTHER_DATA_OP = 57,

  /* These ask for a mutex. FIELD_LOCK is left out while it stays the same within a block. */
  DP_CRITICAL = 64,
  DP_LOCK = 65,
  DP_ORDERED = 66,
  DP_ATOMIC = 67,
  DP_OTHER_MUTEX = 68,

  DP_THREAD_BEGIN = 72,
  DP_THREAD_END = 73,
  DP_TASK_CREATE = 74, /* takes the slot's next task id */
  DP_DEPENDENCES = 75, /* FIELD_ID, then a FIELD_DEPEND_* for each; without an id, those of a taskwait */
  DP_TASK_DEPENDENCE = 76,
  DP_TASK_FULFILL = 77,
  DP_TASK_STATUS = 78, /* a task was discarded, or changed state in a way that has no span */
  DP_DISPATCH = 79,
  DP_SYNC_WAIT = 80,
  DP_LOCK_INIT = 81,
  DP_LOCK_DESTROY = 82,
  DP_NEST_LOCK = 83,
  DP_LOCK_TEST = 84,
  DP_FLUSH = 85,
  DP_CANCEL = 86,
  DP_ERROR = 87,
  DP_DEVICE_INITIALIZE = 88,
  DP_DEVICE_FINALIZE = 89,
  DP_DEVICE_LOAD = 90,
  DP_DEVICE_UNLOAD = 91,
  DP_MAP = 92,
  DP_CREATE = 93,
  DP_DELETE = 94,
  DP_RUNTIME_SHUTDOWN = 95,
  DP_DEVICE_RECORD = 96, /* the device's own timing of the operation in FIELD_ID */
  DP_CONTENT = 97,       /* the hash of the transfer in FIELD_ID */
  DP_PAUSE = 98,
  DP_RESUME = 99,
  /* These lie in an MPI call. FIELD_ID ties the two ends of a request together. */
  DP_MPI_SEND = 100,       /* was begun */
  DP_MPI_POST = 101,       /* a receive that does not block was begun */
  DP_MPI_RECEIVE = 102,    /* is complete */
  DP_MPI_PROBE = 103,      /* found a message, and left it for a receive */
  DP_MPI_COLLECTIVE = 104, /* was begun */
  DP_MPI_DONE = 105,       /* a send or a collective that did not block is complete */
  DP_MPI_CANCELLED = 106,

  DP_END = 125,      /* detail: a dp_ending */
  DP_ACQUIRED = 126, /* answers the request just before it; detail: an index that DP_RELEASED repeats */
  DP_RELEASED = 127
};

enum dp_field {
  DP_FIELD_GAP = 128, /* ticks to add, where the event's own bits are too few */
  DP_FIELD_ID = 129,
  DP_FIELD_MEMBER = 130,     /* index in the team:11 | region id:44 */
  DP_FIELD_ITERATIONS = 210, /* of a loop or sections, on the primary thread */
  DP_FIELD_ORIGIN = 131,     /* the id of a predecessor task, or of the taskloop that made a task */
  DP_FIELD_LOCK = 132,
  DP_FIELD_CODE = 133, /* the runtime's own enum value or flags */
  DP_FIELD_DEPEND_IN = 134,
  DP_FIELD_DEPEND_OUT = 135,
  DP_FIELD_DEPEND_MUTEX = 136,
  DP_FIELD_DEPEND_SET = 137,
  DP_FIELD_DEPEND_ALL = 138,
  DP_FIELD_DEVICE = 139,
  DP_FIELD_STREAM = 140,
  DP_FIELD_QUEUE = 141,
  DP_FIELD_BYTES = 142,
  DP_FIELD_HOST_ADDRESS = 143,
  DP_FIELD_DEVICE_ADDRESS = 144,
  DP_FIELD_HASH = 145,
  DP_FIELD_GANGS = 146,
  DP_FIELD_WORKERS = 147,
  DP_FIELD_VECTOR = 148,
  DP_FIELD_DEVICE_START = 149, /* on the clock in FIELD_CLOCK, from that clock's first sample */
  DP_FIELD_DEVICE_DURATION = 150,
  DP_FIELD_CLOCK = 151,
  DP_FIELD_GPU = 152, /* the driver's number for the device, which a runtime's need not equal */
  DP_FIELD_RUNTIME_THREAD = 153,
  DP_FIELD_DEVICE_HANDLE = 154,
  DP_FIELD_CONTEXT_HANDLE = 155,
  DP_FIELD_ASYNC_HANDLE = 156,
  DP_FIELD_INSTANCE = 157,
  DP_FIELD_COST = 158,         /* ticks that the profiler itself spent just before this event */
  DP_FIELD_CONSTRUCT = 159,    /* never written: a reader gives it to a device operation */
  DP_FIELD_ENVELOPE = 160,     /* peer:24 | tag:32; a collective's is  root:24 | members:28 | dp_mpi_pattern:4 */
  DP_FIELD_COMMUNICATOR = 161, /* the same number in all its members; left out for MPI_COMM_WORLD */
  DP_FIELD_TURN = 162,         /* tells a communicator's collectives apart */
  DP_FIELD_GRID_X = 180,       /* of a kernel's record; Y and Z are left out where they are 1 */
  DP_FIELD_GRID_Y = 181,
  DP_FIELD_GRID_Z = 182,
  DP_FIELD_BLOCK_X = 183,
  DP_FIELD_BLOCK_Y = 184,
  DP_FIELD_BLOCK_Z = 185,
  DP_FIELD_REGISTERS = 186,
  DP_FIELD_SHARED_BYTES = 187,
  DP_FIELD_PINNED = 188, /* of a copy's record: 1 if its host memory is, 0 if it is pageable */
};

/* Of one thread in one loop, the DP_DISPATCH events that the detail `loops` keeps. */
#define DP_MAX_CHUNKS 512
/* In the detail of a construct or a task creation: another event already counts this run of it. */
#define DP_UNCOUNTED 0x800
/* In the detail of DP_ACQUIRED: the thread held too many mutexes for this one's release to be recorded. */
#define DP_UNTRACKED 0xfff

enum dp_ending {
  DP_FINISHED = 0,
  DP_CUT = 1, /* no end was reported; it lasts until what came next */
  DP_SUSPENDED = 2,
  DP_DETACHED = 3,
  DP_CANCELLED = 4,
  DP_UNFINISHED = 5 /* never written: a reader gives it to what is open where the timeline ends */
};
enum dp_model { DP_OPENMP = 0, DP_OPENACC = 1, DP_USER = 2, DP_MPI = 3, DP_CUDA = 4 };
enum dp_thread_role { DP_THREAD_PROGRAM = 0, DP_THREAD_WORKER = 1, DP_THREAD_HELPER = 2 };

/* What a site's address is. */
enum dp_address_role {
  DP_ADDRESS_RETURN = 0, /* where a call into the runtime returns to */
  DP_ADDRESS_ENTRY = 1,  /* the entry of the construct's outlined body */
  DP_ADDRESS_TAIL = 2,   /* the entry of a function that tail-called the runtime */
  DP_ADDRESS_DATA = 3,   /* only names the module */
  DP_ADDRESS_NONE = 4,
  DP_ADDRESS_INSIDE = 5 /* a return address that only names the function */
};

/* A spool is a dp_process followed by chunks at multiples of eight bytes, with gaps. */
#define DP_SPOOL_MAGIC 0x6c6f6f7073706400
#define DP_CHUNK_MAGIC 0x6b6e756863706400
#define DP_MAX_DEVICES 64
#define DP_HOLDS 32
#define DP_REGION_RING 256

struct dp_clock_sample {
  uint64_t tick;
  uint64_t monotonic_ns;
};

struct dp_process {
  uint64_t magic;
  uint32_t version;
  int32_t pid;
  uint64_t start_jiffies; /* the kernel's, which tells a reused pid apart */
  uint64_t pid_namespace;
  uint64_t start_realtime_ns;
  struct dp_clock_sample start;
  int32_t rank; /* -1 without a launcher */
  int32_t spans_hosts;
  uint64_t clock_read_ticks;
  char host[72];
  char boot_id[40];
  char run_key[256];
  uint64_t checksum; /* of all the above, which never change */

  struct dp_clock_sample latest[2]; /* written in turn, so that a kill leaves one whole */
  uint64_t latest_index;
  uint64_t exit_tick;         /* 0 until the process exits normally */
  uint64_t timeline_end_tick; /* 0 while the timeline is whole */
  uint64_t paused_ticks;
  uint64_t paused_since; /* 0 while recording */
  uint64_t threads;
  uint64_t helper_threads;
  uint64_t unsaved_events; /* of threads that got no room in the spool, and of signal handlers */
  uint64_t device_records_empty;
  uint64_t device_records_late;
  uint64_t device_records_unordered;
  uint64_t device_records_reversed;
  uint64_t device_records_unmatched;
  uint64_t lost_samples;
  uint64_t device_peak_bytes[DP_MAX_DEVICES];
  uint64_t chunks; /* written whole; a reader that finds fewer knows that some are lost */
};

enum dp_chunk_type {
  DP_CHUNK_BLOCK = 1,
  DP_CHUNK_NOTES = 2,
  DP_CHUNK_SLOT = 3,
  DP_CHUNK_ARRAY = 4,
  DP_CHUNK_SAMPLES = 5
};

struct dp_chunk {
  uint64_t magic;
  uint32_t type;
  uint32_t size; /* of what follows */
  uint64_t check;
  uint64_t checksum; /* a block's: the sum of its 64-bit words. Other chunks change in place and have none. */
};

/* Heads a stretch of one thread's timeline, and holds all that is needed to read it alone. */
struct dp_block {
  uint32_t thread; /* in order of first event; never reused */
  int32_t tid;
  uint32_t slot;
  uint32_t sequence; /* within the thread */
  uint64_t start_tick;
  uint64_t end_tick;
  uint64_t tasks_created; /* by the slot, before this block */
  uint32_t depth;         /* recorded spans open at its start */
  uint32_t words;
};

enum dp_note_type {
  DP_NOTE_FACT = 1,     /* texts: key, value */
  DP_NOTE_WARNING = 2,  /* texts: code, message */
  DP_NOTE_MODULE = 3,   /* numbers: id, size, mtime; texts: path, build id */
  DP_NOTE_SITE = 4,     /* numbers: id, kind, model, role, module, offset, parent, line;
                           texts: name, file, function, callee, attributes */
  DP_NOTE_THREAD = 5,   /* numbers: thread, tid, role; texts: cpus */
  DP_NOTE_CLOCK = 6,    /* numbers: clock, device time, host tick */
  DP_NOTE_SYMBOL = 7,   /* numbers: site; texts: the symbol that holds its address. Only in older spools. */
  DP_NOTE_FRAME = 9,    /* numbers: id, parent, dp_frame_owner, module, offset */
  DP_NOTE_CALLER = 10,  /* numbers: site, the site that it copies or itself, its path's last frame, its range or 0 */
  DP_NOTE_MPI = 12,     /* numbers: a dp_mpi_record_type; the offset and size of an array of such records */
  DP_NOTE_ENCLOSURE = 8 /* numbers: id, a site that is open around a region, the enclosure around that or 0 */
};

/* Followed by its 64-bit numbers, then its NUL-ended texts, padded to eight bytes. */
struct dp_note {
  uint64_t checksum; /* the sum of the words after it */
  uint32_t size;     /* of the whole note; written last */
  uint16_t type;
  uint8_t numbers;
  uint8_t texts;
};

/* One thread's totals for one site, in ticks. */
struct dp_totals {
  uint64_t count;
  uint64_t ticks;
  double wall_ticks; /* each thread's ticks over the size of its team */
  uint64_t wait_ticks;
  uint64_t bytes;
  uint64_t device_time;
  uint64_t device_count;
  uint64_t open; /* a recursive range or region is timed once */
};

/* Running sums. What lies inside a span is their growth between its begin and its end. */
struct dp_progress {
  uint64_t waited;
  uint64_t in_tasks;
  uint64_t waited_in_tasks;
};

/* What a thread inherits from the constructs around it. */
struct dp_context {
  float weight; /* this thread's part of the wall clock */
  uint8_t primary;
  uint8_t in_region;
  uint8_t on_device;
  uint8_t unused;
};

struct dp_frame {
  uint64_t start_tick;
  uint64_t id;
  struct dp_progress progress;
  struct dp_context outer;
  uint32_t site; /* 0: begun while paused, or the runtime's own */
  uint8_t kind;
  uint8_t flags;
  uint16_t unused;
  union {
    uint64_t adapter_data;
    uint64_t enclosure; /* of an implicit task's region, or 0 */
  };
};

struct dp_hold {
  uint64_t lock; /* 0: free */
  uint64_t since_tick;
  uint32_t site;
  uint16_t kind;
  uint16_t nesting;
};

/* Tells workers, whose own end may be reported much later, when their region ended. */
struct dp_region {
  uint64_t id;
  uint64_t end_tick; /* 0 while it runs */
  struct dp_context outer;
  uint16_t internal;
  uint16_t repeated; /* its site is open around it too */
  uint32_t enclosure;
};

struct dp_array {
  uint64_t offset; /* in the spool; 0 if it had no room */
  uint64_t capacity;
};

/* The wall clock's split, in ticks. */
struct dp_split {
  uint64_t active; /* in outermost regions and device operations */
  double waiting;
  double device;
};

/* The live state of one thread. When the thread ends the next one takes it over, and its totals add up. */
struct dp_slot {
  struct dp_block block; /* the one being filled */
  uint64_t events;
  uint64_t tasks_created;
  uint32_t depth;
  uint16_t saving; /* 0: the block is scratch, because the timeline has stopped */
  uint16_t in_use;
  struct dp_context context;
  struct dp_progress progress;
  struct dp_split split;
  struct dp_hold request;
  uint64_t request_event; /* the request stands only while this equals events */
  uint64_t words_offset;
  struct dp_array frames;
  struct dp_array totals;
  struct dp_hold holds[DP_HOLDS];
  struct dp_region regions[DP_REGION_RING];
};

/* Call paths are a tree of frames, in which a parent has a lower number and 0 is the root. A frame's offset lies within
 * the instruction that was running or calling. Frames of a region's threads hang under those of its opener. */
enum dp_frame_owner {
  DP_OF_PROGRAM = 0,  /* or of any library that is none of the following */
  DP_OF_RUNTIME = 1,  /* OpenMP's or OpenACC's */
  DP_OF_PROFILER = 2, /* this library */
  DP_OF_SYSTEM = 3,   /* the C library, the loader and the vDSO */
  DP_OF_NO_MODULE = 4,
  /* These are no code. */
  DP_FRAMES_MISSING = 5, /* here the stack was cut; the offset is a dp_cut */
  DP_THREAD_START = 6,   /* a thread's whole stack follows, from the C library's start on */
  DP_OPEN_SITE = 7       /* a link of a sample's scope; the offset is a site */
};
enum dp_cut { DP_NO_UNWIND_TABLE = 0, DP_TOO_DEEP = 1, DP_UNREADABLE_STACK = 2 };

enum dp_sample_flag {
  DP_AFTER_SYSTEM_CALL = 1, /* so its kernel time is that call's, and no page fault's */
  DP_AFTER_PAUSE = 2,       /* the instruction with which a loop says that it spins */
  DP_AFTER_SLEEP = 4,       /* taken when a call that may block has returned; that function is the last frame */
  DP_AFTER_IO = 8,          /* the same for a call that reads or writes */
  DP_IN_PROFILER = 16       /* off our hot path; it has no frames */
};

#define DP_NO_THREAD 0xffffffff
#define DP_COUNTERS 3 /* cycles, instructions and cache misses in user code, where the fact `counters` is set */

/* Its amounts are what the thread has used since its previous sample. */
struct dp_sample {
  uint64_t tick;   /* written last; in a trace, from the process's start */
  uint32_t frame;  /* the last of its call path */
  uint32_t scope;  /* the last of the sites that were open or held, outermost first, those around its region included */
  uint32_t thread; /* as in dp_block; DP_NO_THREAD before the thread's first event */
  int32_t tid;
  uint32_t user_us;
  uint32_t kernel_us;
  uint32_t asleep_us; /* in the program's own code, and not in a runtime's waits */
  uint32_t preempted_us;
  uint32_t page_faults;
  uint32_t counters[DP_COUNTERS];
  uint8_t kind; /* of the mutex that it awaited, or else of its innermost open span, or 0 */
  uint8_t flags;
  uint8_t changed_registers; /* since the previous sample; a loop that only waits changes none */
  uint8_t unused;
  uint32_t check; /* makes the sum of all 32-bit words but the tick's 0 */
};

/* MPI. Peers and roots are ranks in MPI_COMM_WORLD. */
enum dp_mpi_no_rank { DP_MPI_ANY = -1, DP_MPI_UNKNOWN = -2 };
#define DP_MPI_WORLD 0
#define DP_MPI_FINALIZE 1 /* MPI_Finalize counts as the one collective of this communicator */
#define DP_MPI_LANES 8    /* messages are counted apart by (communicator + tag) modulo this */
#define DP_MPI_AWAITED 41

/* Who cannot leave a collective before whom has entered it. */
enum dp_mpi_pattern { DP_MPI_LOOSE = 0, DP_MPI_ALL = 1, DP_MPI_FROM_ROOT = 2, DP_MPI_TO_ROOT = 3 };

/* These records change in place, and are kept whether or not the timeline is. Unused ones are all zero. */
enum dp_mpi_record_type { DP_MPI_PEERS = 0, DP_MPI_COMMUNICATORS = 1, DP_MPI_THREADS = 2 };

/* The lanes wrap around. A receive with a wildcard is posted to the peer DP_MPI_ANY, and to its own once it is over. */
struct dp_mpi_peer {
  int64_t rank;
  uint64_t messages; /* sent while recording was on */
  uint64_t bytes;
  uint32_t sent[DP_MPI_LANES];
  uint32_t posted[DP_MPI_LANES];
  uint32_t received[DP_MPI_LANES];
};

struct dp_mpi_communicator {
  uint64_t id;
  uint64_t turns;   /* collectives that this rank has entered */
  uint32_t members; /* of both groups, if it has two */
  uint32_t side;    /* 0, or which of two groups has this rank */
};

struct dp_mpi_awaited {
  uint64_t communicator;
  int64_t tag; /* a collective's turn */
  int32_t peer;
  uint8_t kind;    /* DP_MPI_SEND, DP_MPI_RECEIVE, DP_MPI_PROBE or DP_MPI_COLLECTIVE */
  uint8_t pattern; /* of a collective */
  uint16_t blocks; /* a send that is synchronous, or too large to be buffered */
};

/* What a thread's current call, or its last fruitless poll, waits for. */
struct dp_mpi_thread {
  uint32_t tid;
  uint32_t count;     /* may be more than are listed */
  uint32_t needs_one; /* any one of them ends the call */
  uint32_t poll_site;
  uint64_t poll_tick; /* since the process started */
  struct dp_mpi_awaited awaited[DP_MPI_AWAITED];
};

/* How the sealer hands rows to whichever SQLite its caller has. */
enum dp_value_type { DP_NULL = 0, DP_INTEGER = 1, DP_REAL = 2, DP_TEXT = 3, DP_BLOB = 4 };

struct dp_value {
  int64_t type;
  int64_t integer; /* or the size of a text or blob */
  double real;
  const void *bytes;
};

struct dp_database {
  void *handle;
  /* Runs one statement, stores the first column of its first row (0 without one), and answers 0 on success. */
  int (*execute)(void *handle, const char *sql, const struct dp_value *values, int count, int64_t *result);
};

enum dp_seal_flags { DP_SEAL_RUNNING = 1, DP_SEAL_WITHOUT_TIMELINE = 2 };
enum dp_seal_result {
  DP_SEALED = 0,
  DP_SEAL_BAD_SPOOL = 1,
  DP_SEAL_NEWER = 2,
  DP_SEAL_FOREIGN = 3,
  DP_SEAL_FAILED = 4
};
