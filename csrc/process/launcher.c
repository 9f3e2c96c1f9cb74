#include "process/launcher.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/hash.h"
#include "borrow/files.h"
#include "spool/notes.h"
#include "spool/settings.h"

/* An MPI launcher inside a Slurm allocation passes on Slurm's variables too, so its own come first. */
static const char *const rank_names[] = {
    "OMPI_COMM_WORLD_RANK", "PALS_RANKID", "PMI_RANK", "FLUX_TASK_RANK", "PMIX_RANK", "SLURM_PROCID", NULL};
static const char *const size_names[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE",     "FLUX_JOB_SIZE",
                                         "SLURM_STEP_NUM_TASKS", "SLURM_NTASKS", NULL};
static const char *const local_size_names[] = {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "PALS_LOCAL_SIZE",
                                               "PMI_LOCAL_SIZE", NULL};
static const char *const node_count_names[] = {"FLUX_JOB_NNODES", "SLURM_STEP_NUM_NODES", "SLURM_NNODES", NULL};
/* Each group has the same values in every rank of one step. The first group whose first name is set is used. */
static const char *const step_names[][4] = {
    {"PALS_APID"},
    {"I_MPI_HYDRA_UUID"},
    {"PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"},
    {"OMPI_MCA_ess_base_jobid", "OMPI_MCA_orte_precondition_transports"},
    {"PMI_KVSNAME"},
    {"PMI_JOBID", "SLURM_STEP_ID"},
};
static const char *const flux_step_names[] = {"FLUX_JOB_ID", "FLUX_JOB_ID_PATH", "SLURM_JOB_ID", NULL};
static const char *const slurm_step_names[] = {"SLURM_JOB_ID", "SLURM_JOBID",         "SLURM_STEP_ID",
                                               "SLURM_STEPID", "SLURM_RESTART_COUNT", NULL};
static const char *const slurm_step_number_names[] = {"SLURM_STEP_ID", "SLURM_STEPID", NULL};

static long first_number(const char *const names[]) {
  for (; *names; names++) {
    const char *text = getenv(*names);
    char *end = NULL;
    long number = text ? strtol(text, &end, 10) : -1;
    if (number >= 0 && number <= INT32_MAX && end != text && *end == '\0') return number;
  }
  return -1;
}

static uint64_t hash_values(const char *const names[]) {
  uint64_t hash = 0;
  for (; *names; names++) hash = hash_pair(hash, hash_text(getenv(*names)));
  return hash;
}

/* Finds an entry that starts with `prefix` among the NUL-separated ones of /proc/PID/FILE. */
static const char *find_entry(pid_t pid, const char *file, const char *prefix) {
  static char text[1 << 17];
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/%s", pid, file);
  size_t length = read_small_file(path, text, sizeof text - 1);
  text[length + 1] = '\0';
  for (const char *entry = text; entry < text + length; entry += strlen(entry) + 1) {
    if (strncmp(entry, prefix, strlen(prefix)) == 0) return entry;
  }
  return NULL;
}

/* MPICH's launcher names the job in no variable. Its daemon, the first ancestor without a rank, stands for it; the
 * daemons of all hosts share the address of their parent, which a later job may get again. */
static uint64_t hash_daemon(bool one_host) {
  pid_t daemon = getppid();
  while (daemon > 1 && find_entry(daemon, "environ", "PMI_RANK=")) daemon = (pid_t)process_stat(daemon, STAT_PARENT);
  const char *option = find_entry(daemon, "cmdline", "--control-port");
  if (!option) option = find_entry(daemon, "cmdline", "--upstream-port");
  if (option && !one_host) return hash_text(option + strlen(option) + 1);
  return hash_pair((uint64_t)daemon, process_stat(daemon, STAT_START_TIME));
}

static uint64_t hash_step(bool one_host) {
  for (size_t i = 0; i < COUNT_OF(step_names); i++) {
    if (getenv(step_names[i][0])) return hash_pair(hash_values(step_names[i]), hash_text(getenv("SLURM_JOB_ID")));
  }
  /* The shell of salloc has a step number too, past those of real steps. */
  bool in_slurm_step = first_number(slurm_step_number_names) >= 0 && getenv("SLURM_PROCID");
  bool under_hydra = getenv("MPI_LOCALNRANKS") != NULL;
  /* A Flux instance is often itself a step of Slurm's. */
  if (getenv("FLUX_TASK_RANK") && !under_hydra) return hash_values(flux_step_names);
  if (in_slurm_step && !under_hydra) return hash_values(slurm_step_names);
  if (getenv("PMI_RANK")) return hash_pair(hash_daemon(one_host), hash_text(getenv("SLURM_JOB_ID")));
  return 0;
}

/* When in doubt the answer is yes, which only leaves sealing to the next command. */
static bool may_span_hosts(long size) {
  long local_size = first_number(local_size_names);
  if (size > 0 && local_size > 0) return local_size < size;
  return first_number(node_count_names) != 1;
}

void launcher_identify(struct dp_process *process) {
  long rank = first_number(rank_names);
  long size = first_number(size_names);
  uint64_t step = rank < 0 ? 0 : hash_step(!may_span_hosts(size));
  /* A batch script has SLURM_PROCID too, but is no step. */
  bool only_in_batch_script = step == 0 && rank == 0 && getenv("SLURM_PROCID") && !getenv("OMPI_COMM_WORLD_RANK");
  process->rank = only_in_batch_script ? -1 : (int32_t)rank;
  /* A step of one task is often an interactive shell, in which each program is a run of its own. */
  if (step != 0 && (size != 1 || rank > 0)) {
    process->spans_hosts = may_span_hosts(size);
    note_fact("launch", "%s", settings.run_id);
    if (size > 0) note_fact("job_size", "%ld", size);
    snprintf(process->run_key, sizeof process->run_key, "job-%016" PRIx64, step);
  } else {
    snprintf(process->run_key, sizeof process->run_key, "%s-%" PRIx64, settings.run_id, step);
  }
}
