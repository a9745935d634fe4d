#include "model/signature.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"

enum { ADDRESS_MIN = 5, HASH_MIN = 20 };

static size_t span_of(struct bytes text, int (*is_member)(int))
{
    size_t size = 0;

    while (size < text.size && is_member(text.data[size]))
        size++;
    return size;
}

/* "42", "0x7f", "8d1f382" and "1080x2400"; behind an @, also "cafe". */
static bool is_id(struct bytes word, bool follows_at)
{
    size_t digits = 0;

    for (size_t i = 0; i < word.size; i++)
        digits += isdigit(word.data[i]) != 0;
    if (span_of(word, isxdigit) == word.size)
        return follows_at || (digits > 0 && word.size >= ADDRESS_MIN) || isdigit(word.data[0]);
    return isdigit(word.data[0]) || (digits > 2 && word.size >= HASH_MIN);
}

static size_t trim_end(const char *text, size_t size, const char *characters)
{
    while (size > 0 && strchr(characters, text[size - 1]))
        size--;
    return size;
}

/* Takes what differs between builds or installations without being a number: the folder that an app was installed to,
 * and the names that compilers make up for lambdas. */
static bool take_made_up(struct bytes *rest)
{
    const bool is_path = bytes_starts_with(*rest, "/data/app/");
    size_t size = 0;

    if (!is_path && !bytes_starts_with(*rest, "$$"))
        return false;
    for (size_t i = 0; i < rest->size && !strchr(is_path ? " " : " .:#()", rest->data[i]); i++)
        size = !is_path || rest->data[i] == '/' ? i + 1 : size;
    return bytes_skip(rest, size);
}

/* What joined a number to the text goes with it, and so do brackets that it leaves empty. */
static void copy_without_numbers(char *out, size_t capacity, struct bytes rest)
{
    static const char joints[] = " :=#@_-.,+";
    static const char opening[] = "([{<";
    static const char closing[] = ")]}>";
    char kept[LAYER_NAME_MAX];
    size_t size = 0;
    bool has_dropped = false;
    struct bytes word;

    rest.size = min_size(rest.size, sizeof kept);
    while (rest.size > 0) {
        if (take_made_up(&rest) || !bytes_take(&rest, (size_t)max_i64(1, (int64_t)span_of(rest, isalnum)), &word))
            continue;
        const char *bracket = strchr(closing, word.data[0]);

        if (isalnum(word.data[0]) && is_id(word, size > 0 && kept[size - 1] == '@')) {
            size = trim_end(kept, size, joints);
            has_dropped = true;
        } else if (has_dropped && bracket && size > 0 && kept[size - 1] == opening[bracket - closing]) {
            size = trim_end(kept, size - 1, joints);
        } else {
            for (size_t i = 0; i < word.size; i++) {
                if (!isdigit(word.data[i]))
                    kept[size++] = (char)word.data[i];
            }
            has_dropped = false;
        }
    }
    text_clean(out, capacity, bytes_trim(bytes_of(kept, trim_end(kept, size, joints))));
}

/* The last part of the class in "PACKAGE/CLASS" or "VRI[CLASS]". Its digits are part of its name. */
static struct bytes activity_in(struct bytes layer)
{
    size_t from = 0;
    size_t to = 0;

    if (!bytes_skip_past(&layer, "VRI[") && !bytes_skip_past(&layer, "/"))
        return bytes_of(NULL, 0);
    for (; to < layer.size && !strchr("/#@[](){} ", layer.data[to]); to++)
        from = layer.data[to] == '.' ? to + 1 : from;
    return bytes_of(layer.data + from, to - from);
}

struct screen_name screen_of_layer(const char *layer)
{
    struct bytes name = bytes_of_text(layer);
    struct screen_name screen = {""};

    bytes_take_prefix(&name, "TX - ");
    /* The system animates a window under a name that quotes it; framestats adds a window's Java object. */
    if (bytes_starts_with(name, "Surface(name="))
        bytes_skip_past(&name, " - ");
    struct bytes after = name;
    if (bytes_skip_past(&after, "/android.view.ViewRootImpl"))
        name.size -= after.size + strlen("/android.view.ViewRootImpl");

    const struct bytes activity = activity_in(name);
    if (activity.size > 0)
        text_clean(screen.text, sizeof screen.text, activity);
    else if (!bytes_starts_with(name, "display")) /* An iPhone tells only the display. */
        copy_without_numbers(screen.text, sizeof screen.text, name);
    return screen;
}

static struct signature sign(const struct frame *missed, enum cause cause, const char *culprit)
{
    struct signature signature = {.cause = cause};

    text_clean(signature.app, sizeof signature.app, process_package(missed->app));
    memcpy(signature.screen, screen_of_layer(missed->layer).text, sizeof signature.screen);
    /* Who held the CPU, and at what frequency, is the phone's affair. A server without a name is "pid 7". */
    if (cause != CAUSE_UNKNOWN && cause != CAUSE_CPU_WAIT && cause != CAUSE_CPU_CAPPED &&
        !bytes_starts_with(bytes_of_text(culprit), "pid "))
        copy_without_numbers(signature.culprit, sizeof signature.culprit, bytes_of_text(culprit));
    return signature;
}

struct signature signature_of(const struct frame *missed)
{
    return sign(missed, frame_cause(missed), missed->cause.culprit);
}

size_t signature_costs_of(const struct frame *missed, struct signature_cost costs[2])
{
    const int64_t second_ns = frame_lost_to_second_ns(missed);

    costs[0] = (struct signature_cost){signature_of(missed), 1, frame_lost_ns(missed) - second_ns};
    if (second_ns == 0)
        return 1;
    costs[1] =
        (struct signature_cost){sign(missed, missed->second_cause.cause, missed->second_cause.culprit), 0, second_ns};
    return 2;
}

bool signatures_equal(const struct signature *one, const struct signature *other)
{
    return one->cause == other->cause && strcmp(one->culprit, other->culprit) == 0 &&
           strcmp(one->screen, other->screen) == 0 && strcmp(one->app, other->app) == 0;
}

struct signature_text signature_text(const struct signature *signature)
{
    struct signature_text text;

    text_format(text.text, sizeof text.text, "%s%s%s%s%s%s%s", signature->app, signature->app[0] ? " / " : "",
                signature->screen, signature->screen[0] ? " / " : "", cause_name(signature->cause),
                signature->culprit[0] ? " / " : "", signature->culprit);
    return text;
}

struct signature_text signature_cost_text(const struct signature_cost *cost)
{
    struct signature_text text;
    char frames[48] = "as a second cause";

    if (cost->frames > 0)
        text_format(frames, sizeof frames, "in %" PRIu64 " frame%s", cost->frames, cost->frames == 1 ? "" : "s");
    text_format(text.text, sizeof text.text, "%s %s: %s", units_duration(cost->lost_ns).text, frames,
                signature_text(&cost->signature).text);
    return text;
}

static bool costs_more(const struct signature_cost *one, const struct signature_cost *other)
{
    return one->lost_ns != other->lost_ns ? one->lost_ns > other->lost_ns : one->frames > other->frames;
}

uint64_t signatures_add(struct signature_cost *list, size_t *count, size_t capacity, const struct signature_cost *cost)
{
    struct signature_cost sum = *cost;
    uint64_t left_out = 0;
    size_t rank = 0;

    while (rank < *count && !signatures_equal(&list[rank].signature, &cost->signature))
        rank++;
    if (rank < *count) {
        sum.frames += list[rank].frames;
        sum.lost_ns = saturating_add(sum.lost_ns, list[rank].lost_ns);
    } else if (rank < capacity) {
        ++*count;
    } else if (costs_more(cost, &list[rank - 1])) {
        left_out = list[--rank].frames;
        left_out += left_out == 0;
    } else {
        return cost->frames + (cost->frames == 0);
    }
    for (; rank > 0 && costs_more(&sum, &list[rank - 1]); rank--)
        list[rank] = list[rank - 1];
    list[rank] = sum;
    return left_out;
}

uint64_t signatures_add_frame(struct signature_cost *list, size_t *count, size_t capacity, const struct frame *missed)
{
    struct signature_cost costs[2];
    const size_t parts = signature_costs_of(missed, costs);
    uint64_t left_out = 0;

    for (size_t i = 0; i < parts; i++)
        left_out += signatures_add(list, count, capacity, &costs[i]);
    return left_out;
}
