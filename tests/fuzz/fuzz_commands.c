/* Commands, queries, remote config and raw bytes on the local socket, carried out by a whole rack that has one drawing
 * phone. An input is a list of a kind, a size of two bytes and a payload. Opening a rack takes longer than many inputs,
 * so one serves several, and a finding may need those before it. */
#include <assert.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/supervisor/rack_services.h"
#include "base/socket_address.h"
#include "base/text.h"
#include "base/wire.h"

enum input_kind { COMMAND, QUERY, RACK_CONFIG, RAW, DRAW, INPUT_KINDS };
enum { INPUTS_A_RACK = 200, FIELD_NUMBER = 3, FIELD_EXPIRES = 5, FRAMES_A_DRAW = 8 };

struct bench {
    char folder[32];
    char config_path[64];
    struct rack rack;
    struct roster roster;
    struct rack_services services;
    struct uplink *uplink;
    uint64_t commands;
    int64_t phone_ns;
};

static struct error err;

static void require(int result)
{
    if (result < 0)
        abort();
}

static void open_rack(struct bench *bench)
{
    struct rack *rack = &bench->rack;

    *bench = (struct bench){.folder = "/dev/shm/jankd-fuzz-XXXXXX", .phone_ns = NS_PER_S};
    text_format(bench->config_path, sizeof bench->config_path, "%s/jankd.conf", mkdtemp(bench->folder));
    FILE *file = fopen(bench->config_path, "we");
    fprintf(file,
            "[agent]\nrack = lab\nstate_dir = .\n[android]\nadb = off\n[ios]\nusbmuxd = off\n[broker]\nurl = "
            "unix:%s/jankd.sock\n",
            bench->folder);
    fclose(file);
    require(config_load(bench->config_path, &rack->config, &err));
    require(sd_event_new(&rack->loop));
    require(outbox_open(bench->folder, MIB, &rack->outbox, &err));
    require(history_open(bench->folder, MIB, rack->outbox, &rack->history, &err));
    require(uplink_open(&(struct uplink_settings){"lab", rack->outbox, rack->config->broker.url, NULL}, &bench->uplink,
                        &err));
    rack->states = uplink_phone_states(bench->uplink);
    require(rack_services_open(&bench->services, rack, &bench->roster, bench->uplink, bench->config_path, &err));
    require(roster_open(&bench->roster, rack, &err));
    bench->roster.entries[bench->roster.count++].phone =
        rack_phone_new(rack, 0, "a", "a", &(struct device_state){.state = "capturing", .profile = "light"});
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static struct bench the_bench;

static void remove_folder(void)
{
    nftw(the_bench.folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static void close_rack(struct bench *bench)
{
    struct rack *rack = &bench->rack;

    rack->stopping = true;
    runs_free(rack->runs);
    rack->runs = NULL;
    roster_close(&bench->roster);
    segment_store_close(rack->segments);
    sd_event_unref(rack->loop);
    uplink_close(bench->uplink, 0);
    history_close(rack->history);
    outbox_close(rack->outbox);
    rack_services_close(&bench->services);
    config_free(rack->config);
    remove_folder();
}

/* Later fields win, so each command is new and in time. */
static void command(struct bench *bench, struct bytes payload)
{
    struct buffer live = {.limit = MESSAGE_MAX};
    struct rack_status status;

    uplink_status(bench->uplink, &status);
    buffer_append(&live, payload.data, payload.size);
    wire_put_number(&live, FIELD_NUMBER, ++bench->commands);
    const size_t expires = wire_open(&live, FIELD_EXPIRES);
    wire_put_text(&live, 1, status.run_id);
    wire_put_number(&live, 2, (uint64_t)(status.uptime_ns / NS_PER_MS + 100));
    wire_close(&live, expires);
    requests_take(bench->rack.requests, TOPIC_COMMAND, buffer_bytes(&live), false, clock_mono_ns());
    buffer_done(&live);
}

/* Unlike requests_take(), the socket also reaches the uplink's own queries. */
static void send_on_socket(const struct bench *bench, const char *topic, struct bytes payload)
{
    const uint32_t head[] = {0, topic ? (uint32_t)strlen(topic) : 0, (uint32_t)payload.size};
    const int fd = socket_open_path(bench->rack.config->broker.url + strlen(LOCAL_SCHEME), false, &err);

    if (topic) {
        send(fd, head, sizeof head, MSG_NOSIGNAL);
        send(fd, topic, strlen(topic), MSG_NOSIGNAL);
    }
    send(fd, payload.data, payload.size, MSG_NOSIGNAL);
    close(fd);
}

static void draw(struct bench *bench)
{
    static struct record records[FRAMES_A_DRAW + 2];
    struct record *record = records;

    for (; record < records + FRAMES_A_DRAW; record++) {
        struct frame *frame = &record->frame;

        record->type = RECORD_FRAME;
        frame_init(frame, FRAME_SURFACE, SOURCE_FRAMETIMELINE);
        frame->start_ns = frame->deadline_ns = bench->phone_ns;
        frame->end_ns = frame->present_ns = record->time_ns = bench->phone_ns += NS_PER_S / 4;
        frame->drawn = true;
        frame->verdict = VERDICT_MISSED;
        text_copy(frame->app, sizeof frame->app, "a");
    }
    *record++ = (struct record){RECORD_INCIDENT, bench->phone_ns, .incident.since_ns = UNKNOWN};
    *record++ = (struct record){RECORD_TICK, bench->phone_ns, .tick = {bench->phone_ns, clock_wall_ns()}};
    phone_stream_take(&bench->roster.entries[0].phone->stream, records, ARRAY_LENGTH(records));
    runs_take(bench->rack.runs, "a", records, ARRAY_LENGTH(records), rack_now(&bench->rack));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static uint64_t inputs;
    struct bench *bench = &the_bench;
    struct bytes rest = bytes_of(data, size);
    struct bytes payload;
    uint64_t kind = 0;
    uint64_t length = 0;

    if (inputs == 0)
        atexit(remove_folder);
    else if (inputs % INPUTS_A_RACK == 0)
        close_rack(bench);
    if (inputs++ % INPUTS_A_RACK == 0)
        open_rack(bench);
    while (bytes_take_le(&rest, 1, &kind) && bytes_take_le(&rest, 2, &length) &&
           bytes_take(&rest, min_size((size_t)length, rest.size), &payload)) {
        if (kind % INPUT_KINDS == COMMAND)
            command(bench, payload);
        else if (kind % INPUT_KINDS == DRAW)
            draw(bench);
        else
            send_on_socket(
                bench,
                kind % INPUT_KINDS == RAW
                    ? NULL
                    : topic_name(kind % INPUT_KINDS == QUERY ? TOPIC_QUERY : TOPIC_DESIRED, "lab", NULL).text,
                payload);
        uplink_process(bench->uplink);
        runs_tend(bench->rack.runs, clock_mono_ns());
        history_service_tend(&bench->services.history, clock_mono_ns());
    }
    assert(!outbox_is_corrupt(bench->rack.outbox));
    return 0;
}
