/* What a report says of threads, binder, storage, counters and interactions. */
#include <sys/sysmacros.h>

#include "base/text.h"
#include "output/message_json.h"
#include "output/report/report_output.h"

static void write_latency_members(struct json *json, const struct latency *latency)
{
    json_count(json, "count", latency->count);
    json_int64(json, "total_ns", latency->total_ns);
    json_int64(json, "longest_ns", latency->count > 0 ? latency->longest_ns : UNKNOWN);
}

static void write_latency(struct json *json, const char *key, const struct latency *latency)
{
    json_open_object(json, key);
    write_latency_members(json, latency);
    json_close_object(json);
}

static void write_cpu(const struct report *report, struct json *json)
{
    if (!json_open_if(report_has(report, PART_SLICES), json, "cpu"))
        return;
    json_count(json, "frames", report->cpu.frames);
    json_count(json, "estimated", report->cpu.estimated);
    json_count(json, "slow", report->cpu.slow);
    json_count(json, "big", report->cpu.big);
    json_count(json, "huge", report->cpu.huge);
    json_count(json, "native", report->native_frames);
    json_close_object(json);
}

static void write_slices(const struct report *report, const struct latency *slices, struct json *json)
{
    if (!json_open_if(report_has(report, PART_SLICES), json, "slices"))
        return;
    json_count(json, "finished", slices->count);
    json_int64(json, "total_ns", slices->total_ns);
    json_count(json, "async_begun", report->events[EVENT_ASYNC_BEGIN]);
    json_count(json, "instants", report->events[EVENT_INSTANT]);
    json_close_object(json);
}

static void write_server(const struct report *report, int32_t pid, struct json *json)
{
    char name[APP_NAME_MAX] = "(other servers)";

    if (pid != 0)
        processes_describe(assembler_processes(report->assembler), pid, name, sizeof name);
    json_text(json, "server", name);
    json_int64(json, "server_pid", pid != 0 ? pid : UNKNOWN);
}

static void write_binder(const struct report *report, const struct binder_totals *binder, struct json *json)
{
    if (!json_open_if(report_has(report, PART_BINDER), json, "binder"))
        return;
    json_count(json, "transactions", binder->transactions);
    json_count(json, "one_way", binder->one_way);
    json_count(json, "replies", binder->replies);
    write_latency(json, "delivery", &binder->delivery);
    write_latency(json, "server", &binder->server);
    write_latency(json, "round_trip", &binder->round_trip);
    json_open_array(json, "servers");
    TABLE_FOR_EACH (struct binder_server, server, binder->servers) {
        json_open_object(json, NULL);
        write_server(report, server->pid, json);
        write_latency_members(json, &server->round_trip);
        json_close_object(json);
    }
    json_close_array(json);
    json_open_array(json, "slowest");
    for (const struct binder_call *call = binder->slowest; call < binder->slowest + binder->slowest_count; call++) {
        json_open_object(json, NULL);
        write_server(report, call->server_pid, json);
        json_int64(json, "caller_tid", call->caller_tid);
        json_int64(json, "start_ns", call->sent_ns);
        json_int64(json, "delivery_ns", known_difference(call->received_ns, call->sent_ns));
        json_int64(json, "server_ns", known_difference(call->replied_ns, call->received_ns));
        json_int64(json, "round_trip_ns", call->round_trip_ns);
        json_close_object(json);
    }
    json_close_array(json);
    json_close_object(json);
}

static void write_request(const struct block_request *request, struct json *json)
{
    char device[32];

    text_format(device, sizeof device, "%u,%u", major(request->device), minor(request->device));
    json_open_object(json, NULL);
    json_text(json, "device", device);
    json_count(json, "sector", request->sector);
    json_count(json, "bytes", request->size_bytes);
    json_name(json, "rwbs", request->rwbs);
    json_int64(json, "start_ns", request->issued_ns);
    json_int64(json, "latency_ns", request->latency_ns);
    json_close_object(json);
}

static void write_block(const struct block_totals *block, struct json *json, const char *key)
{
    if (!json_open_if(block->issued + block->completed > 0, json, key))
        return;
    json_count(json, "issued", block->issued);
    json_count(json, "completed", block->completed);
    json_count(json, "paired", block->paired.count);
    json_count(json, "bytes", block->bytes);
    json_int64(json, "latency_total_ns", block->paired.total_ns);
    json_open_object(json, "by_rwbs");
    for (const struct block_kind *kind = block->kinds; kind < block->kinds + block->kind_count; kind++) {
        json_open_object(json, kind->rwbs);
        json_count(json, "bytes", kind->bytes);
        write_latency_members(json, &kind->latency);
        json_close_object(json);
    }
    json_close_object(json);
    json_open_array(json, "by_size");
    for (size_t i = 0; i < BLOCK_SIZE_CLASSES; i++) {
        json_open_object(json, NULL);
        json_int64(json, "up_to_bytes", i + 1 < BLOCK_SIZE_CLASSES ? (int64_t)block_size_class_bytes(i) : UNKNOWN);
        write_latency_members(json, &block->by_size[i]);
        json_close_object(json);
    }
    json_close_array(json);
    json_open_array(json, "slowest");
    for (size_t i = 0; i < block->slowest_count; i++)
        write_request(&block->slowest[i], json);
    json_close_array(json);
    json_close_object(json);
}

static void write_counters(const struct report *report, struct json *json)
{
    json_open_array(json, "counters");
    TABLE_FOR_EACH (struct counter, counter, report->counters) {
        json_open_object(json, NULL);
        json_text(json, "name", counter->name);
        json_int64(json, "pid", counter->pid != 0 ? counter->pid : UNKNOWN);
        json_count(json, "samples", counter->samples);
        json_int64(json, "min", counter->lowest);
        json_int64(json, "max", counter->highest);
        json_int64(json, "last", counter->last);
        json_close_object(json);
    }
    json_close_array(json);
}

static int write_interactions(const struct report *report, struct json *json, struct error *err)
{
    if (!report_has(report, PART_SLICES) && report->events[EVENT_ASYNC_BEGIN] == 0) {
        json_unknown(json, "interactions");
        return 0;
    }
    json_open_array(json, "interactions");
    for (uint64_t i = 0; i < interactions_count(report->interactions); i++) {
        struct interaction interaction;
        const int result = interactions_get(report->interactions, i, &interaction, err);

        if (result < 0)
            return result;
        json_open_object(json, NULL);
        json_text(json, "name", interaction.name);
        json_int64(json, "pid", interaction.pid);
        json_name(json, "app", processes_best_name(assembler_processes(report->assembler), interaction.pid));
        json_int64(json, "start_ns", interaction.start_ns);
        json_int64(json, "duration_ns", interaction.end_ns - interaction.start_ns);
        json_int64(json, "frames", interaction.frames);
        json_int64(json, "missed", interaction.missed);
        json_int64(json, "reported_frames", interaction.reported_frames);
        json_int64(json, "reported_missed", interaction.reported_missed);
        json_count(json, "missed_hwui_callbacks", interaction.missed_hwui_callbacks);
        json_count(json, "missed_sf_callbacks", interaction.missed_sf_callbacks);
        json_close_object(json);
    }
    json_close_array(json);
    return 0;
}

int report_write_kernel_members(const struct report *report, struct json *json, struct error *err)
{
    const struct tracker_totals *totals = tracker_totals(assembler_tracker(report->assembler));

    write_cpu(report, json);
    write_slices(report, &totals->slices, json);
    write_binder(report, totals->binder, json);
    write_block(totals->requests, json, "block");
    write_block(totals->bios, json, "bio");
    if (json_open_if(report_has(report, PART_SYNC), json, "sync")) {
        write_latency_members(json, &totals->syncs);
        json_close_object(json);
    }
    write_counters(report, json);
    return write_interactions(report, json, err);
}
