/*
 * Holds every descendant still while the host reads the worktree. It uses ptrace, because a process can arrange to be
 * woken from SIGSTOP, for example with a timer that sends SIGCONT, while only its tracer can end a ptrace stop.
 */
#include "launcher.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

/* The limits on the threads that are held, and on the time that they may take to stop, in steps of a millisecond. */
#define MAX_THREADS 8192
#define MAX_WAITS 5000

/* A thread comes after the one that it was found through. `signal` is one that it was about to receive. */
static struct thread {
  pid_t id;
  int signal;
} held[MAX_THREADS];
static int count, waits;

static FILE *open_of_thread(int proc, pid_t id, const char *name) {
  char path[64];
  snprintf(path, sizeof path, "%d/task/%d/%s", id, id, name);
  int fd = openat(proc, path, O_RDONLY | O_CLOEXEC);
  return fd < 0 ? NULL : fdopen(fd, "r");
}

static bool has_ended(int proc, pid_t id) {
  char text[512];
  FILE *file = open_of_thread(proc, id, "stat");
  if (!file) return errno == ENOENT || errno == ESRCH;
  text[fread(text, 1, sizeof text - 1, file)] = 0;
  fclose(file);
  const char *after_name = strrchr(text, ')');
  return !after_name || after_name[2] == 'Z' || after_name[2] == 'X';
}

/* Returns once the thread is stopped or has ended. An ended one is listed too, since its other threads may live. */
static bool hold(int proc, pid_t id) {
  for (int i = 0; i < count; i++)
    if (held[i].id == id) return true;
  if (count == MAX_THREADS) return false;
  struct thread *thread = &held[count++];
  *thread = (struct thread){id, 0};
  if (ptrace(PTRACE_SEIZE, id, NULL, NULL)) return has_ended(proc, id);
  ptrace(PTRACE_INTERRUPT, id, NULL, NULL);
  for (; waits < MAX_WAITS; waits++, usleep(1000)) {
    siginfo_t info = {0};
    /* An exit is left for the supervisor to collect. */
    if (!waitid(P_PID, id, &info, WSTOPPED | WNOHANG | __WALL) && info.si_pid) {
      if (info.si_status >> 8 != PTRACE_EVENT_STOP) thread->signal = info.si_status;
      return true;
    }
    if (has_ended(proc, id)) return true;
  }
  return false;
}

static bool hold_children(int proc, pid_t id) {
  FILE *children = open_of_thread(proc, id, "children");
  if (!children) return has_ended(proc, id);
  bool all = true;
  for (pid_t child; all && fscanf(children, "%d", &child) == 1;) all = hold(proc, child);
  fclose(children);
  return all;
}

static bool hold_threads(int proc, pid_t id) {
  char path[32];
  snprintf(path, sizeof path, "%d/task", id);
  DIR *listing = fdopendir(openat(proc, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!listing) return has_ended(proc, id);
  bool all = true;
  for (struct dirent *entry; all && (entry = readdir(listing));) {
    if (atoi(entry->d_name) > 0) all = hold(proc, atoi(entry->d_name));
  }
  closedir(listing);
  return all;
}

bool pause_descendants(int proc) {
  count = waits = 0;
  /* An orphan moves up the tree, so each pass goes upwards. A list of children is exact only once they all stand still. */
  for (int quiet_passes = 0; quiet_passes < 2;) {
    int before = count;
    for (int i = before - 1; i >= 0; i--) {
      if (!hold_threads(proc, held[i].id) || !hold_children(proc, held[i].id)) return false;
    }
    if (!hold_children(proc, getpid())) return false;
    quiet_passes = count == before ? quiet_passes + 1 : 0;
  }
  return true;
}

bool can_resume(void) { return waits < MAX_WAITS; }

void resume_descendants(void) {
  while (count--) ptrace(PTRACE_DETACH, held[count].id, NULL, (void *)(long)held[count].signal);
}
