/* Carries the rest of a large download for the host's proxy. The kernel passes the pages on, and nothing is copied. */
#include "launcher.h"
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#define SOURCE_FD 3
#define SINK_FD 4
#define PIPE_BYTES (1 << 20)

/* The host shares both sockets and needs them not to block. It holds the other end of stdin for as long as it lives. */
static ssize_t move(int from, int to, size_t length, struct pollfd socket) {
  struct pollfd sources[] = {socket, {.fd = STDIN_FILENO, .events = POLLIN}};
  for (;;) {
    ssize_t moved = splice(from, NULL, to, NULL, length, SPLICE_F_NONBLOCK);
    if (moved >= 0) return moved;
    if (errno != EAGAIN || (poll(sources, 2, -1) > 0 && sources[1].revents)) fail("carry", "a download");
  }
}

int splice_download(void) {
  int ends[2];
  if (pipe(ends)) fail("create", "a pipe");
  /* A pipe of the usual size works too, with more calls. */
  fcntl(ends[1], F_SETPIPE_SZ, PIPE_BYTES);
  for (ssize_t held; (held = move(SOURCE_FD, ends[1], PIPE_BYTES, (struct pollfd){SOURCE_FD, POLLIN, 0}));) {
    while (held) held -= move(ends[0], SINK_FD, held, (struct pollfd){SINK_FD, POLLOUT, 0});
  }
  return 0;
}
