#include "model/cause.h"

#include <math.h>

#include "base/text.h"
#include "base/units.h"

/* A sentence is: [thread] verb duration object [link culprit]. Without a duration it is `plain`. */
static const struct {
    const char *name, *verb, *object, *link, *plain;
} causes[CAUSE_COUNT] = {
    [CAUSE_NONE] = {NULL, "", "", "", "not missed"},
    [CAUSE_UNKNOWN] = {"unknown", "took", " that the trace does not explain", "; ", "cause unknown"},
    [CAUSE_APP_WORK] = {"app_work", "worked", "", ", chiefly in ", "the app's own work"},
    [CAUSE_CPU_WAIT] = {"cpu_wait", "waited", " for a CPU", ", held longest by ", "waited for a CPU"},
    [CAUSE_BINDER] = {"binder", "waited", " on a binder call", " to ", "waited on a binder call"},
    [CAUSE_IO] = {"io", "waited", " for storage", " in ", "waited for storage"},
    [CAUSE_LOCK] = {"lock", "waited", " for a lock", ": ", "waited for a lock"},
    [CAUSE_GC] = {"gc", "lost", " to garbage collection", " in ", "garbage collection"},
    [CAUSE_RENDER_THREAD] = {"render_thread", "worked", "", ", chiefly in ", "the render thread's work"},
    [CAUSE_GPU] = {"gpu", "waited", " for the GPU", " in ", "waited for the GPU"},
    [CAUSE_BUFFER_WAIT] = {"buffer_wait", "waited", " for a free buffer", " in ", "waited for a free buffer"},
    [CAUSE_CPU_CAPPED] = {"cpu_capped", "lost", " to a capped CPU frequency", ": ", "a capped CPU frequency"},
    [CAUSE_COMPOSITOR_CPU] = {"compositor_cpu", "the compositor's CPU work made it", " late", ": ",
                              "the compositor's CPU work was late"},
    [CAUSE_COMPOSITOR_GPU] = {"compositor_gpu", "the compositor's GPU work made it", " late", ": ",
                              "the compositor's GPU work was late"},
    [CAUSE_DISPLAY] = {"display", "the display showed it", " late", ": ", "the display showed it late"},
    [CAUSE_PREDICTION_ERROR] = {"prediction_error", "the compositor's vsync prediction was", " off", ": ",
                                "the compositor's vsync prediction was off"},
};

const char *cause_name(unsigned cause)
{
    return causes[cause < CAUSE_COUNT ? cause : CAUSE_UNKNOWN].name;
}

static const char *thread_name(enum cause_thread thread)
{
    return thread == CAUSE_THREAD_UI ? "main" : thread == CAUSE_THREAD_RENDER ? "render" : "";
}

void explanation_sentence(const struct explanation *explanation, char sentence[CAUSE_SENTENCE_MAX])
{
    const enum cause cause = explanation->cause < CAUSE_COUNT ? explanation->cause : CAUSE_UNKNOWN;
    const char *thread = thread_name(explanation->thread);
    const char *link = explanation->culprit[0] ? causes[cause].link : "";

    if (cause != CAUSE_NONE && is_known(explanation->evidence_ns))
        text_format(sentence, CAUSE_SENTENCE_MAX, "%s%s%s %s%s%s%s", thread, thread[0] ? " thread " : "",
                    causes[cause].verb, units_duration(explanation->evidence_ns).text, causes[cause].object, link,
                    explanation->culprit);
    else
        text_format(sentence, CAUSE_SENTENCE_MAX, "%s%s%s", causes[cause].plain, link, explanation->culprit);
}

void explanation_write_json(const struct explanation *explanation, struct json *json, const char *key)
{
    char sentence[CAUSE_SENTENCE_MAX];

    if (explanation->cause == CAUSE_NONE) {
        json_unknown(json, key);
        return;
    }
    explanation_sentence(explanation, sentence);
    json_open_object(json, key);
    json_text(json, "name", cause_name(explanation->cause));
    json_name(json, "thread", thread_name(explanation->thread));
    json_number(json, "evidence_ms",
                is_known(explanation->evidence_ns) ? (double)explanation->evidence_ns / (double)NS_PER_MS : NAN);
    json_name(json, "culprit", explanation->culprit);
    json_text(json, "text", sentence);
    json_close_object(json);
}
