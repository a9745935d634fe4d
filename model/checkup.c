#include "model/checkup.h"

#include <inttypes.h>
#include <stdarg.h>

#include "base/text.h"

static const char *const verdict_names[CHECK_VERDICT_COUNT] = {"unknown", "ok", "warning", "failed"};

void checkup_add(struct checkup *checkup, const char *name, const char *device, enum check_verdict verdict,
                 const char *detail, const char *fix)
{
    if (checkup->count == CHECKS_MAX) {
        checkup->left_out++;
        return;
    }
    struct check *check = &checkup->checks[checkup->count++];

    check->verdict = verdict;
    text_copy(check->name, sizeof check->name, name);
    text_copy(check->device, sizeof check->device, device);
    text_copy(check->detail, sizeof check->detail, detail);
    text_copy(check->fix, sizeof check->fix, verdict == CHECK_OK ? NULL : fix);
}

void checkup_note(struct checkup *checkup, const char *name, enum check_verdict verdict, const char *fix,
                  const char *format, ...)
{
    char detail[2 * STATUS_TEXT_MAX];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    checkup_add(checkup, name, NULL, verdict, detail, fix);
}

static void write_json(const struct checkup *checkup, const char *rack, bool is_ok, FILE *out)
{
    struct json json = {.out = out};

    json_open_object(&json, NULL);
    json_text(&json, "rack", rack);
    json_bool(&json, "ok", is_ok);
    json_open_array(&json, "checks");
    for (const struct check *check = checkup->checks; check < checkup->checks + checkup->count; check++) {
        json_open_object(&json, NULL);
        json_text(&json, "name", check->name);
        json_name(&json, "device", check->device);
        json_text(&json, "verdict", verdict_names[check->verdict]);
        json_name(&json, "detail", check->detail);
        json_name(&json, "fix", check->fix);
        json_close_object(&json);
    }
    json_close_array(&json);
    json_count(&json, "left_out", checkup->left_out);
    json_close_object(&json);
    json_end_line(&json);
}

static void write_text(const struct checkup *checkup, FILE *out)
{
    for (const struct check *check = checkup->checks; check < checkup->checks + checkup->count; check++) {
        fprintf(out, "%-8s %-8s %s%s%s\n", check->verdict == CHECK_FAILED ? "FAILED" : verdict_names[check->verdict],
                check->name, check->device, check->device[0] ? ": " : "", check->detail);
        if (check->fix[0])
            fprintf(out, "%-17s fix: %s\n", "", check->fix);
    }
    if (checkup->left_out > 0)
        fprintf(out, "%" PRIu64 " more checks found no room; jankctl devices lists every phone\n", checkup->left_out);
}

int checkup_write(const struct checkup *checkup, const char *rack, bool as_json, FILE *out)
{
    bool is_ok = checkup->left_out == 0;

    for (size_t i = 0; i < checkup->count; i++)
        is_ok &= checkup->checks[i].verdict != CHECK_FAILED;
    if (as_json)
        write_json(checkup, rack, is_ok, out);
    else
        write_text(checkup, out);
    return is_ok ? EXIT_DONE : EXIT_FAILED;
}
