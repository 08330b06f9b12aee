// A FUSE file system that treats names as APFS does: it keeps their spelling, ignores case and Unicode normalisation
// when it looks them up, and refuses a new name that is not UTF-8 with EILSEQ. With DECOMPOSE set, it stores new names
// decomposed, as HFS+ does. Usage: folding-fs MOUNTPOINT, run as root in the folder that holds the files.
#define _GNU_SOURCE
#define FUSE_USE_VERSION 31
#include <dirent.h>
#include <errno.h>
#include <fuse.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <unistd.h>
#include <utf8proc.h>

static int decompose;
static struct fuse_config *settings;

// Returns a new string, or NULL if the name is not UTF-8.
static char *mapped(const char *name, int options) {
  utf8proc_uint8_t *result = NULL;
  utf8proc_map((const utf8proc_uint8_t *)name, 0, &result, UTF8PROC_NULLTERM | UTF8PROC_DECOMPOSE | options);
  return (char *)result;
}

// Appends to `folder` the stored spelling of `name`, or the one that it would be stored under.
static int append(char *folder, const char *name) {
  char *end = folder + strlen(folder);
  size_t room = PATH_MAX - (end - folder);
  struct stat stats;
  if ((size_t)snprintf(end, room, "/%s", name) >= room) return -ENAMETOOLONG;
  if (lstat(folder, &stats) == 0) return 0;
  char *wanted = mapped(name, UTF8PROC_CASEFOLD);
  if (!wanted) return -EILSEQ;
  *end = 0;
  DIR *listing = opendir(folder);
  char *found = NULL;
  for (struct dirent *entry; listing && !found && (entry = readdir(listing));) {
    char *key = mapped(entry->d_name, UTF8PROC_CASEFOLD);
    if (key && strcmp(key, wanted) == 0) found = strdup(entry->d_name);
    free(key);
  }
  if (listing) closedir(listing);
  if (!found) found = decompose ? mapped(name, 0) : strdup(name);
  snprintf(end, room, "/%s", found);
  free(found);
  free(wanted);
  return 0;
}

// Finds the stored path, and takes on the caller's identity so that the file system below checks permissions.
static int resolve(const char *path, char *stored) {
  setfsgid(fuse_get_context()->gid);
  setfsuid(fuse_get_context()->uid);
  if (!path) return -ESTALE;
  struct stat stats;
  if (snprintf(stored, PATH_MAX, ".%s", path) >= PATH_MAX) return -ENAMETOOLONG;
  if (lstat(stored, &stats) == 0) return 0;
  strcpy(stored, ".");
  char *rest = strdupa(path);
  int error = 0;
  for (char *name; !error && (name = strsep(&rest, "/"));) error = *name ? append(stored, name) : 0;
  return error;
}

#define RESOLVE(path, stored) \
  char stored[PATH_MAX];      \
  for (int error = resolve(path, stored); error;) return error
#define RESULT(call) ((call) < 0 ? -errno : 0)
typedef struct fuse_file_info File;

static int on_getattr(const char *path, struct stat *stats, File *file) {
  if (file) return RESULT(fstat(file->fh, stats));
  char at[PATH_MAX];
  int error = resolve(path, at);
  if (error) return error == -EILSEQ ? -ENOENT : error;
  error = RESULT(lstat(at, stats));
  // To look up every folder of every path anew would make this several times slower.
  settings->entry_timeout = !error && S_ISDIR(stats->st_mode) && strcmp(at + 1, path) == 0;
  return error;
}
static int on_readlink(const char *path, char *target, size_t size) {
  RESOLVE(path, at);
  memset(target, 0, size);
  return RESULT(readlink(at, target, size - 1));
}
static int on_create(const char *path, mode_t mode, File *file) {
  RESOLVE(path, at);
  int fd = open(at, file->flags, mode);
  file->fh = fd;
  return RESULT(fd);
}
static int on_open(const char *path, File *file) { return on_create(path, 0, file); }
static int on_release(const char *path, File *file) { return RESULT(close(file->fh)); }
static int on_read(const char *path, char *bytes, size_t size, off_t offset, File *file) {
  ssize_t count = pread(file->fh, bytes, size, offset);
  return count < 0 ? -errno : count;
}
static int on_write(const char *path, const char *bytes, size_t size, off_t offset, File *file) {
  ssize_t count = pwrite(file->fh, bytes, size, offset);
  return count < 0 ? -errno : count;
}
static int on_readdir(const char *path, void *list, fuse_fill_dir_t add, off_t offset, File *file,
                      enum fuse_readdir_flags flags) {
  RESOLVE(path, at);
  DIR *listing = opendir(at);
  if (!listing) return -errno;
  for (struct dirent *entry; (entry = readdir(listing));) {
    add(list, entry->d_name, &(struct stat){.st_ino = entry->d_ino, .st_mode = DTTOIF(entry->d_type)}, 0, 0);
  }
  return RESULT(closedir(listing));
}
static int on_rename(const char *from, const char *to, unsigned flags) {
  RESOLVE(from, source);
  RESOLVE(to, target);
  // Another spelling of the same name changes how it is stored.
  if (strcmp(source, target) == 0) {
    char *name = strrchr(target, '/'), *spelling = decompose ? mapped(strrchr(to, '/'), 0) : strdup(strrchr(to, '/'));
    snprintf(name, PATH_MAX - (name - target), "%s", spelling);
    free(spelling);
  }
  return RESULT(renameat2(AT_FDCWD, source, AT_FDCWD, target, flags));
}
static int on_link(const char *from, const char *to) {
  RESOLVE(from, source);
  RESOLVE(to, target);
  return RESULT(link(source, target));
}
static int on_truncate(const char *path, off_t size, File *file) {
  if (file) return RESULT(ftruncate(file->fh, size));
  RESOLVE(path, at);
  return RESULT(truncate(at, size));
}

#define ON_PATH(name, call, ...) \
  static int name(__VA_ARGS__) { \
    RESOLVE(path, at);           \
    return RESULT(call);         \
  }
ON_PATH(on_access, faccessat(AT_FDCWD, at, mode, AT_EACCESS), const char *path, int mode)
ON_PATH(on_mknod, mknod(at, mode, device), const char *path, mode_t mode, dev_t device)
ON_PATH(on_mkdir, mkdir(at, mode), const char *path, mode_t mode)
ON_PATH(on_unlink, unlink(at), const char *path)
ON_PATH(on_rmdir, rmdir(at), const char *path)
ON_PATH(on_symlink, symlink(target, at), const char *target, const char *path)
ON_PATH(on_chmod, chmod(at, mode), const char *path, mode_t mode, File *file)
ON_PATH(on_chown, lchown(at, user, group), const char *path, uid_t user, gid_t group, File *file)
ON_PATH(on_statfs, statvfs(at, stats), const char *path, struct statvfs *stats)
ON_PATH(on_utimens, utimensat(AT_FDCWD, at, times, AT_SYMLINK_NOFOLLOW), const char *path,
        const struct timespec times[2], File *file)

// The kernel takes two spellings for two files, so it may remember only folders, under their stored names.
static void *on_init(struct fuse_conn_info *connection, struct fuse_config *config) {
  config->entry_timeout = config->attr_timeout = config->negative_timeout = 0;
  settings = config;
  config->use_ino = config->hard_remove = 1;
  return NULL;
}

int main(int count, char **arguments) {
  static const struct fuse_operations operations = {
      .init = on_init,       .getattr = on_getattr, .readlink = on_readlink, .create = on_create,
      .open = on_open,       .release = on_release, .read = on_read,         .write = on_write,
      .readdir = on_readdir, .rename = on_rename,   .link = on_link,         .truncate = on_truncate,
      .access = on_access,   .mknod = on_mknod,     .mkdir = on_mkdir,       .unlink = on_unlink,
      .rmdir = on_rmdir,     .symlink = on_symlink, .chmod = on_chmod,       .chown = on_chown,
      .statfs = on_statfs,   .utimens = on_utimens,
  };
  // libfuse changes to the root folder unless its loop is started by hand.
  struct fuse_args options = FUSE_ARGS_INIT(2, ((char *[]){arguments[0], "-oallow_other", NULL}));
  struct fuse *fuse = fuse_new(&options, &operations, sizeof operations, NULL);
  if (count != 2 || !fuse || fuse_mount(fuse, arguments[1]) != 0) return 1;
  decompose = getenv("DECOMPOSE") != NULL;
  umask(0);
  return fuse_loop(fuse) != 0;
}
