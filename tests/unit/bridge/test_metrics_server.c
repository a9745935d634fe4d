/* Scrapes must leave the bridge time for its messages, however fast they come. */
#include <netinet/in.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "ctl/bridge/metrics_server.h"
#include "model/bounds.h"
#include "unit/support/unit.h"

#define START_NS NS_PER_S
#define MUCH_LATER_NS (3600 * NS_PER_S)

static struct rig {
    struct socket_address address;
    struct server *server;
    uint64_t writings;
} rig;

static void write_count(void *context, struct exposition *out)
{
    (void)context;
    exposition_family(out, "writings", "counter", "So far.");
    exposition_count(out, NULL, ++rig.writings);
}

static int set_up(void **state)
{
    const int probe = socket(AF_INET, SOCK_STREAM, 0);
    const struct sockaddr_in any_port = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    const int yes = 1;
    struct error err;

    (void)state;
    rig = (struct rig){.address.size = sizeof any_port};
    /* The probe keeps the port from others until the server has it. */
    assert_int_equal(setsockopt(probe, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes), 0);
    assert_int_equal(bind(probe, (const struct sockaddr *)&any_port, sizeof any_port), 0);
    assert_int_equal(getsockname(probe, &rig.address.any, &rig.address.size), 0);
    assert_int_equal(server_open(&rig.address, write_count, NULL, &rig.server, &err), 0);
    return close(probe);
}

static int tear_down(void **state)
{
    (void)state;
    server_close(rig.server);
    return 0;
}

static int ask(const char *path)
{
    const int fd = socket(AF_INET, SOCK_STREAM, 0);
    char request[64];

    snprintf(request, sizeof request, "GET %s HTTP/1.0\r\n\r\n", path);
    assert_int_equal(connect(fd, &rig.address.any, rig.address.size), 0);
    assert_int_equal(write(fd, request, strlen(request)), strlen(request));
    return fd;
}

/* Turns the server, with its clock standing at `now_ns`, until the answer is whole. */
static void expect(int fd, int64_t now_ns, const char *text)
{
    char answer[KIB];
    size_t size = 0;

    for (ssize_t got = -1; got != 0; size += got > 0 ? (size_t)got : 0) {
        server_turn(rig.server, now_ns);
        poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 1);
        got = recv(fd, answer + size, sizeof answer - size, MSG_DONTWAIT);
    }
    assert_true(bytes_contains(bytes_of(answer, size), text));
    close(fd);
}

/* A later request for another page has been answered, so the server has read this one. */
static int ask_and_wait_in_line(void)
{
    const int fd = ask("/metrics");

    expect(ask("/"), START_NS, "see /metrics");
    return fd;
}

static void scrapes_wait_out_a_rest_and_then_share_one_writing(void **state)
{
    int waiting[SCRAPES_MAX];

    (void)state;
    expect(ask("/metrics"), START_NS, "\nwritings 1\n");
    for (size_t i = 0; i < SCRAPES_MAX; i++)
        waiting[i] = ask_and_wait_in_line();
    expect(ask("/metrics"), START_NS, " 503 ");
    assert_int_equal(rig.writings, 1);
    assert_in_range(server_turn(rig.server, START_NS), START_NS, MUCH_LATER_NS);
    for (size_t i = 0; i < SCRAPES_MAX; i++)
        expect(waiting[i], MUCH_LATER_NS, "\nwritings 2\n");
}

static void the_server_closes_while_a_scrape_waits(void **state)
{
    char first = 0;

    (void)state;
    expect(ask("/metrics"), START_NS, "\nwritings 1\n");
    const int fd = ask_and_wait_in_line();
    server_close(rig.server);
    rig.server = NULL;
    assert_true(recv(fd, &first, 1, 0) <= 0);
    close(fd);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(scrapes_wait_out_a_rest_and_then_share_one_writing, set_up, tear_down),
        cmocka_unit_test_setup_teardown(the_server_closes_while_a_scrape_waits, set_up, tear_down),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
