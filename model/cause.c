#include "model/cause.h"

#include <math.h>

#include "base/text.h"
#include "base/units.h"

static const struct {
    const char *name, *verb, *object, *link, *plain;
} causes[CAUSE_COUNT] = {
#define CAUSE(constant, ...) [constant] = {__VA_ARGS__},
#include "model/cause_table.h"
#undef CAUSE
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
