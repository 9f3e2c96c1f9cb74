/* What a generated program calls. It includes nothing of the system's, so that a program compiles quickly.
 * A helper runs `work` once unless it says otherwise, and prints a line if the process is not as it should be. */
#ifndef STRESS_H
#define STRESS_H
#include <omp.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef void (*work_function)(void);

/* basics.c */
void start(void);
void add(long value);
void burn(int microseconds);
omp_lock_t *shared_lock(void);
void report(const char *scene);
void complain(const char *text);

/* threads.c */
void in_threads(work_function work, int count, int stack_kb);
void with_cancellation_pending(work_function work);
void with_stack_nearly_full(work_function work, int bytes_left);

/* forks.c */
enum child_ending { BY_EXIT, BY_UNDERSCORE_EXIT, BY_EXEC };
void count_children(void);
void in_child(work_function work, enum child_ending ending, int status);
int after_exec(work_function work, const char *status);

/* handlers.c */
void with_timer(work_function work, work_function in_handler, int calls, int on_alternate_stack);
void jump_out_of(work_function work, int jumps, int on_alternate_stack);

/* own_signals.c */
enum signal_wait { BY_SIGWAIT, BY_SIGTIMEDWAIT, BY_SIGNALFD };
void with_own_profiler(work_function work);
void with_own_sigurg(work_function work);
void with_signals_awaited(work_function work, enum signal_wait how);
void with_small_alternate_stack(work_function work);
void beside_sleeper(work_function work);
void block_all_signals(void);

/* state.c */
void holding_errno(work_function work, int value);
void holding_float_flags(work_function work, int raised);
void trap_floats(void);
void with_plugin(work_function work, const char *path, int loads);

/* descriptors.c */
void with_streams_closed(work_function work, int first, int last);
void expecting_descriptors(work_function work);
void after_close_range(work_function work);

/* limits.c */
void without_descriptors(work_function work);
void without_new_processes(work_function work);
void with_file_size(work_function work, long bytes);
void with_address_space(work_function work, int threads);
void limit_file_size(long bytes);

/* endings.c */
void exit_from_team(int status);
void exit_from_thread(work_function work, int status);
void outlive_main(work_function work, int status);
void end_by_underscore_exit(int status);
void end_by_quick_exit(int status);
void end_by_abort(void);
void end_by_fault(void);
void end_by_signal(int number);
void leave_alarm(void);
void leave_watchdog(void);

#ifdef __cplusplus
}
#endif
#endif
