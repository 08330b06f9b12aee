/* Builds a run's file system. It calls the Linux 5.12 mount API by raw syscalls, since older C libraries lack it. */
#include "launcher.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { CALL_OPEN_TREE = 428, CALL_MOVE_MOUNT, CALL_FSOPEN, CALL_FSCONFIG, CALL_FSMOUNT, CALL_MOUNT_SETATTR = 442 };
enum { CLONE_TREE = 1, CLOSE_ON_EXEC = 1, RECURSIVE = 0x8000, FROM_FD = 0x4, TO_FD = 0x40, READ_ONLY = 1 };
enum { SET_FLAG = 0, SET_STRING = 1, CREATE = 6 };

static void make_read_only(int fd, const char *path) {
  const uint64_t attributes[4] = {READ_ONLY};
  if (syscall(CALL_MOUNT_SETATTR, fd, path, RECURSIVE | AT_EMPTY_PATH, attributes, sizeof attributes))
    fail("make read-only", *path ? path : "a mount");
}

static int open_folder(const char *path) {
  int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
  if (fd < 0) fail("open", path);
  return fd;
}

/* Passes folders by descriptor, since overlayfs treats commas, colons and backslashes in a path as syntax. */
static void set_layers(int context, const char *option, int top, int below) {
  char paths[64];
  snprintf(paths, sizeof paths, below < 0 ? "/proc/self/fd/%d" : "/proc/self/fd/%d:/proc/self/fd/%d", top, below);
  if (syscall(CALL_FSCONFIG, context, SET_STRING, option, paths, 0)) fail("set an overlay's", option);
}

static void mount_new(const char *type, const char *target, unsigned long flags, const char *options) {
  if (mount(type, target, type, flags | MS_NOSUID, options)) fail("mount", target);
}

/*
 * Puts a whiteout for `path` into the mask. It hides the name whatever the user's folder comes to hold under it. Where a
 * parent is missing, the whiteout takes that name instead, since tools act on whether a folder such as ~/.gem exists.
 */
static void white_out(int mask, const char *target, const char *path) {
  char part[PATH_MAX];
  snprintf(part, sizeof part, "%s", path);
  char *name = part + strlen(target) + 1;
  for (char *slash = name; (slash = strchr(slash, '/')); *slash++ = '/') {
    struct stat info;
    *slash = 0;
    if (lstat(part, &info)) break;
    if (!S_ISDIR(info.st_mode)) return;
    mkdirat(mask, name, (info.st_mode & 0777) | 0700);
  }
  if (mknodat(mask, name, S_IFCHR, 0) && errno != EEXIST && errno != ENOTDIR) fail("hide", path);
}

/* The mask is a layer of its own, which the run cannot change. It is in memory, as lower layers may not overlap. */
static int prepare_mask(const struct mount *wanted, const struct list *hidden) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/mask", wanted->source);
  if (mkdir(path, 0700) && errno != EEXIST) fail("make folders in", wanted->source);
  mount_new("tmpfs", path, 0, "mode=0700");
  int mask = open_folder(path);
  for (int i = 0; i < hidden->count; i++) {
    const char *one = hidden->items[i];
    bool outermost = is_within(one, wanted->target) && strcmp(one, wanted->target);
    for (int other = 0; outermost && other < hidden->count; other++)
      outermost = !is_within(one, hidden->items[other]) || !strcmp(one, hidden->items[other]);
    if (outermost) white_out(mask, wanted->target, one);
  }
  return mask;
}

static int prepare_overlay(const struct mount *wanted, const struct list *hidden) {
  char upper[PATH_MAX], work[PATH_MAX];
  snprintf(upper, sizeof upper, "%s/upper", wanted->source);
  /* "volatile" avoids syncing the whole disk at the end, but a work folder can then be used only once. */
  snprintf(work, sizeof work, "%s/work-XXXXXX", wanted->source);
  if ((mkdir(upper, 0700) && errno != EEXIST) || !mkdtemp(work)) fail("make folders in", wanted->source);
  int context = syscall(CALL_FSOPEN, "overlay", CLOSE_ON_EXEC);
  if (context < 0) fail("overlay", wanted->target);
  int layers[] = {prepare_mask(wanted, hidden), open_folder(wanted->target), open_folder(upper), open_folder(work)};
  set_layers(context, "lowerdir", layers[0], layers[1]);
  set_layers(context, "upperdir", layers[2], -1);
  set_layers(context, "workdir", layers[3], -1);
  /* Another agent shares the upper layer with the run's tools, which the kernel refuses where it keeps an index. */
  if (syscall(CALL_FSCONFIG, context, SET_STRING, "index", "off", 0) ||
      syscall(CALL_FSCONFIG, context, SET_FLAG, "userxattr", NULL, 0) ||
      syscall(CALL_FSCONFIG, context, SET_FLAG, "volatile", NULL, 0) ||
      syscall(CALL_FSCONFIG, context, CREATE, NULL, NULL, 0))
    fail("overlay", wanted->target);
  int tree = syscall(CALL_FSMOUNT, context, CLOSE_ON_EXEC, 0);
  if (tree < 0) fail("overlay", wanted->target);
  for (int i = 0; i < 4; i++) close(layers[i]);
  close(context);
  return tree;
}

/* Returns a detached mount, or -1 if the user has since removed the path that it would show. */
static int prepare_mount(const struct mount *wanted, const struct list *hidden) {
  if (wanted->kind != BIND && access(wanted->kind == OVERLAY ? wanted->target : wanted->source, F_OK)) return -1;
  if (wanted->kind == OVERLAY) return prepare_overlay(wanted, hidden);
  int tree = syscall(CALL_OPEN_TREE, AT_FDCWD, wanted->source, CLONE_TREE | RECURSIVE | O_CLOEXEC);
  if (tree < 0) fail("bind", wanted->source);
  if (wanted->kind == READ_ONLY_BIND) make_read_only(tree, "");
  return tree;
}

/* Creates the path's missing parts. It follows no symlink, since an earlier tool process may have put one in /tmp. */
static int open_mount_point(const char *path, bool folder) {
  char names[PATH_MAX];
  snprintf(names, sizeof names, "%s", path);
  int fd = open_folder("/");
  for (char *name = strtok(names, "/"), *next; name; name = next) {
    next = strtok(NULL, "/");
    bool is_folder = next || folder;
    if (is_folder) mkdirat(fd, name, 0755);
    else mknodat(fd, name, S_IFREG | 0644, 0);
    int inner = openat(fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC | (is_folder ? O_DIRECTORY : 0));
    if (inner < 0) fail("make the mount point", path);
    close(fd);
    fd = inner;
  }
  return fd;
}

static void attach(int tree, const char *target) {
  struct stat info;
  int point = open_mount_point(target, !fstat(tree, &info) && S_ISDIR(info.st_mode));
  if (syscall(CALL_MOVE_MOUNT, tree, "", point, "", FROM_FD | TO_FD)) fail("mount", target);
  close(point);
  close(tree);
}

/* Fills the empty folder at `path` with the entries of `original`, which it closes. Hidden ones are left empty. */
static void show_entries(int original, const char *path, const struct list *hidden) {
  DIR *listing = fdopendir(original);
  if (!listing) return;
  for (struct dirent *entry; (entry = readdir(listing));) {
    const char *name = entry->d_name;
    char inner[PATH_MAX], target[PATH_MAX] = {0};
    struct stat info;
    if (!strcmp(name, ".") || !strcmp(name, "..") || fstatat(original, name, &info, AT_SYMLINK_NOFOLLOW)) continue;
    if (snprintf(inner, sizeof inner, "%s/%s", path, name) >= (int)sizeof inner) continue;
    if (S_ISLNK(info.st_mode)) {
      if (readlinkat(original, name, target, sizeof target - 1) > 0 && symlink(target, inner)) fail("link", inner);
      continue;
    }
    if (S_ISDIR(info.st_mode) ? mkdir(inner, 0755) : mknod(inner, S_IFREG | 0644, 0)) fail("create", inner);
    if (is_hidden(inner, hidden)) continue;
    if (S_ISDIR(info.st_mode) && holds_hidden(inner, hidden)) {
      show_entries(openat(original, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC), inner, hidden);
      continue;
    }
    int tree = syscall(CALL_OPEN_TREE, original, name, CLONE_TREE | RECURSIVE | O_CLOEXEC | AT_SYMLINK_NOFOLLOW);
    if (tree < 0) continue;
    /* This fails if the user has just removed or replaced the entry, which then stays empty. */
    syscall(CALL_MOVE_MOUNT, tree, "", AT_FDCWD, inner, FROM_FD);
    close(tree);
  }
  closedir(listing);
}

/*
 * Linux drops a mount when the file under it is replaced from outside, and Landlock cannot deny a path below one that
 * it allows, such as /tmp. So a read-only bind that holds hidden paths is shown entry by entry, without them.
 */
static void show_without_hidden(const struct policy *policy, int bind) {
  const char *path = policy->mounts[bind].target, *items[policy->hidden.count + 1];
  struct list hidden = {items, 0};
  for (int i = 0; i < policy->hidden.count; i++) {
    /* A path that lies in a later mount is that mount's to hide. */
    bool own = is_within(policy->hidden.items[i], path);
    for (int later = bind + 1; own && later < policy->mount_count; later++)
      own = !is_within(policy->hidden.items[i], policy->mounts[later].target);
    if (own) items[hidden.count++] = policy->hidden.items[i];
  }
  if (!hidden.count) return;
  int original = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (original < 0) return;
  mount_new("tmpfs", path, 0, "mode=0755");
  show_entries(original, path, &hidden);
  if (mount(NULL, path, NULL, MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOSUID, NULL)) fail("make read-only", path);
}

static void hide_path(const char *path) {
  struct stat info;
  if (lstat(path, &info) || S_ISLNK(info.st_mode)) return;
  if (S_ISDIR(info.st_mode)) mount_new("tmpfs", path, MS_RDONLY, "mode=0555");
  else if (mount("/dev/null", path, NULL, MS_BIND, NULL)) fail("hide", path);
}

/* Whether an overlay's mask hides the path. What the run itself puts there may then stay visible. */
static bool is_masked(const struct policy *policy, const int *trees, const char *path) {
  for (int i = policy->mount_count - 1; i >= 0; i--)
    if (trees[i] >= 0 && is_within(path, policy->mounts[i].target))
      return policy->mounts[i].kind == OVERLAY && strcmp(path, policy->mounts[i].target);
  return false;
}

void build_view(const struct policy *policy) {
  /* Otherwise a disk that is mounted later on would show up writable. */
  if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL)) fail("make private", "/");
  /* All sources are opened first, while they are still writable and no mount covers them. */
  int trees[policy->mount_count + 1];
  for (int i = 0; i < policy->mount_count; i++) trees[i] = prepare_mount(&policy->mounts[i], &policy->hidden);

  mount_new("proc", "/proc", MS_NODEV | MS_NOEXEC, NULL);
  make_read_only(AT_FDCWD, "/");
  mount_new("devpts", "/dev/pts", MS_NOEXEC, "newinstance,ptmxmode=0666,mode=0620");
  if (mount("/dev/pts/ptmx", "/dev/ptmx", NULL, MS_BIND, NULL)) fail("mount", "/dev/ptmx");
  mount_new("tmpfs", "/dev/shm", MS_NODEV, "mode=1777");
  for (int i = 0; i < policy->mount_count; i++)
    if (trees[i] >= 0) attach(trees[i], policy->mounts[i].target);
  for (int i = 0; i < policy->mount_count; i++)
    if (trees[i] >= 0 && policy->mounts[i].kind == READ_ONLY_BIND) show_without_hidden(policy, i);
  for (int i = 0; i < policy->hidden.count; i++)
    if (!is_masked(policy, trees, policy->hidden.items[i])) hide_path(policy->hidden.items[i]);
}
