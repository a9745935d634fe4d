#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "base/units.h"
#include "output/report/report_output.h"

enum { FRAMES_MAX = 32, THREADS_SHOWN = 8, STEPS_MAX = 2048, INDENT_MAX = 12, SHOWN_SHARE = 50 };

struct step {
    int64_t start_ns;
    int64_t end_ns;
    uint32_t depth;
    uint32_t thread; /* An index into `threads`. */
    enum thread_state state;
    enum cause cause;
    char name[CULPRIT_MAX];
};

struct story {
    int64_t token;
    int64_t start_ns;
    int64_t end_ns;
    uint64_t left_out;
    size_t frame_count;
    struct frame frames[FRAMES_MAX];
    size_t thread_count;
    struct story_thread {
        int32_t tid;
        const char *role;
        int64_t state_ns[THREAD_STATES];
    } threads[THREADS_SHOWN];
    size_t step_count;
    struct step steps[STEPS_MAX];
};

static const char *const state_names[THREAD_STATES] = {"", "running", "waiting for a CPU", "sleeping", "blocked"};

static void cover(struct story *story, int64_t time_ns)
{
    if (!is_known(time_ns))
        return;
    story->start_ns = is_known(story->start_ns) ? min_i64(story->start_ns, time_ns) : time_ns;
    story->end_ns = max_i64(story->end_ns, time_ns);
}

static size_t thread_index(const struct story *story, int32_t tid)
{
    size_t index = 0;

    while (index < story->thread_count && story->threads[index].tid != tid)
        index++;
    return index;
}

static void add_thread(struct story *story, int32_t tid, const char *role)
{
    if (tid <= 0 || thread_index(story, tid) < story->thread_count)
        return;
    if (story->thread_count < THREADS_SHOWN)
        story->threads[story->thread_count++] = (struct story_thread){.tid = tid, .role = role};
    else
        story->left_out++;
}

static void find_frame(void *context, const struct frame *frame)
{
    struct story *story = context;

    if ((is_known(frame->token) ? frame->token : frame_time_ns(frame)) != story->token)
        return;
    if (story->frame_count == FRAMES_MAX) {
        story->left_out++;
        return;
    }
    story->frames[story->frame_count++] = *frame;
    cover(story, frame->expected_start_ns);
    cover(story, frame->start_ns);
    cover(story, is_known(frame->end_ns) ? frame->end_ns : frame->present_ns);
    add_thread(story, frame->ui_tid, "main thread");
    add_thread(story, frame->render_tid, "render thread");
}

static void find_thread_row(void *context, const struct thread_row *row)
{
    struct story *story = context;

    if (row->ui->token != story->token && row->ui->drawn_group != story->token)
        return;
    cover(story, row->ui->start_ns);
    cover(story, row->ui->end_ns);
    add_thread(story, row->ui->tid, "main thread");
}

static int64_t shortest_shown_ns(const struct story *story)
{
    return (story->end_ns - story->start_ns) / SHOWN_SHARE;
}

static void take_activity(void *context, const struct thread_activity *activity)
{
    struct story *story = context;
    const int64_t inside_ns = min_i64(activity->end_ns, story->end_ns) - max_i64(activity->start_ns, story->start_ns);
    const size_t index = inside_ns > 0 ? thread_index(story, activity->tid) : THREADS_SHOWN;

    if (index >= story->thread_count)
        return;
    story->threads[index].state_ns[activity->state] += inside_ns;
    if (activity->state == THREAD_RUNNING || inside_ns < shortest_shown_ns(story))
        return;
    if (story->step_count == STEPS_MAX) {
        story->left_out++;
        return;
    }
    struct step *step = &story->steps[story->step_count++];
    *step = (struct step){
        activity->start_ns, activity->end_ns, activity->depth, (uint32_t)index, activity->state, activity->cause, ""};
    text_copy(step->name, sizeof step->name, activity->name);
}

static int compare_steps(const void *left, const void *right)
{
    const struct step *a = left;
    const struct step *b = right;

    if (a->start_ns != b->start_ns)
        return a->start_ns < b->start_ns ? -1 : 1;
    return (a->depth > b->depth) - (a->depth < b->depth);
}

static void print_moment(const struct story *story, const char *what, int64_t time_ns, FILE *out)
{
    if (is_known(time_ns))
        fprintf(out, "  %-15s %s\n", what, units_duration(time_ns - story->start_ns).text);
}

static void print_cause(const char *label, const struct explanation *explanation, FILE *out)
{
    char sentence[CAUSE_SENTENCE_MAX];

    explanation_sentence(explanation, sentence);
    if (explanation->cause != CAUSE_NONE)
        fprintf(out, "  %-15s %s: %s\n", label, cause_name(explanation->cause), sentence);
}

static void print_frame(const struct story *story, const struct frame *frame, FILE *out)
{
    static const char *const verdicts[] = {"not judged", "not missed", "missed"};
    char jank_types[JANK_TYPES_TEXT_MAX];

    fprintf(out, "\n%s (pid %d)%s%s\n  %-15s %s",
            frame->kind == FRAME_DISPLAY ? "The compositor"
            : frame->app[0]              ? frame->app
                                         : "An app",
            (int)frame->pid, frame->layer[0] ? ", " : "", frame->layer, "Verdict", verdicts[frame->verdict]);
    if (source_can(frame->source, KNOWS_JANK_TYPES)) {
        jank_types_text(frame->jank_type, jank_types);
        fprintf(out, " (%s; %s; display frame %" PRId64 ")", jank_types, present_type_name(frame->present_type),
                frame->display_token);
    }
    fputs(source_can(frame->source, ESTIMATES_MISSED) ? " (an estimate)\n" : "\n", out);
    print_cause("Cause", &frame->cause, out);
    print_cause("Second cause", &frame->second_cause, out);
    if (frame->verdict == VERDICT_MISSED && frame->kind == FRAME_SURFACE) {
        const struct signature signature = signature_of(frame);

        fprintf(out, "  %-15s %s\n", "Signature", signature_text(&signature).text);
        fprintf(out, "  %-15s %s%s\n", "Time lost", units_duration(frame_lost_ns(frame)).text,
                frame->shared_ns > 0 ? ", beyond what it shared with an earlier frame" : "");
    }
    print_moment(story, "Due to start", frame->expected_start_ns, out);
    print_moment(story, "Started", frame->start_ns, out);
    print_moment(story, "Deadline", frame->deadline_ns, out);
    print_moment(story, "Finished", frame->end_ns, out);
    print_moment(story, "Presented", frame->present_ns, out);
}

static void print_step(const struct story *story, const struct step *step, FILE *out)
{
    const bool has_reason = step->cause > CAUSE_UNKNOWN && step->cause != CAUSE_CPU_WAIT;

    fprintf(out, "  %9s %9s  %*s", units_duration(step->start_ns - story->start_ns).text,
            units_duration(step->end_ns - step->start_ns).text, (int)(2 * min_size(step->depth, INDENT_MAX)), "");
    if (step->state == THREAD_UNKNOWN)
        fprintf(out, "%s\n", step->name);
    else
        fprintf(out, "[%s%s%s%s%s]\n", state_names[step->state], has_reason ? ": " : "",
                has_reason ? cause_name(step->cause) : "", step->name[0] ? " to " : "", step->name);
}

static void print_thread(const struct story *story, size_t index, const struct tracker *tracker, FILE *out)
{
    const struct story_thread *thread = &story->threads[index];
    const char *separator = ": ";
    char name[APP_NAME_MAX + THREAD_NAME_MAX];

    tracker_describe_thread(tracker, thread->tid, name, sizeof name);
    fprintf(out, "\n%s, %s %d", name, thread->role, (int)thread->tid);
    for (size_t state = THREAD_RUNNING; state < THREAD_STATES; state++) {
        if (thread->state_ns[state] > 0) {
            fprintf(out, "%s%s %s", separator, state_names[state], units_duration(thread->state_ns[state]).text);
            separator = ", ";
        }
    }
    fprintf(out, "\n  %9s %9s\n", "At", "For");
    for (size_t i = 0; i < story->step_count; i++) {
        if (story->steps[i].thread == index)
            print_step(story, &story->steps[i], out);
    }
}

void story_write(struct story *story, const struct report *gathered, FILE *out)
{
    const struct tracker *tracker = assembler_tracker(gathered->assembler);

    fprintf(out, "Frame %" PRId64 ". Times count from %" PRId64 " ns; steps under %s are left out.\n", story->token,
            story->start_ns, units_duration(shortest_shown_ns(story)).text);
    for (size_t i = 0; i < story->frame_count; i++)
        print_frame(story, &story->frames[i], out);
    qsort(story->steps, story->step_count, sizeof story->steps[0], compare_steps);
    for (size_t i = 0; i < story->thread_count; i++)
        print_thread(story, i, tracker, out);
    if (story->thread_count == 0)
        fputs("\nThe capture has no doFrame or DrawFrame slice for it.\n", out);
    if (story->left_out > 0)
        fprintf(out, "\n%" PRIu64 " more frames, threads or steps did not fit; --app picks one app.\n",
                story->left_out);
}

struct story *story_new(int64_t token)
{
    struct story *story = calloc(1, sizeof *story);

    if (story) {
        story->token = token;
        story->start_ns = story->end_ns = UNKNOWN;
    }
    return story;
}

struct report_options story_finding(struct story *story, const char *app)
{
    return (struct report_options){.app = app,
                                   .ignores_marks = true,
                                   .take_frame = find_frame,
                                   .take_thread_row = find_thread_row,
                                   .context = story};
}

bool story_was_found(const struct story *story)
{
    return is_known(story->start_ns);
}

struct report_options story_gathering(struct story *story)
{
    return (struct report_options){.take_activity = take_activity, .context = story};
}
