#ifndef PROFFER_LAUNCHER_H
#define PROFFER_LAUNCHER_H
#define _GNU_SOURCE
#include <stdbool.h>
#include <sys/types.h>

/* The exit status for the launcher's own failures. */
#define LAUNCH_FAILED 125

/* Older C libraries lack this call of Linux 5.9. */
enum { CALL_CLOSE_RANGE = 436 };

struct list {
  const char **items;
  int count;
};

enum mount_kind { BIND, READ_ONLY_BIND, OVERLAY };

/* An overlay shows `target` as it is and keeps what is written to it in the folder `source`. */
struct mount {
  enum mount_kind kind;
  const char *source, *target;
};

/* All paths are absolute and hold no symlinks, except that a hidden path may be missing or be a symlink itself. */
struct policy {
  bool landlock, namespaces, no_network;
  int descriptors;       /* How many the host has passed, or 0. Any others are closed. */
  const char *network;   /* "new", or the descriptor of the network namespace that the run has already. */
  struct list listeners; /* Where the host accepts connections in that network, each as PORT@ADDRESS. */
  struct mount *mounts; /* Made in this order. */
  int mount_count;
  struct list writable;
  struct list readable; /* Readable even where a parent folder cannot be listed. */
  struct list hidden;
};

/* Prints the step, its subject and errno, and exits with LAUNCH_FAILED. */
_Noreturn void fail(const char *step, const char *subject);

/* Whether `path` is `folder` or lies below it. */
bool is_within(const char *path, const char *folder);
/* Whether the path is hidden or lies in a hidden folder, and whether it is a folder above a hidden path. */
bool is_hidden(const char *path, const struct list *hidden);
bool holds_hidden(const char *path, const struct list *hidden);

/* The kernel's Landlock ABI version, or 0 when it has none. */
int landlock_abi(void);
void landlock_confine(const struct policy *policy);

/* Enters a new user namespace with the same user and group, and new namespaces of the other `kinds`. */
void enter_user_namespace(int kinds);
/* Brings up loopback, so that tests which talk to their own server still work without a network. */
void raise_loopback(void);
/* Makes or joins the network that all launchers of a run share, and hands its listening sockets to the host. */
void enter_run_network(const struct policy *policy);
/* Moves all that the socket at descriptor 3 receives to the one at 4. Returns an exit status. */
int splice_download(void);
/* Enters new namespaces, with the same user and group. The next child is the first process of its pid namespace. */
void enter_namespaces(const struct policy *policy);
/* Makes everything read-only, replaces /proc, /dev/pts and /dev/shm, and applies the policy's mounts and hiding. */
void build_view(const struct policy *policy);

/* The host passes its worktree lock here. Holding it prevents a rescue until the last writer has exited. */
#define LOCK_FD 3

/* The host may pass a socket here. It sends 'p' to pause the run, is answered with 'p', and sends 'r' to resume it.
   A pause that fails ends the run, unless it was asked for with 't': then the answer is 'n', and the run goes on. */
#define CONTROL_FD 4

/* Stops every descendant. `proc` is a descriptor of /proc. After a failure, the descendants can only be killed. */
bool pause_descendants(int proc);
/* After a pause has failed: whether every thread that it took hold of has stopped, and so can be let go. */
bool can_resume(void);
void resume_descendants(void);

/* Forks. Returns in the child; the parent stays behind to end every descendant, and then exits. */
void supervise(void);

/* Runs a command with pipes and a terminal that are relayed to the host. Returns its exit status. */
int run_attached(char **args);

#endif
