/*
 * proffer-launcher --attach KINDS ROWS COLUMNS PROGRAM [ARG]...
 *
 * Runs inside the sandbox. It gives PROGRAM pipes and a terminal of its own, and relays them to the host's sockets, so
 * that no descriptor of the user's ever enters the sandbox. It ends in the way that PROGRAM ended.
 *
 * KINDS has a letter for each of stdin, stdout and stderr: `t` for the terminal, `p` for a pipe, and `o` for the pipe of
 * stdout. A fourth says whether PROGRAM starts in the terminal's foreground (`f`) or background (`b`), or has none (`-`).
 */
#include "launcher.h"
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

/*
 * The sockets that follow stdin, stdout and stderr. On the second, the host sends three 16-bit numbers at a time: RESIZE
 * with rows and columns, or CONTINUE. It is sent `k` when PROGRAM waits for the keyboard, and `s` when it is suspended.
 */
enum { TERMINAL_FD = 3, JOB_FD = 4, RESIZE = 1, CONTINUE = 2 };

/* After PROGRAM has ended, what it left behind has this long to close its output, and may add this much to it. */
enum { LINGER_MS = 200, LINGER_BYTES = 4 << 20 };

enum { INPUT, KEYS, OUTPUT, ERRORS, SCREEN, CHANNELS };

/* A channel is closed when `from` is negative. */
static struct channel {
  int from, to;
  size_t start, end;
  char bytes[65536];
} channels[CHANNELS];

static int master = -1, slave = -1;

static void open_channel(int number, int from, int to) {
  channels[number].from = from;
  channels[number].to = to;
  fcntl(from, F_SETFL, O_NONBLOCK);
  fcntl(to, F_SETFL, O_NONBLOCK);
}

/* Closing both ends passes on the end of the input in one direction, and a broken pipe in the other. */
static void close_channel(int number) {
  struct channel *channel = &channels[number];
  if (channel->from >= 0 && number != KEYS && number != SCREEN) {
    shutdown(channel->to, SHUT_WR);
    close(channel->from);
    close(channel->to);
  }
  channel->from = -1;
}

/* Reads if the channel is empty, and writes otherwise. Returns how many bytes it read. */
static size_t advance(int number) {
  struct channel *channel = &channels[number];
  bool reads = channel->start == channel->end;
  ssize_t moved = reads ? read(channel->from, channel->bytes, sizeof channel->bytes)
                        : write(channel->to, channel->bytes + channel->start, channel->end - channel->start);
  if (moved > 0 && reads) return channel->start = 0, channel->end = moved;
  if (moved > 0) channel->start += moved;
  else if (!moved || errno != EAGAIN) close_channel(number);
  return 0;
}

static void resize(unsigned short rows, unsigned short columns) {
  ioctl(master, TIOCSWINSZ, &(struct winsize){.ws_row = rows, .ws_col = columns});
}

static void open_terminal(void) {
  struct termios modes;
  master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
  if (master < 0 || unlockpt(master)) fail("open", "a terminal");
  slave = open(ptsname(master), O_RDWR | O_NOCTTY | O_CLOEXEC);
  if (slave < 0 || ioctl(slave, TIOCSCTTY, 0) || tcgetattr(slave, &modes)) fail("take", "a terminal");
  modes.c_iflag |= IUTF8;
  tcsetattr(slave, TCSANOW, &modes);
  open_channel(KEYS, TERMINAL_FD, master);
  open_channel(SCREEN, master, TERMINAL_FD);
}

/* Returns the program's end. A socket would not do, since a program cannot open it again as /dev/stdout. */
static int open_pipe(int stream) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC)) fail("make", "a pipe");
  if (stream == STDIN_FILENO) open_channel(INPUT, stream, ends[1]);
  else open_channel(stream == STDOUT_FILENO ? OUTPUT : ERRORS, ends[0], stream);
  return ends[stream != STDIN_FILENO];
}

static _Noreturn void run(char **command, const int *streams, bool foreground) {
  sigset_t none;
  sigemptyset(&none);
  setpgid(0, 0);
  if (foreground) tcsetpgrp(slave, getpid());
  for (int i = 0; i < 3; i++) dup2(streams[i], i);
  syscall(CALL_CLOSE_RANGE, 3, ~0U, 0);
  sigprocmask(SIG_SETMASK, &none, NULL);
  execvp(command[0], command);
  /* The program itself has been found, so what is missing is the one that it names in its first line. */
  const char *cause = errno == ENOENT ? "its interpreter is missing" : strerror(errno);
  fprintf(stderr, "proffer: cannot run %s: %s\n", command[0], cause);
  _exit(126);
}

static long now_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Waits for the channels and for the two `others`, and advances the channels that are ready. Returns the bytes read. */
static size_t relay(struct pollfd *others, int timeout) {
  struct pollfd all[CHANNELS + 2] = {[CHANNELS] = others[0], others[1]};
  for (int i = 0; i < CHANNELS; i++) {
    const struct channel *channel = &channels[i];
    bool writes = channel->from >= 0 && channel->start < channel->end;
    all[i] = (struct pollfd){writes ? channel->to : channel->from, writes ? POLLOUT : POLLIN, 0};
  }
  poll(all, CHANNELS + 2, timeout);
  memcpy(others, all + CHANNELS, 2 * sizeof *others);
  size_t bytes = 0;
  for (int i = 0; i < CHANNELS; i++)
    if (all[i].revents) bytes += advance(i);
  return bytes;
}

/* Relays, and does a shell's job control, until the program ends. Returns its wait status. */
static int attend(pid_t child, int signals) {
  struct pollfd others[] = {{signals, POLLIN, 0}, {JOB_FD, POLLIN, 0}};
  for (bool stopped = false;;) {
    relay(others, -1);
    uint16_t request[3];
    if (others[1].revents && recv(JOB_FD, request, sizeof request, MSG_WAITALL) != sizeof request) others[1].fd = -1;
    else if (others[1].revents && request[0] == RESIZE) resize(request[1], request[2]);
    else if (others[1].revents && request[0] == CONTINUE) {
      tcsetpgrp(slave, child);
      kill(-child, SIGCONT);
      stopped = false;
    }
    struct signalfd_siginfo info;
    if (!others[0].revents || read(signals, &info, sizeof info) < 0) continue;
    if (info.ssi_signo == SIGTERM) {
      kill(-child, SIGTERM);
      kill(-child, SIGCONT);
    }
    int status;
    if (waitpid(child, &status, WNOHANG | WUNTRACED) <= 0) continue;
    if (!WIFSTOPPED(status)) return status;
    bool wants_keyboard = WSTOPSIG(status) == SIGTTIN || WSTOPSIG(status) == SIGTTOU;
    if (!stopped) stopped = write(JOB_FD, wants_keyboard ? "k" : "s", 1) == 1;
  }
}

/* Delivers all that the program wrote, however slowly the host reads, but does not wait for a daemon. */
static void drain(void) {
  struct pollfd none[] = {{.fd = -1}, {.fd = -1}};
  close_channel(INPUT);
  close_channel(KEYS);
  close(slave);
  long end = now_ms() + LINGER_MS;
  for (size_t total = 0; total < LINGER_BYTES;) {
    bool open = false, unwritten = false;
    for (int i = OUTPUT; i < CHANNELS; i++) {
      open |= channels[i].from >= 0;
      unwritten |= channels[i].from >= 0 && channels[i].start < channels[i].end;
    }
    if (!open) return;
    long left = end - now_ms();
    size_t bytes = relay(none, unwritten ? -1 : left > 0 ? left : 0);
    if (!bytes && !unwritten && left <= 0) return;
    total += bytes;
  }
}

int run_attached(char **args) {
  const char *kinds = args[0];
  sigset_t blocked;
  sigemptyset(&blocked);
  const int numbers[] = {SIGCHLD, SIGTERM, SIGPIPE, SIGTTOU, SIGHUP, SIGINT, SIGQUIT, SIGTSTP};
  for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) sigaddset(&blocked, numbers[i]);
  sigprocmask(SIG_BLOCK, &blocked, NULL);
  int signals = signalfd(-1, &blocked, SFD_CLOEXEC);
  if (signals < 0) fail("watch", "signals");
  for (int i = 0; i < CHANNELS; i++) channels[i].from = -1;
  /* The tool process has made this one the leader of a new session, so the terminal becomes that session's. */
  if (kinds[3] != '-') {
    open_terminal();
    resize(atoi(args[1]), atoi(args[2]));
  }
  int streams[3];
  for (int i = 0; i < 3; i++) streams[i] = kinds[i] == 't' ? slave : kinds[i] == 'o' ? streams[1] : open_pipe(i);

  pid_t child = fork();
  if (child < 0) fail("fork", args[3]);
  if (!child) run(args + 3, streams, kinds[3] == 'f');
  setpgid(child, child);
  for (int i = 0; i < 3; i++)
    if (kinds[i] == 'p') close(streams[i]);
  int status = attend(child, signals);
  drain();
  if (WIFEXITED(status)) return WEXITSTATUS(status);

  prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
  sigemptyset(&blocked);
  sigaddset(&blocked, WTERMSIG(status));
  sigprocmask(SIG_UNBLOCK, &blocked, NULL);
  raise(WTERMSIG(status));
  return 128 + WTERMSIG(status);
}
