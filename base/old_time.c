/* Debian 12's 32-bit libraries call the C library for a 32-bit time_t, which fails from 2038 on: libsystemd aborts,
 * SQLite cannot open a file, and OpenSSL trusts no certificate. These take the place of those calls, and treat that
 * time_t as unsigned, which lasts until 2106. jankd's own code calls their 64-bit namesakes. */
#include <pthread.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#if __TIMESIZE == 32

struct old_time {
    uint32_t seconds;
    int32_t fraction;
};

int old_clock_gettime(clockid_t clock, struct old_time *now) __asm__("clock_gettime");
int old_gettimeofday(struct old_time *now, void *zone) __asm__("gettimeofday");
uint32_t old_time(uint32_t *seconds) __asm__("time");
struct tm *old_gmtime_r(const uint32_t *seconds, struct tm *parts) __asm__("gmtime_r");
int old_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                  const struct old_time *until) __asm__("pthread_cond_timedwait");
long old_stat(const char *path, void *status) __asm__("stat64");
long old_lstat(const char *path, void *status) __asm__("lstat64");
long old_fstat(int fd, void *status) __asm__("fstat64");

int old_clock_gettime(clockid_t clock, struct old_time *now)
{
    struct timespec wide = {0};
    const int result = clock_gettime(clock, &wide);

    *now = (struct old_time){(uint32_t)wide.tv_sec, (int32_t)wide.tv_nsec};
    return result;
}

int old_gettimeofday(struct old_time *now, void *zone)
{
    const int result = old_clock_gettime(CLOCK_REALTIME, now);

    (void)zone;
    now->fraction /= 1000;
    return result;
}

uint32_t old_time(uint32_t *seconds)
{
    const uint32_t now = (uint32_t)time(NULL);

    if (seconds)
        *seconds = now;
    return now;
}

struct tm *old_gmtime_r(const uint32_t *seconds, struct tm *parts)
{
    return gmtime_r(&(time_t){*seconds}, parts);
}

int old_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex, const struct old_time *until)
{
    return pthread_cond_timedwait(condition, mutex,
                                  &(struct timespec){.tv_sec = until->seconds, .tv_nsec = until->fraction});
}

/* The kernel's own calls cut a file's times short, where the C library's refuse the file. */
long old_stat(const char *path, void *status)
{
    return syscall(SYS_stat64, path, status);
}

long old_lstat(const char *path, void *status)
{
    return syscall(SYS_lstat64, path, status);
}

long old_fstat(int fd, void *status)
{
    return syscall(SYS_fstat64, fd, status);
}

#endif
