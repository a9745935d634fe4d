#include "model/cause.h"

#include "base/text.h"
#include "base/units.h"

static const struct {
    const char *name, *verb, *object, *link, *plain, *meaning, *remedy;
} causes[CAUSE_COUNT] = {
#define CAUSE(constant, ...) [constant] = {__VA_ARGS__},
#include "model/cause_table.h"
#undef CAUSE
};

const char *cause_name(unsigned cause)
{
    return causes[cause < CAUSE_COUNT ? cause : CAUSE_UNKNOWN].name;
}

const char *cause_meaning(unsigned cause)
{
    return causes[cause < CAUSE_COUNT ? cause : CAUSE_UNKNOWN].meaning;
}

const char *cause_remedy(unsigned cause)
{
    return causes[cause < CAUSE_COUNT ? cause : CAUSE_UNKNOWN].remedy;
}

bool cause_is_compositors(enum cause cause)
{
    return (cause >= CAUSE_COMPOSITOR_CPU && cause <= CAUSE_PREDICTION_ERROR) || cause == CAUSE_COMPOSITOR;
}

const char *cause_thread_name(enum cause_thread thread)
{
    return thread == CAUSE_THREAD_UI ? "main" : thread == CAUSE_THREAD_RENDER ? "render" : "";
}

static void add_to_sentence(const struct explanation *explanation, char *sentence)
{
    for (const struct hop *hop = explanation->chain; hop < explanation->chain + CHAIN_HOPS; hop++) {
        const bool is_asleep = hop->cause == CAUSE_UNKNOWN;
        const size_t used = strlen(sentence);

        if (hop->cause == CAUSE_NONE || hop->cause >= CAUSE_COUNT)
            break;
        text_format(sentence + used, CAUSE_SENTENCE_MAX - used, ", which %s %s%s%s%s",
                    is_asleep ? "was asleep for" : causes[hop->cause].verb, units_duration(hop->spent_ns).text,
                    is_asleep ? "" : causes[hop->cause].object,
                    !hop->culprit[0] ? ""
                    : is_asleep      ? " in "
                                     : causes[hop->cause].link,
                    hop->culprit);
    }
    if (explanation->stage > CAUSE_UNKNOWN && explanation->stage < CAUSE_COUNT &&
        explanation->stage != explanation->cause)
        text_format(sentence + strlen(sentence), CAUSE_SENTENCE_MAX - strlen(sentence), " (stage: %s)",
                    cause_name(explanation->stage));
    if (explanation->left_ns > 0)
        text_format(sentence + strlen(sentence), CAUSE_SENTENCE_MAX - strlen(sentence),
                    "; %s of the delay went elsewhere", units_duration(explanation->left_ns).text);
}

/* The time of a stage is how long it took, and not by how much it was late. NULL where the table's words fit. */
static const char *stage_verb(enum cause cause)
{
    return cause == CAUSE_APP_WORK         ? "the app's work and commit took"
           : cause == CAUSE_COMPOSITOR_CPU ? "the render server took"
           : cause == CAUSE_DISPLAY        ? "the display held it for"
                                           : NULL;
}

/* A result keeps microseconds, and must give the same sentence when it is read again. */
static int64_t as_stored(int64_t span_ns)
{
    return saturating_add(span_ns, NS_PER_US / 2) / NS_PER_US * NS_PER_US;
}

void explanation_sentence(const struct explanation *explanation, char sentence[CAUSE_SENTENCE_MAX])
{
    const enum cause cause = explanation->cause < CAUSE_COUNT ? explanation->cause : CAUSE_UNKNOWN;
    const char *thread = cause_thread_name(explanation->thread);
    const char *link = explanation->culprit[0] ? causes[cause].link : "";
    const char *verb = explanation->has_usual && !thread[0] ? stage_verb(cause) : NULL;
    char usually[48] = "";

    if (explanation->has_usual)
        text_format(usually, sizeof usually, ", usually %.1f ms", (double)as_stored(explanation->usual_ns) / 1e6);
    if (cause != CAUSE_NONE && is_known(explanation->evidence_ns))
        text_format(sentence, CAUSE_SENTENCE_MAX, "%s%s%s %s%s%s%s%s", thread, thread[0] ? " thread " : "",
                    verb ? verb : causes[cause].verb, units_duration(as_stored(explanation->evidence_ns)).text,
                    verb ? "" : causes[cause].object, usually, link, explanation->culprit);
    else
        text_format(sentence, CAUSE_SENTENCE_MAX, "%s%s%s", causes[cause].plain, link, explanation->culprit);
    add_to_sentence(explanation, sentence);
}
