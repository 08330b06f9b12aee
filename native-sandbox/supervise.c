/* The process that makes sure that nothing outlives a run. It is not confined, so the run cannot signal it (ABI 6). */
#include "launcher.h"
#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t parent_of(pid_t pid) {
  char text[512];
  snprintf(text, sizeof text, "/proc/%d/stat", pid);
  int fd = open(text, O_RDONLY);
  if (fd < 0) return 0;
  ssize_t length = read(fd, text, sizeof text - 1);
  close(fd);
  text[length < 0 ? 0 : length] = 0;
  /* "pid (name) state ppid": the name may hold anything, so look from the end. */
  const char *after_name = strrchr(text, ')');
  return after_name && strlen(after_name) > 4 ? atoi(after_name + 4) : 0;
}

/* Scans /proc because /proc/PID/task/TID/children is a kernel option. */
static void kill_children(void) {
  DIR *listing = opendir("/proc");
  if (!listing) fail("list", "/proc");
  for (struct dirent *entry; (entry = readdir(listing));) {
    pid_t pid = atoi(entry->d_name);
    if (pid > 0 && parent_of(pid) == getpid()) kill(pid, SIGKILL);
  }
  closedir(listing);
}

/* A subreaper inherits orphans, so killing its children until none is left kills every descendant. */
static void kill_descendants(void) {
  for (pid_t reaped; (reaped = waitpid(-1, NULL, WNOHANG)) >= 0;) {
    if (reaped) continue;
    kill_children();
    usleep(1000);
  }
}

/* Serves one pause, until the host resumes the run. Returns false if the run has to end instead. */
static bool serve_pause(struct pollfd *host, int proc) {
  char request;
  if (read(CONTROL_FD, &request, 1) != 1) return false;
  if (!pause_descendants(proc)) {
    if (request != 't' || !can_resume()) return false;
    resume_descendants();
    return send(CONTROL_FD, "n", 1, MSG_NOSIGNAL) == 1;
  }
  if (send(CONTROL_FD, "p", 1, MSG_NOSIGNAL) != 1) return false;
  while (poll(host, 2, -1) < 0) continue;
  if (host[0].revents || read(CONTROL_FD, &request, 1) != 1) return false;
  resume_descendants();
  return true;
}

/* Reaps until the child ends or is stopped, the host goes away or a signal says to stop. Returns an exit status. */
static int watch(pid_t child, int signals, int proc) {
  struct pollfd sources[] = {{.fd = STDIN_FILENO, .events = POLLRDHUP},
                             {.fd = proc < 0 ? -1 : CONTROL_FD, .events = POLLIN},
                             {.fd = signals, .events = POLLIN}};
  for (;;) {
    if (poll(sources, 3, -1) < 0) continue;
    if (sources[1].revents && !sources[0].revents) {
      if (serve_pause(sources, proc)) continue;
      /* The child cannot be reaped before the threads that are traced, so all are reaped together afterwards. */
      kill(child, SIGKILL);
      return 0;
    }
    struct signalfd_siginfo info;
    if (sources[0].revents || read(signals, &info, sizeof info) < 0 || info.ssi_signo != SIGCHLD) {
      kill(child, SIGKILL);
      waitpid(child, NULL, 0);
      return 0;
    }
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
      if (pid != child) continue;
      if (WIFSTOPPED(status) && !kill(child, SIGKILL)) waitpid(child, NULL, 0);
      return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + (WIFSTOPPED(status) ? WSTOPSIG(status) : WTERMSIG(status));
    }
  }
}

void supervise(void) {
  /* /proc is opened now, since the child may replace it. The child gets neither it nor the socket. */
  struct stat control;
  bool controlled = !fstat(CONTROL_FD, &control) && S_ISSOCK(control.st_mode);
  int proc = controlled ? open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
  sigset_t watched, original;
  sigemptyset(&watched);
  const int numbers[] = {SIGCHLD, SIGTERM, SIGINT, SIGHUP};
  for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) sigaddset(&watched, numbers[i]);
  sigprocmask(SIG_BLOCK, &watched, &original);
  int signals = signalfd(-1, &watched, SFD_CLOEXEC);
  if (signals < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)) fail("become", "a subreaper");

  pid_t child = fork();
  if (child < 0) fail("fork", "the tool process");
  if (!child) {
    if (controlled) close(CONTROL_FD);
    if (proc >= 0) close(proc);
    prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
    setsid();
    sigprocmask(SIG_SETMASK, &original, NULL);
    return;
  }
  int status = watch(child, signals, proc);
  kill_descendants();
  _exit(status);
}
