// Preloaded into a job, it logs each rename and deletion under CRASH_UNDER to CRASH_LOG,
// and kills the process right after the one whose number is CRASH_AFTER, counted from 1.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static atomic_int changes;

static int after(int result, const char *call, const char *path) {
  const char *under = getenv("CRASH_UNDER");
  if (result == 0 && strncmp(path, under, strlen(under)) == 0) {
    FILE *log = fopen(getenv("CRASH_LOG"), "a");
    fprintf(log, "%s %s\n", call, path + strlen(under));
    fclose(log);
    if (++changes == atoi(getenv("CRASH_AFTER"))) {
      kill(getpid(), SIGKILL);
    }
  }
  return result;
}

int rename(const char *from, const char *to) {
  int (*real)(const char *, const char *) = dlsym(RTLD_NEXT, "rename");
  return after(real(from, to), "rename", to);
}

int unlink(const char *path) {
  int (*real)(const char *) = dlsym(RTLD_NEXT, "unlink");
  return after(real(path), "unlink", path);
}
