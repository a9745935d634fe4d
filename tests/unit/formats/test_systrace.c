#include "unit/formats/transcript.h"

#include "capture/android/systrace/systrace_file.h"

#define BEGIN "app-7 [001] 1.000001: tracing_mark_write: B|7|draw"
#define END "app-7 [001] 1.000002: tracing_mark_write: E"
#define SLICE                                                                                                          \
    "thread 0/7 'app'\nbegin at=1000001 tid=7 cpu=1 pid=7 value=0 'draw'\nend at=1000002 tid=7 cpu=1 pid=0 value=0\n"
#define DUMP                                                                                                           \
    "PROCESS DUMP\nUSER PID PPID VSZ RSS WCHAN PC S NAME COMM\nu0_a1 7 1 900 80 0 S com.example.shop app\n"            \
    "USER PID TID CMD\nu0_a1 7 9 Pool #3 - io\n"
#define NAMES "process 7/7 'com.example.shop'\nthread 7/9 'Pool #3 - io'\n"
#define HTML                                                                                                           \
    "<!DOCTYPE html>\n<script>x = '# tracer: nop'; y = 'a-1 [000] 1.0: 0: B|1|no';\n</script>\n"                       \
    "  <script class=\"trace-data\" type=\"application/text\">\n# tracer: nop\n" BEGIN "\n" END "  </script>\n"        \
    "  <script class=\"trace-data\" type=\"application/text\">\n{\"traceEvents\": []}  </script>\n"                    \
    "  <script class=\"trace-data\" type=\"application/text\">\n" DUMP "  </script>\n</html>\n"
#define JSON                                                                                                           \
    "{\"traceEvents\": [{\"name\": \"systemTraceEvents\"}, \"\\\"\"],\n \"systemTraceEvents\" : \"# tracer: nop\\n"    \
    "app-7 [001] 1.000001: tracing_mark_write: B|7|dr\\u0061w\\n" END "\", \"androidProcessDump\": \"" DUMP "\"}"

static void check(const char *text, const char *expected)
{
    struct transcript transcript = transcript_new();

    transcript_read_file(&transcript, bytes_of_text(text), (struct read_options){0});
    assert_transcript(&transcript, expected);
}

static void columns_are_read_in_every_variant(void **state)
{
    (void)state;
    check(" Pool #3 - [1]-4210  ( 4100) [002] d..1  5.000001: 0: E\n"
          "a: b-12 (-------) [3] d.h.. 5.0000015: print: E\n"
          "x [7] 1.5: (y)-13 [004] 6.0: tracing_mark_write: E   \r\r\n"
          "<idle>-0 (-----) [000] .... 6.000000001: print: tracing_mark_write: E\n",
          "thread 4100/4210 'Pool #3 - [1]'\nend at=5000001 tid=4210 cpu=2 pid=0 value=0\n"
          "thread 0/12 'a: b'\nend at=5000001.5 tid=12 cpu=3 pid=0 value=0\n"
          "thread 0/13 'x [7] 1.5: (y)'\nend at=6000000 tid=13 cpu=4 pid=0 value=0\n"
          "end at=6000000.001 tid=0 cpu=0 pid=0 value=0\n");
}

static void names_are_sent_when_new_and_placeholders_never(void **state)
{
    (void)state;
    check(
        "<...>-5 (-----) [000] 1.0: other: x\nmain-5 (-----) [000] 1.0: other: x\nmain-5 (-----) [000] 1.0: other: x\n"
        "<5>-5 ( 4) [000] 1.0: other: x\n<...>-5 ( 4) [000] 1.0: other: x\n"
        "main-5 ( 4) [000] 1.0: task_rename: pid=5 oldcomm=main newcomm=new name oom_score_adj=0\n"
        "main-5 ( 4) [000] 1.0: task_newtask: pid=6 comm=child clone_flags=3d0f00 oom_score_adj=0\n"
        "main-5 ( 4) [000] 1.0: sched_process_free: comm=main pid=5 prio=120\nmain-5 ( 4) [000] 1.0: other: x\n",
        "thread 0/5 'main'\nthread 4/5\nthread 0/5 'new name'\nthread 0/6 'child'\n"
        "exit at=1000000 tid=5 cpu=0 of=5\nthread 4/5 'main'\n");
}

static void check_body(const char *body, const char *expected)
{
    struct buffer line = {.limit = KIB};
    struct transcript transcript = transcript_new();

    buffer_printf(&line, "<idle>-0 [000] 0.0: %s\n", body);
    transcript_read_file(&transcript, buffer_bytes(&line), (struct read_options){0});
    assert_transcript(&transcript, expected);
    buffer_done(&line);
}

#define AT " at=0 tid=0 cpu=0"
#define SWITCH(state)                                                                                                  \
    "sched_switch: prev_comm=a prev_pid=0 prev_prio=1 prev_state=" state                                               \
    " ==> next_comm=b next_pid=9 c next_pid=2 next_prio=1"

static void scheduler_and_frequency_bodies(void **state)
{
    (void)state;
    check_body(SWITCH("R+"), "switch" AT " runnable next=2 'b next_pid=9 c'\n");
    check_body(SWITCH("D|K"), "switch" AT " blocked next=2 'b next_pid=9 c'\n");
    check_body(SWITCH("I"), "switch" AT " sleeping next=2 'b next_pid=9 c'\n");
    check_body(SWITCH("x"), "switch" AT " dead next=2 'b next_pid=9 c'\n");
    check_body("sched_waking: comm=a pid=1 b pid=3 prio=120 target_cpu=001", "waking" AT " of=3\n");
    check_body("sched_wakeup: comm= pid=3 prio=120 success=1 target_cpu=001", "wakeup" AT " of=3\n");
    check_body("sched_blocked_reason: pid=4 iowait=1 caller=msleep+0x18/0x24", "blocked" AT " of=4 io\n");
    check_body("sched_blocked_reason: caller=1 io_wait=0 pid=4", "blocked" AT " of=4\n");
    check_body("cpu_frequency: state=300000 cpu_id=4", "cpu-frequency" AT " unit=4 khz=300000\n");
    check_body("cpu_frequency_limits: min=1 max=2 cpu_id=3", "cpu-limit" AT " unit=3 khz=2\n");
    check_body("cpu_frequency_limits: min_freq=1 max_freq=2 cpu_id=3", "cpu-limit" AT " unit=3 khz=2\n");
    check_body("gpu_frequency: gpu_freq=257000Khz gpu_id=0", "gpu-frequency" AT " unit=0 khz=257000\n");
    check_body("cpu_idle: state=2 cpu_id=6", "");
    check_body("0: trace_event_clock_sync: parent_ts=0.0", "");
}

static void trace_cmd_reports_are_read(void **state)
{
    (void)state;
    check("version = 6\nCPU 2 is empty\ncpus=4\n"
          "   <idle>-0     [001]     1.000001: sched_wakeup:         binder:7_2:9 [120] success=1 CPU:001\n"
          "   <idle>-0     [001] d..2  1.000002: sched_switch:         swapper/1:0 [120] R ==> binder:7_2:9 [-1]\n"
          "CPU:1 [12 EVENTS DROPPED]\n"
          "   <...>-9      [001]     1.000003: sched_switch:         kworker/1:0:9 [98] D|W ==> Jit pool:11 [120]\n"
          "CPU:0 [EVENTS DROPPED]\n",
          "wakeup at=1000001 tid=0 cpu=1 of=9\nswitch at=1000002 tid=0 cpu=1 runnable next=9 'binder:7_2'\n"
          "kernel-gap at=1000002\nloss kernel_buffer_overruns 1\nloss kernel_events_lost 12\n"
          "thread 0/9 'kworker/1:0'\nswitch at=1000003 tid=9 cpu=1 blocked next=11 'Jit pool'\n"
          "kernel-gap at=1000003\nloss kernel_buffer_overruns 1\n");
}

static void trace_cmd_markers_are_read_in_each_of_its_forms(void **state)
{
    static const char *const reports[] = {
        "cpus=2\napp-7 [001] 1.000001: print: 0xffffffc0001b2b0cs: B|7|draw\napp-7 [001] 1.000002: print: 0x0s: E\n",
        "app-7 [001] 1.000001:          print: tracing_mark_write: B|7|draw\n"
        "app-7 [001] 1.000002: (+1)     print: tracing_mark_write.cfi_jt: E\n",
        "cpus=2\n     app-7       1.....     1.000001: print:                tracing_mark_write: B|7|draw\n"
        "     app-7       1d..2.     1.000002: print:                tracing_mark_write: E\n",
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(reports); i++)
        check(reports[i], SLICE);
    check_body("print: B|7|a: b", "begin" AT " pid=7 value=0 'a: b'\n");
}

static void binder_block_and_sync_bodies(void **state)
{
    (void)state;
    check_body("binder_transaction: transaction=5 dest_node=7 dest_proc=9 dest_thread=0 reply=0 flags=0x1b code=0x2",
               "send" AT " id=5 to=9/0 one-way\n");
    check_body("binder_transaction: transaction=6 dest_node=0 dest_proc=4 dest_thread=3 reply=1 flags=0x1a code=0x0",
               "send" AT " id=6 to=4/3 reply\n");
    check_body("binder_transaction_received: transaction=6", "received" AT " id=6 to=0/0\n");
    check_body("block_rq_issue: 8,16 WS 4096 (2a 00) 77 + 8 be,0,4 [a) b]", "issue" AT " device=2064 77+8 'WS'\n");
    check_body("block_rq_issue: dev=2064 nr_sector=8 sector=77 bytes=4096 rwbs=WS comm=a cmd=",
               "issue" AT " device=2064 77+8 'WS'\n");
    check_body("block_rq_complete: 8,16 FF () 18446744073709551615 + 0 [0]",
               "complete" AT " device=2064 18446744073709551615+0 'FF'\n");
    check_body("block_bio_queue: 259,1 RA 77 + 8 [a]", "bio-queue" AT " device=66305 77+8 'RA'\n");
    check_body("block_bio_complete: 259,1 RA 77 + 8 [0]", "bio-complete" AT " device=66305 77+8 'RA'\n");
    check_body("f2fs_sync_file_enter: dev = (7,0), ino = 8, pino = 3", "sync-begin" AT "\n");
    check_body("ext4_sync_file_exit:  dev 8,13 ino 5 ret 0", "sync-end" AT "\n");
}

static void every_container_gives_the_same_events(void **state)
{
    (void)state;
    check("\nMy trace, 3 May\n\ncapturing trace... done\nTRACE:\n# tracer: nop\n" BEGIN "\n" END, SLICE);
    check(HTML, NAMES SLICE);
    check("<html>\n<script>\n  var linuxPerfData = \"\\\n" BEGIN "\\n\\\n" END "\\n\";\n</script>\n", SLICE);
    check(JSON, NAMES SLICE);
    check("<html>\n<p>Not found</p>\n", "error: is an HTML page without systrace data\n");
    check("{\"traceEvents\": []}", "error: is JSON without a systrace under \"systemTraceEvents\"\n");
    check("{\"systemTraceEvents\": \"" BEGIN "\\n" END, SLICE "loss file_cut 1: the file ends inside its trace data\n");
}

static void lost_events_reset_state_and_are_counted(void **state)
{
    (void)state;
    check(BEGIN "\n" END "\nCPU:1 [LOST 12 EVENTS]\nCPU:2 [LOST EVENTS]\n##### CPU 3 buffer started ####\n",
          SLICE "kernel-gap at=1000002\nloss kernel_buffer_overruns 1\nloss kernel_events_lost 12\n"
                "kernel-gap at=1000002\nloss kernel_buffer_overruns 1\n"
                "kernel-gap at=1000002\nloss kernel_buffer_overruns 1\n");
    check("# tracer: nop\n# entries-in-buffer/entries-written: 10/25 #P:4\n",
          "loss kernel_events_overwritten 15: the kernel's buffer was full, so the start of the trace is missing: "
          "record with a larger -b\n");
    check(BEGIN "\n" END "\napp-7 [002] 1.000001: 0: E\napp-7 [064] 1.1: 0: E\napp-7 [002] 0.5: 0: E\n", SLICE
          "end at=1000002 tid=7 cpu=2 pid=0 value=0\nkernel-gap at=500000\nloss time_went_back 1\n"
          "end at=500000 tid=7 cpu=2 pid=0 value=0\nloss events_out_of_order 1\nloss events_beyond_cpu_limit 1\n");
}

static void unreadable_lines_are_counted_and_the_first_is_shown(void **state)
{
    (void)state;
    check(BEGIN "\nerror: \033[1mclosed\n" END "\napp-7 [001] 99999999999.0: 0: E\n"
                "app-7 [001] 1.1: sched_waking: comm=a pid=12",
          SLICE "loss unreadable_lines 3: the first unreadable line is line 2: error: ?[1mclosed\n");
}

static void decode_as(enum systrace_container container, struct pieces *pieces, struct event_sink sink)
{
    struct systrace *systrace = systrace_new(container, PART_EVENTS | PART_PROCESS_DUMP, sink);
    struct bytes piece;

    while (piece_next(pieces, &piece))
        systrace_feed(systrace, piece);
    systrace_finish(systrace);
    systrace_free(systrace);
}

static void decode(struct pieces *pieces, struct event_sink sink)
{
    decode_as(systrace_container_of(pieces->rest), pieces, sink);
}

static void any_split_gives_the_same_events(void **state)
{
    struct buffer plain = format_fixture("systrace.txt");

    (void)state;
    assert_any_split_is_the_same(buffer_bytes(&plain), decode);
    assert_any_split_is_the_same(bytes_of_text(HTML), decode);
    assert_any_split_is_the_same(bytes_of_text(JSON), decode);
    buffer_done(&plain);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(columns_are_read_in_every_variant),
        cmocka_unit_test(names_are_sent_when_new_and_placeholders_never),
        cmocka_unit_test(scheduler_and_frequency_bodies),
        cmocka_unit_test(trace_cmd_reports_are_read),
        cmocka_unit_test(trace_cmd_markers_are_read_in_each_of_its_forms),
        cmocka_unit_test(binder_block_and_sync_bodies),
        cmocka_unit_test(every_container_gives_the_same_events),
        cmocka_unit_test(lost_events_reset_state_and_are_counted),
        cmocka_unit_test(unreadable_lines_are_counted_and_the_first_is_shown),
        cmocka_unit_test(any_split_gives_the_same_events),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
